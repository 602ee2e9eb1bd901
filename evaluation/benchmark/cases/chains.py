"""Whole chains from file to file: in Python, under a grid of conditions, and from the shell."""

import io
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from evaluation.benchmark.case import RATE, Case, Inputs

NOISES = ["street_traffic", "train_ride", "shopping_square", "airplane_interior", "train_pass"]
NOISES += ["bus_interior", "restaurant", "crowd_talking"]
SNRS = range(0, 31, 5)
RESPONSE = "rirs/surrey_office_A_az000_left.wav"
NOISE = "noise/street_traffic"

# A low-pass filter stands for the mask, and a band-pass filter for the handset.
PEER_CHAIN = """
import audiomentations as a, soundfile

def build(data):
    return a.Compose([
        a.LowPassFilter(3000, 3000, 6, 6, p=1),
        a.ApplyImpulseResponse(f"{data}/%s", p=1),
        a.AddBackgroundNoise(f"{data}/%s", 10, 10, p=1),
        a.BandPassFilter(1850, 1850, 1.67, 1.67, 12, 12, p=1),
    ])

def apply(chain, source, out):
    samples, rate = soundfile.read(source, dtype="float32")
    soundfile.write(out, chain(samples, rate), rate)
""" % (RESPONSE, NOISE)  # noqa: UP031


def steps(data: Path) -> list[str]:
    return ["mask:n95", f"rir:{data / RESPONSE}", f"noise:{data / NOISE},snr=10", "handset:g712"]


def source_file(inputs: Inputs, seconds: float = 8, rate: int = RATE) -> Path:
    import soxr

    speech = np.resize(
        inputs.speech(min(seconds, 120)), round(RATE * (2 if inputs.tiny else seconds))
    )
    soundfile.write(path := inputs.scratch / "in.wav", soxr.resample(speech, RATE, rate), rate)
    return path


def converted(inputs: Inputs, rate: int) -> Path:
    """The noises and the response as WAV at the speech's rate, which the peer reads fastest."""
    import soxr

    folder = inputs.scratch / f"at-{rate}"
    for path in [inputs.data / RESPONSE, *(inputs.data / "noise").rglob("*.flac")]:
        copy = folder / path.relative_to(inputs.data).with_suffix(".wav")
        copy.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(copy, soxr.resample(*soundfile.read(path), rate), rate)
    return folder


def one_file(seconds: float, rate: int, inputs: Inputs) -> Callable[[], Any]:
    import corrupt

    source, chain = source_file(inputs, seconds, rate), corrupt.Chain(steps(inputs.data))
    keys = iter(range(10**9))

    def work() -> int:
        clip = chain(*corrupt.read(source), key=(key := next(keys)))
        corrupt.write(out := inputs.scratch / f"{key}.wav", clip.samples, clip.rate)
        return out.stat().st_size

    return work


def peer_one_file(seconds: float, rate: int, inputs: Inputs) -> Callable[[], Any]:
    peer: dict[str, Any] = {}
    exec(PEER_CHAIN, peer)
    source, chain = source_file(inputs, seconds, rate), peer["build"](converted(inputs, rate))
    keys = iter(range(10**9))

    def work() -> int:
        peer["apply"](chain, source, out := inputs.scratch / f"{next(keys)}.wav")
        return out.stat().st_size

    return work


def grid_chains(inputs: Inputs) -> list[Any]:
    import corrupt

    handsets = ["clean", "handset:g712_iir4,rate=16000", "handset:g712_iir4,rate=8000"]
    noises = ["awgn", *(inputs.data / "noise" / name for name in NOISES)]
    axes = product(handsets, noises, SNRS)
    return [corrupt.Chain([handset, f"noise:{noise},snr={snr}"]) for handset, noise, snr in axes]


def fresh_folders(inputs: Inputs) -> Callable[[], Path]:
    numbers = iter(range(10**9))

    def fresh() -> Path:
        (folder := inputs.scratch / str(next(numbers))).mkdir()
        return folder

    return fresh


def grid(suffix: str, inputs: Inputs) -> Callable[[], Any]:
    import corrupt

    speech, chains, fresh = inputs.speech(), grid_chains(inputs), fresh_folders(inputs)

    def work() -> int:
        folder, n_samples = fresh(), 0
        for n, clip in enumerate(corrupt.apply_all(chains, speech, RATE, key=folder.name)):
            corrupt.write(folder / f"{n}.{suffix}", clip.samples, clip.rate)
            n_samples += len(clip.samples)
        return n_samples

    return work


def peer_conditions(inputs: Inputs) -> Callable[[Any], Any]:
    """A function from speech to its 189 versions, which filters once for each handset."""
    import audiomentations as a

    def noises(folder: Path) -> list[Any]:
        recorded = [a.AddBackgroundNoise(folder / "noise" / name, p=1) for name in NOISES]
        return [a.AddGaussianSNR(p=1), *recorded]

    at_rate = {rate: noises(converted(inputs, rate)) for rate in (8000, 16000)}

    def versions(speech: Any) -> Any:
        for handset in HANDSETS:
            heard, rate = through_handset(speech, handset)
            for noise, snr in product(at_rate[rate], SNRS):
                noise.min_snr_db = noise.max_snr_db = snr
                yield handset, noise(heard, rate), rate

    return versions


HANDSETS = (None, 16000, 8000)


def through_handset(speech: Any, rate: int | None) -> tuple[Any, int]:
    import soxr
    from scipy.signal import lfilter

    if rate is None:
        return speech, RATE
    b = 0.69529625 * np.array([1, -0.0216047, -1.92904276, -0.0216047, 1])
    a = [1, -0.2288945, -1.29745904, 0.06100624, 0.57315888]
    return lfilter(b, a, soxr.resample(speech, RATE, rate)).astype(np.float32), rate


def peer_grid(suffix: str, inputs: Inputs) -> Callable[[], Any]:
    speech, versions, fresh = inputs.speech(), peer_conditions(inputs), fresh_folders(inputs)

    def work() -> int:
        folder, n_samples = fresh(), 0
        for n, (_, samples, rate) in enumerate(versions(speech)):
            soundfile.write(folder / f"{n}.{suffix}", samples, rate)
            n_samples += len(samples)
        return n_samples

    return work


def writing_alone(suffix: str, inputs: Inputs) -> Callable[[], Any]:
    """The floor: ready 16-bit samples, encoded in memory and written."""
    versions = peer_conditions(inputs)(inputs.speech())
    clips = [
        ((samples.clip(-1, 1) * 32767).astype(np.int16), rate) for _, samples, rate in versions
    ]
    fresh, level = fresh_folders(inputs), 0 if suffix == "flac" else None

    def work() -> int:
        folder = fresh()
        for n, (samples, rate) in enumerate(clips):
            soundfile.write(
                file := io.BytesIO(), samples, rate, format=suffix, compression_level=level
            )
            (folder / f"{n}.{suffix}").write_bytes(file.getvalue())
        return sum(len(samples) for samples, _ in clips)

    return work


def run(*command: object, cwd: Path | None = None) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True, cwd=cwd)


def shell_file(inputs: Inputs) -> Callable[[], Any]:
    source, out = source_file(inputs), inputs.scratch / "out.wav"
    return lambda: run("corrupt", "apply", source, out, *steps(inputs.data)) or out.stat().st_size


def peer_shell_file(inputs: Inputs) -> Callable[[], Any]:
    source, out = source_file(inputs), inputs.scratch / "out.wav"
    data = converted(inputs, RATE)
    script = f"{PEER_CHAIN}\napply(build({str(data)!r}), {str(source)!r}, {str(out)!r})"
    return lambda: run(sys.executable, "-c", script) or out.stat().st_size


def corpus(inputs: Inputs) -> Path:
    return inputs.data / ("speech/an4/fbbh" if inputs.tiny else "speech")


def shell_folder(inputs: Inputs) -> Callable[[], Any]:
    fresh = fresh_folders(inputs)

    def work() -> int:
        run("corrupt", "apply", corpus(inputs), out := fresh(), *steps(inputs.data))
        return len(list(out.rglob("*.flac")))

    return work


def peer_shell_folder(inputs: Inputs) -> Callable[[], Any]:
    fresh = fresh_folders(inputs)
    script = f"""{PEER_CHAIN}
import sys, pathlib
chain = build({str(converted(inputs, RATE))!r})
for n, source in enumerate(pathlib.Path({str(corpus(inputs))!r}).rglob("*.flac")):
    apply(chain, source, f"{{sys.argv[1]}}/{{n}}.flac")
"""

    def work() -> int:
        run(sys.executable, "-c", script, out := fresh())
        return len(list(out.rglob("*.flac")))

    return work


def same(ours: int, peer: int) -> bool:
    return ours == peer


PEER = "audiomentations"
CASES = [
    *(
        Case(
            f"Filter, response, noise, handset; WAV to WAV, {label} at {rate / 1000:g} kHz",
            partial(one_file, seconds, rate),
            partial(peer_one_file, seconds, rate),
            PEER,
            3 if (seconds, rate) == (8, RATE) else 2,
            same,
        )
        for label, seconds, rate in [
            ("8 s", 8, RATE),
            ("1 s", 1, RATE),
            ("10 min", 600, RATE),
            ("8 s", 8, 8000),
            ("8 s", 8, 48000),
        ]
    ),
    *(
        Case(
            f"One utterance under 189 conditions, to {suffix.upper()}{against}",
            partial(grid, suffix),
            partial(peer, suffix),
            peer_name,
            target,
            same,
        )
        for suffix, against, peer, peer_name, target in [
            ("wav", "", peer_grid, PEER, 10),
            ("flac", "", peer_grid, PEER, 3),
            ("wav", ", against its floor", writing_alone, "writing alone", 1 / 1.5),
            ("flac", ", against its floor", writing_alone, "writing alone", 1 / 1.5),
        ]
    ),
    Case("`corrupt apply`, one file, whole process", shell_file, peer_shell_file, PEER, 2, same),
    Case(
        "`corrupt apply`, a folder of real corpora", shell_folder, peer_shell_folder, PEER, 2, same
    ),
]
