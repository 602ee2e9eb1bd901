"""The other commands, as whole processes on a real corpus, and each kind of noise."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from evaluation.benchmark.case import RATE, Case, Inputs
from evaluation.benchmark.cases.chains import fresh_folders, run, source_file


def noise(kind: str, inputs: Inputs) -> Callable[[], Any]:
    import corrupt

    chain = corrupt.Chain(f"noise:{kind},snr=10", {"recorded": inputs.data / "noise"})
    speech, keys = inputs.speech(), count()
    for key in range(0 if inputs.tiny else 40):  # until every take or file has been loaded
        chain(speech, RATE, -key)
    return lambda: len(chain(speech, RATE, next(keys)).samples)


def enhance_file(inputs: Inputs) -> Callable[[], Any]:
    source = source_file(inputs)
    return lambda: run("corrupt", "enhance", source, inputs.scratch / "out.wav", "wiener")


def on_corpus(arguments: str, inputs: Inputs) -> Callable[[], Any]:
    """A command on AN4 (or on two of its speakers), as it is or after `corrupt apply`."""
    corpus, fresh = inputs.scratch / "corpus", fresh_folders(inputs)
    corpus.mkdir()
    for speaker in sorted((inputs.data / "speech/an4").iterdir())[: 2 if inputs.tiny else None]:
        (corpus / speaker.name).symlink_to(speaker)
    if "{noisy}" in arguments:
        run("corrupt", "apply", corpus, inputs.scratch / "noisy", "noise:awgn,snr=10")
    places = {"corpus": corpus, "noisy": inputs.scratch / "noisy"}
    return lambda: run("corrupt", *(w.format(out=fresh(), **places) for w in arguments.split()))


CASES = [
    *(
        Case(f"`noise:{kind}`, 8 s", partial(noise, kind))
        for kind in ("awgn", "pink", "babble", "restaurant", "recorded")
    ),
    Case("`corrupt enhance`, one file", enhance_file),
    *(
        Case(f"`corrupt {name}`, AN4", partial(on_corpus, arguments))
        for name, arguments in [
            ("manifest", "manifest {corpus} {out}/manifest.parquet"),
            ("enhance", "enhance {corpus} {out} wiener"),
            ("evaluate", "evaluate {corpus} {out} --condition noise:awgn,snr=10"),
            *(
                (f"export --to {form}", f"export {{noisy}} {{out}} --to {form}")
                for form in ("wav", "flac", "kaldi", "lhotse", "nemo", "audiofolder", "shards")
            ),
        ]
    ),
]
