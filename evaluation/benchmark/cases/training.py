"""A training loop's transform: room, noise and speed on 3 s clips."""

import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evaluation.benchmark.case import RATE, Case, Inputs
from evaluation.benchmark.cases.chains import converted

N_CLIPS = 50


def clips(inputs: Inputs) -> list[Any]:
    return [inputs.speech(3, skip) for skip in range(10 if inputs.tiny else N_CLIPS)]


def ours(room: str, inputs: Inputs) -> Callable[[], Any]:
    import corrupt

    sources = {"rirs": inputs.data / "rirs", "noises": converted(inputs, RATE) / "noise"}
    steps = f"speed:0.9|1|1.1 {room} noise:noises,snr=0..15"
    augment, speech = corrupt.Augment(steps, seed=0, sources=sources, part="all"), clips(inputs)
    return lambda: sum(len(augment(clip, RATE)) for clip in speech)


def audiomentations(with_soxr: bool, inputs: Inputs) -> Callable[[], Any]:
    """It has no speed perturbation: its nearest is a time stretch, and soxr is much quicker."""
    import audiomentations as a
    import soxr

    def speed(samples: Any, rate: int) -> Any:
        factor = random.choice([0.9, 1, 1.1])
        return samples if factor == 1 else soxr.resample(samples, rate * factor, rate)

    rooms = a.ApplyImpulseResponse(inputs.data / "rirs", p=1)
    noises = a.AddBackgroundNoise(converted(inputs, RATE) / "noise", 0, 15, p=1)
    stretch = a.TimeStretch(0.9, 1.1, leave_length_unchanged=False, p=2 / 3)
    augment = a.Compose([a.Lambda(speed, p=1) if with_soxr else stretch, rooms, noises])
    speech = clips(inputs)
    return lambda: sum(len(augment(clip, RATE)) for clip in speech)


def lhotse(inputs: Inputs) -> Callable[[], Any]:
    import soundfile
    from lhotse import CutSet, Recording
    from lhotse.dataset import CutMix, PerturbSpeed, ReverbWithImpulseResponse

    def recordings(folder: Path) -> list[Any]:
        return [Recording.from_file(path) for path in sorted(folder.rglob("*.wav"))]

    (folder := inputs.scratch / "speech").mkdir()
    for n, clip in enumerate(clips(inputs)):
        soundfile.write(folder / f"{n}.wav", clip, RATE)
    speech, noises = (
        CutSet.from_cuts([recording.to_cut() for recording in recordings(root)])
        for root in (folder, converted(inputs, RATE) / "noise")
    )
    speed = PerturbSpeed([0.9, 1.1], p=2 / 3)
    room = ReverbWithImpulseResponse(recordings(inputs.data / "rirs"), p=1)
    noise = CutMix(noises, snr=(0, 15), p=1, pad_to_longest=False)
    return lambda: sum(cut.load_audio().size for cut in noise(room(speed(speech))))


def as_much(our_samples: int, peer_samples: int) -> bool:
    return bool(np.isclose(our_samples, peer_samples, rtol=0.2))


WORK = f"`Augment`: speed, response and noise on {N_CLIPS} clips of 3 s"
measured = partial(ours, "rir:rirs")
CASES = [
    Case(WORK, measured, partial(audiomentations, False), "audiomentations", 3, as_much),
    Case("The same, beside lhotse", measured, lhotse, "lhotse", 3, as_much),
    Case(
        "The same, with soxr for the peer's speed",
        measured,
        partial(audiomentations, True),
        "audiomentations, soxr",
        3,
        as_much,
    ),
    Case("The same in a pool of simulated rooms", partial(ours, "room:random")),
]
