"""The figures of one result row, with intervals from resampling speakers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluation.benchmark.case import Case, Inputs

Scored = tuple[NDArray[np.float32], NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]


def _trials(n_speakers: int, n_tests: int, crossed: bool, tiny: bool) -> Scored:
    """Scores, the test clip, and the speaker on each side."""
    rng, n_tests = np.random.default_rng(0), min(n_tests, 5000) if tiny else n_tests
    if crossed:
        test, model = np.indices((n_tests, n_speakers)).reshape(2, -1)
    else:
        test = np.arange(n_tests)
        model = np.where(rng.random(n_tests) < 0.5, test, rng.integers(n_speakers, size=n_tests))
    own, model = test % n_speakers, model % n_speakers
    return (rng.normal(size=len(test)) + 3 * (own == model)).astype(np.float32), test, own, model


def _ours(n_speakers: int, n_tests: int, crossed: bool, inputs: Inputs) -> Callable[[], list[Any]]:
    from corrupt.evaluation.metrics import Trials, measure

    scores, test, own, model = _trials(n_speakers, n_tests, crossed, inputs.tiny)
    trials = Trials(scores, own == model, test, own, model, n_speakers, crossed)

    def work() -> list[Any]:
        measures = measure(trials, n_resamples=100 if inputs.tiny else 1000)
        values, replicates = measures.values, measures.replicates
        return [values["eer"], values["min_dcf"], float(replicates["eer"].std())]

    return work


def _scikit_learn(n_speakers: int, n_tests: int, inputs: Inputs) -> Callable[[], list[Any]]:
    from sklearn.metrics import roc_curve

    scores, _, own, model = _trials(n_speakers, n_tests, True, inputs.tiny)

    def work() -> list[Any]:
        order = np.argsort(-scores)  # sorted once, so that each call's own sort is cheap
        ranked, first, second = scores[order], own[order], model[order]
        target, even = first == second, np.full(n_speakers, 1 / n_speakers)
        draws = np.random.default_rng(0).multinomial(n_speakers, even, 100 if inputs.tiny else 1000)
        figures = []
        for copies in [np.ones(n_speakers), *draws]:
            weights = copies[first] * np.where(target, 1, copies[second])
            fpr, tpr, _ = roc_curve(target, ranked, sample_weight=weights)
            figures.append((np.interp(0, fpr + tpr - 1, fpr), np.min(1 - tpr + 99 * fpr)))
        return [*map(float, figures[0]), float(np.std([eer for eer, _ in figures[1:]]))]

    return work


def _agree(ours: list[float], theirs: list[float]) -> bool:
    """The figures are equal. The draws differ, so their spread is only alike."""
    return bool(np.allclose(ours[:2], theirs[:2]) and np.isclose(ours[2], theirs[2], rtol=0.3))


CASES = [
    Case(
        "Metrics of 7,250 trials, 1,000 resamples",
        partial(_ours, 29, 250, True),
        partial(_scikit_learn, 29, 250),
        "scikit-learn",
        agree=_agree,
    ),
    Case("Metrics of 580,000 trials, 1,000 resamples", partial(_ours, 1251, 580_000, False)),
]
