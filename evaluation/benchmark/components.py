"""Every component through each way in: the Python call, one file, a folder and an evaluation."""

import json
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import corrupt
from evaluation.benchmark.case import RATE, Inputs
from evaluation.benchmark.cases.chains import RESPONSE, fresh_folders, run, source_file
from evaluation.benchmark.cases.commands import an4
from evaluation.benchmark.page import Table, figure
from evaluation.benchmark.timing import tabulate, timed

SIZES = {
    "1 s": (1, RATE),
    "8 s": (8, RATE),
    "10 min": (600, RATE),
    "8 kHz": (8, 8000),
    "48 kHz": (8, 48000),
}
COMPONENTS = {
    "condition": """
        gain:-6 mask:n95 microphone:wireless distance:2 handset:g712,rate=8000 band_limit:3400
        noise:awgn,snr=10 noise:pink,snr=10 noise:babble,snr=10 noise:restaurant,snr=10
        noise:{noises},snr=10 rir:{response} room:random room:random,noise=musan clipping:0.1
        packet_loss:0.1 crop:0.5 pitch:4 evc codec:mulaw codec:gsm codec:mp3,kbps=32
        codec:opus,kbps=12 codec:opus,kbps=12,effort=10 codec:opus,loss=0.1
        codec:mp3,kbps=32,effort=2 codec:g722 codec:g726 codec:aac codec:sbc codec:msbc codec:amr_nb
        codec:amr_wb loudspeaker agc lombard:65 noise:wind,snr=0 events:restaurant,snr=10
        talker:snr=5 microphone:wireless,device=true measured:{channel}""",
    "enhancer": "peak_norm band_pass spectral_subtraction wiener logmmse wpe lms nlms klms nklms",
    "feature": """
        mfcc mfcc:deltas=2,normalise=warp gtcc pncc logmel fbank lpc dwpd dct pitch tdop
        tdop+gtcc+mfcc""",
}
LEARNERS = {
    "enhancer": "mask_detector",
    "feature": "ivector",
    "classifier": """
        cosine plda gmm_ubm gmm dtw cnn_svm lda subspace_discriminant subspace_knn svm knn
        naive_bayes tree bagged_trees boosted_trees rusboosted_trees""",
}
_COMMANDS = {"condition": "apply", "enhancer": "enhance"}
_PLAIN = {"condition": "clean", "enhancer": "none", "feature": "mfcc", "classifier": "cosine"}


def measure(inputs: Inputs) -> Table:
    corpus, fresh = an4(inputs), fresh_folders(inputs)
    clips = [corrupt.read(source_file(inputs, *size)) for size in SIZES.values()]
    file = source_file(inputs)
    places = {"noises": inputs.data / "noise", "response": inputs.data / RESPONSE}
    places["channel"] = inputs.scratch / "channel"
    run("corrupt", "measure", *sorted((inputs.data / "paired").glob("*.flac")), places["channel"])

    def evaluation(kind: str, spec: str) -> tuple[float, float]:
        """Its seconds, and those of the audio that a component of this kind gets."""
        options = [f"--{name}={value}" for name, value in (_PLAIN | {kind: spec}).items()]
        seconds = _command("evaluate", corpus, out := fresh(), "--quality-clips=0", *options)
        splits = json.loads((out / "run.json").read_bytes())["splits"]
        heard = [splits["test"]] if kind == "condition" else splits.values()
        return seconds, 3600 * sum(split["hours"] for split in heard)

    def row(kind: str, name: str) -> list[str]:
        spec = name.format(**places)
        costs = [
            timed(partial(_call(kind, spec), samples, rate), inputs.tiny)[0] * rate / len(samples)
            for samples, rate in clips
        ]
        cells = [f"`{name}`", *(figure(1000 * cost, 2) for cost in costs), "", ""]
        if command := _COMMANDS.get(kind):
            pairs = (file, fresh() / "out.wav"), (corpus, fresh())
            cells[-2:] = (figure(_command(command, *pair, spec), 2) for pair in pairs)
        seconds, heard_s = evaluation(kind, spec)
        return [*cells, figure(seconds, 2), f"{costs[1] * heard_s / seconds:.0%}"]

    def learner_row(kind: str, name: str) -> list[str]:
        return [f"`{name}`", *[""] * (len(SIZES) + 2), figure(evaluation(kind, name)[0], 2), ""]

    rows = [
        make(kind, name)
        for kind in _PLAIN
        for make, names in ((row, COMPONENTS), (learner_row, LEARNERS))
        for name in names.get(kind, "").split()[: 1 if inputs.tiny else None]
    ]
    return Table(["Component", *SIZES, "File, s", "Folder, s", "Evaluation, s", "Share"], rows)


def _call(kind: str, spec: str) -> Callable[..., Any]:
    if kind == "condition":
        chain, keys = corrupt.Chain(spec), count()  # a new key each time, so that no draw is reused
        return lambda samples, rate: chain(samples, rate, next(keys))
    return getattr(corrupt, kind)(spec)


def _command(*arguments: object) -> float:
    start = time.perf_counter()
    run("corrupt", *arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    tabulate("components", measure)
