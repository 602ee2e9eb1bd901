"""How time and memory grow with the corpus, the grid, the workers and the length of a file."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile
import soxr
from ruamel.yaml import YAML

import corrupt
from corrupt.pipeline.scaffold import init_project
from evaluation.benchmark.case import RATE, Inputs
from evaluation.benchmark.cases import chains, manifests
from evaluation.benchmark.cases.pipeline import small_split
from evaluation.benchmark.page import Table, figure
from evaluation.benchmark.timing import tabulate
from evaluation.benchmark.usage import Usage, usage_of

Row = tuple[str, Usage, str]

_SYSTEMS = {
    "enhancers": ["none", "wiener"],
    "features": ["mfcc"],
    "classifiers": ["gmm_ubm", "subspace_discriminant"],
}


def measure(inputs: Inputs) -> Table:
    parts = (corpus_sizes, grid_sizes, default_study, many_speakers, many_files, long_files)
    rows = [
        [name, figure(used.seconds), f"{used.peak_mb:,}", change]
        for part in parts
        for name, used, change in part(inputs)
    ]
    return Table(
        ["Work", "Seconds", "Largest process, MB", "Against the row above"], rows, worded=(0, 3)
    )


def corpus_sizes(inputs: Inputs) -> Iterator[Row]:
    suite = [["room:random noise:street_traffic,snr=5", "mask:n95 handset:g712 noise:awgn,snr=5"]]
    usual, tenfold = (
        _repro(_project(inputs, _corpus(inputs, times), suites={"noisy": suite}, **_SYSTEMS))
        for times in (1, 10)
    )
    yield "40 speakers, 0.9 hours, 3 conditions", usual, ""
    yield "Ten times the speakers", tenfold, _growth(usual, tenfold)


def grid_sizes(inputs: Inputs) -> Iterator[Row]:
    if inputs.tiny:
        return
    noises = {"kind": ["awgn", "street_traffic", "restaurant"], "snr": [0, 5, 10, 15, 20, 25]}
    suite = [{"handset": ["none", {"kind": "g712", "rate": [8000, 16000]}]}, {"noise": noises}]
    keys = {"suites": {"handsets": suite}, **_SYSTEMS}
    alone = _repro(_project(inputs, _corpus(inputs, 1), **keys), n_workers=1)
    full = _repro(project := _project(inputs, _corpus(inputs, 1), **keys))
    gain = alone.seconds / full.seconds
    yield "40 speakers, 55 conditions at six SNRs, one worker", alone, ""
    yield "The same, two workers", full, f"{gain:.2f}× as fast"
    yield _one_more_snr(project, full)


def default_study(inputs: Inputs) -> Iterator[Row]:
    if not inputs.tiny:
        full = _repro(project := _project(inputs, small_split(inputs, n_tests=4)))
        yield "The default study, on four test clips a speaker", full, ""
        yield _one_more_snr(project, full)


def many_speakers(inputs: Inputs) -> Iterator[Row]:
    sizes = (4, 8) if inputs.tiny else (1200, 4000)
    options = ["--condition=clean", "--feature=mfcc", "--classifier=gmm_ubm", "--quality-clips=0"]
    few, many = (
        usage_of(["corrupt", "evaluate", _crowd(inputs, n), f"of-{n}", *options], inputs.scratch)
        for n in sizes
    )
    yield "`gmm_ubm` on 1,200 speakers, with a test clip of 2 s each", few, ""
    yield "On 4,000, which is 11× the trials", many, _growth(few, many)


def many_files(inputs: Inputs) -> Iterator[Row]:
    few, many = (
        usage_of(["corrupt", "manifest", manifests.corpus(inputs, n), "m.parquet"], inputs.scratch)
        for n in (10_000, 100_000)
    )
    yield "`corrupt manifest` of 10,000 files", few, ""
    yield "Of 100,000 files", many, _growth(few, many)


def long_files(inputs: Inputs) -> Iterator[Row]:
    chain = "mask:n95 room:random noise:street_traffic,snr=5 handset:g712"
    for rate in (16_000, 48_000)[: 1 if inputs.tiny else None]:
        source, table = chains.source_file(inputs, 3600, rate), small_split(inputs)
        # Backwards, or it would be refused as a copy of an enrolled clip.
        soundfile.write(source, soundfile.read(source, dtype="int16")[0][::-1], rate)
        rows = pd.read_csv(table, dtype=str)
        rows.loc[rows["split"].eq("test").idxmax(), "path"] = str(source)
        rows.to_csv(table, index=False)
        for command in (
            ["apply", source, "out.wav", *chain.split()],
            ["enhance", source, "out.wav", "wiener"],
            ["evaluate", table, f"out-{rate}", "--condition", chain, "--enhancer", "wiener"],
        ):
            used = usage_of(["corrupt", *command], inputs.scratch)
            name = f"`corrupt {command[0]}` on one hour at {rate // 1000} kHz"
            yield name, used, ""


def _one_more_snr(project: Path, full: Usage) -> Row:
    yaml, path = YAML(), project / "params.yaml"
    params = yaml.load(path)
    params["suites"]["handsets"][-1]["noise"]["snr"].append(30)
    yaml.dump(params, path)
    share = (added := _repro(project)).seconds / full.seconds
    return "Adding one SNR to that", added, f"{share:.0%} of the time"


def _growth(small: Usage, tenfold: Usage) -> str:
    time, memory = tenfold.seconds / small.seconds, tenfold.peak_mb / small.peak_mb
    return f"{time:.1f}× the time, {memory:.2f}× the memory"


def _corpus(inputs: Inputs, times: int) -> Path:
    """So many copies of each speaker, each under its own name and at its own pitch."""
    if (folder := inputs.scratch / f"{times}x").exists():
        return folder
    speakers = sorted((inputs.data / "speech/librispeech-test-clean").iterdir())
    speakers = speakers[: 5 if inputs.tiny else None]
    for path in (file for speaker in speakers for file in speaker.rglob("*.flac")):
        samples, rate = soundfile.read(path, 24_000 if inputs.tiny else -1, dtype="float32")
        speaker, chapter, number = path.stem.split("-")
        for copy in range(1 if inputs.tiny else times):
            name = f"{speaker}0{copy}"
            (session := folder / name / chapter).mkdir(parents=True, exist_ok=True)
            shifted = 0.9 * soxr.resample(samples, rate, rate * 1.03 ** ((copy + 5) % 10 - 5))
            soundfile.write(session / f"{name}-{chapter}-{number}.flac", shifted, rate)
    return folder


def _crowd(inputs: Inputs, n_speakers: int) -> Path:
    """A table of speakers whose clips are tenths of a second of real speech, drawn at random."""
    tenths = inputs.speech(600).reshape(-1, RATE // 10)
    rng, rows = np.random.default_rng(0), []
    n_background = n_speakers if inputs.tiny else 300
    splits = [["background"]] * n_background + [["enrol", "test"]] * n_speakers
    (folder := inputs.scratch / f"{n_speakers}-speakers").mkdir()
    for speaker, their_splits in enumerate(splits):
        for split in their_splits:
            samples = rng.choice(tenths, 20).ravel()
            corrupt.write(folder / (name := f"{speaker}-{split}.wav"), samples, RATE)
            rows.append({"path": name, "speaker": f"s{speaker}", "session": name, "split": split})
    pd.DataFrame(rows).to_csv(table := folder / "table.csv", index=False)
    return table


def _project(inputs: Inputs, corpus: Path, **keys: Any) -> Path:
    """A new project, in place of the last."""
    shutil.rmtree(folder := inputs.scratch / "project", ignore_errors=True)
    init_project(folder, "default", corpus, None, None)
    yaml, path = YAML(), folder / "params.yaml"
    yaml.dump({**yaml.load(path), **keys}, path)
    return folder


def _repro(project: Path, n_workers: int = 2) -> Usage:
    return usage_of(["dvc", "repro", "evaluate"], project, n_workers)


if __name__ == "__main__":
    tabulate("scale", measure)
