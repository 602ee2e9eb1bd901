"""Import, export and the first run after an install, as whole processes on a real corpus."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from evaluation.benchmark.case import Case, Inputs
from evaluation.benchmark.cases.chains import fresh_folders, run

EXPORTS = ("wav", "flac", "kaldi", "lhotse", "nemo", "audiofolder", "shards")
LISTINGS = {
    "wav": "manifest.csv",
    "kaldi": "wav.scp",
    "lhotse": "cuts.jsonl.gz",
    "nemo": "manifest.json",
}


def an4(inputs: Inputs) -> Path:
    """That corpus or, when tiny, four of its speakers."""
    (corpus := inputs.scratch / "corpus").mkdir()
    for speaker in sorted((inputs.data / "speech/an4").iterdir())[: 4 if inputs.tiny else None]:
        (corpus / speaker.name).symlink_to(speaker)
    return corpus


def noisy(inputs: Inputs) -> Path:
    run("corrupt", "manifest", an4(inputs), manifest := inputs.scratch / "manifest.parquet")
    run("corrupt", "apply", manifest, out := inputs.scratch / "noisy", "noise:awgn,snr=10")
    return out


def export(form: str, inputs: Inputs) -> Callable[[], Any]:
    source, fresh = noisy(inputs), fresh_folders(inputs)
    return lambda: run("corrupt", "export", source, fresh(), "--to", form)


def manifest(form: str | None, inputs: Inputs) -> Callable[[], Any]:
    if form:
        run("corrupt", "export", noisy(inputs), out := inputs.scratch / "out", "--to", form)
        source = out / LISTINGS[form]
    else:
        source = an4(inputs)
    return lambda: run("corrupt", "manifest", source, inputs.scratch / "again.parquet")


def evaluate(compiled: bool, inputs: Inputs) -> Callable[[], Any]:
    corpus, fresh = an4(inputs), fresh_folders(inputs)

    def work() -> None:
        before = [] if compiled or inputs.tiny else ["env", f"NUMBA_CACHE_DIR={fresh()}"]
        run(*before, "corrupt", "evaluate", corpus, fresh(), "--condition=noise:awgn,snr=10")

    return work


CASES = [
    Case("`corrupt manifest` of a folder", partial(manifest, None)),
    *(
        Case(f"`corrupt manifest` of `{name}`", partial(manifest, form))
        for form, name in LISTINGS.items()
    ),
    *(Case(f"`corrupt export --to {form}`", partial(export, form)) for form in EXPORTS),
    Case("`corrupt evaluate`", partial(evaluate, True)),
    Case("`corrupt evaluate`, compiling its kernels as after an install", partial(evaluate, False)),
]
