"""The noise-and-handset paper's whole grid, from corpus to table."""

import csv
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import soundfile

from evaluation.benchmark.case import Case, Inputs
from evaluation.benchmark.cases import chains
from evaluation.benchmark.cases.chains import run
from evaluation.benchmark.cases.pipeline import small_split

WEIGHTS = (0.7, 0.77, 0.8, 0.9)


def whole_grid(inputs: Inputs) -> Callable[[], Any]:
    import pandas as pd

    split, fresh = small_split(inputs), chains.fresh_folders(inputs)
    options = ["--training=matched:handset", "--quality-clips=0", "--fusion=max", "--fusion=mean"]
    options += [f"--fusion=weighted:{weight}" for weight in WEIGHTS]
    options += [f"--condition={chain}" for chain in chains.grid_chains(inputs)[:: step(inputs)]]
    options += [
        f"--feature={name}:16,frame_ms=16,hop_ms=8,preemphasis=0.96,vad=false,normalise={how}"
        for name in ("mfcc", "pncc")
        for how in ("cmvn", "warp")
    ]

    def work() -> list[float]:
        run("corrupt", "evaluate", split, out := fresh(), *options)
        return list(pd.read_parquet(out / "results.parquet")["accuracy"])

    return work


def step(inputs: Inputs) -> int:
    return 189 if inputs.tiny else 1


def peer_features(samples: Any, rate: int, banks: dict[int, Any]) -> list[Any]:
    import librosa
    import pandas as pd
    from scipy.special import ndtri
    from spafe.fbanks.gammatone_fbanks import gammatone_filter_banks
    from spafe.features.pncc import pncc
    from spafe.utils.preprocessing import SlidingWindow

    size = rate * 16 // 1000
    if rate not in banks:
        mel = librosa.filters.mel(sr=rate, n_fft=size, n_mels=26)
        banks[rate] = mel, gammatone_filter_banks(40, size, rate, low_freq=200)[0]
    # spafe gives NaN on digital silence.
    dither = np.random.default_rng(0).random(len(samples), np.float32) * 1e-6
    samples = librosa.effects.preemphasis(samples + dither, coef=0.96)
    power = np.abs(librosa.stft(samples, n_fft=size, hop_length=size // 2, window="hamming")) ** 2
    mfcc = librosa.feature.mfcc(S=librosa.power_to_db(banks[rate][0] @ power), n_mfcc=16).T
    window = SlidingWindow(0.016, 0.008, "hamming")
    pnccs = pncc(
        samples,
        rate,
        16,
        pre_emph=False,
        window=window,
        nfilts=40,
        nfft=size,
        fbanks=banks[rate][1],
    )
    described = []
    for frames in (mfcc, pnccs):
        sliding = pd.DataFrame(frames).rolling(301, min_periods=1)
        warped = ndtri(((sliding.rank() - 0.5) / sliding.count()).to_numpy())
        described += [(frames - frames.mean(axis=0)) / frames.std(axis=0), warped]
    return [frames.astype(np.float32) for frames in described]


def peer_system(background: list[Any], enrolment: dict[str, list[Any]]) -> Callable[[Any], Any]:
    import copy

    from sklearn.mixture import GaussianMixture

    frames = np.concatenate(background)
    ubm = GaussianMixture(256, covariance_type="diag", reg_covar=1e-3, max_iter=20, random_state=0)
    ubm.fit(frames)
    models = []
    for _, clips in sorted(enrolment.items()):
        posteriors = ubm.predict_proba(frames := np.concatenate(clips))
        models.append(model := copy.copy(ubm))
        model.means_ = (posteriors.T @ frames + 16 * ubm.means_) / (posteriors.sum(0)[:, None] + 16)
    return lambda test: np.array([model.score(test) for model in models]) - ubm.score(test)


def peer_whole_grid(inputs: Inputs) -> Callable[[], Any]:
    with small_split(inputs).open() as file:
        rows = list(csv.DictReader(file))

    def work() -> list[float]:
        from itertools import islice

        banks: dict[int, Any] = {}
        audio = defaultdict(list)
        for row in rows:
            audio[row["split"]].append(
                (row["speaker"], soundfile.read(row["path"], dtype="float32")[0])
            )
        systems = {}
        for handset in chains.HANDSETS[: 1 if inputs.tiny else 3]:
            heard = {
                split: [
                    (who, peer_features(*chains.through_handset(x, handset), banks))
                    for who, x in audio[split]
                ]
                for split in ("background", "enrol")
            }
            for n in range(4):
                enrolment = defaultdict(list)
                for speaker, features in heard["enrol"]:
                    enrolment[speaker].append(features[n])
                systems[handset, n] = peer_system([f[n] for _, f in heard["background"]], enrolment)

        versions, scores = chains.peer_conditions(inputs), []
        for _, speech in sorted(audio["test"], key=lambda pair: pair[0]):
            for handset, samples, rate in islice(versions(speech), 0, None, step(inputs)):
                features = peer_features(samples, rate, banks)
                scores.append([systems[handset, n](features[n]) for n in range(4)])
        n_tests = len(audio["test"])
        accuracies = []
        for single in np.reshape(scores, (n_tests, -1, 4, n_tests)).transpose(1, 2, 0, 3):
            pairs = [(single[a], single[b]) for a in (0, 1) for b in (2, 3)]
            fused = [np.maximum(a, b) for a, b in pairs]
            fused += [w * a + (1 - w) * b for a, b in pairs for w in (0.5, *WEIGHTS)]
            accuracies += [
                np.mean(s.argmax(axis=1) == np.arange(n_tests)) for s in [*single, *fused]
            ]
        return accuracies

    return work


def as_good(ours: list[float], peer: list[float]) -> bool:
    """As many rows, and a mean accuracy that is not lower by more than chance explains."""
    too_few_to_judge = len(ours) < 100
    return len(ours) == len(peer) and (too_few_to_judge or np.mean(ours) > np.mean(peer) - 0.05)


CASES = [
    Case(
        "The noise-and-handset grid, corpus to table",
        whole_grid,
        peer_whole_grid,
        "audiomentations, librosa, spafe, scikit-learn",
        20,
        as_good,
    ),
]
