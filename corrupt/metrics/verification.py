"""Verification errors of a set of trials, in the sample and in each resample of its speakers."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from corrupt.metrics.costs import Costs
from corrupt.metrics.intervals import Estimate, reciprocal
from corrupt.metrics.roc import Ranking
from corrupt.metrics.trials import Trials

_SMALL_MATRIX = 2048**2


class ResampledTrials:
    """A target trial counts once for each copy of its speaker, a non-target for each pair.

    Args:
        trials: With both kinds among them.
        copies: As `speaker_copies` gives them.

    >>> test, model = np.indices((2, 2)).reshape(2, -1)
    >>> trials = Trials(np.array([3.0, 0, 2, 1]), test == model, test, test, model, 2, True)
    >>> fpr, fnr = ResampledTrials(trials, np.array([[1, 2], [1, 1]])).at_threshold(1.5)
    >>> fnr.value, fnr.replicates.round(2).tolist()
    (0.5, [0.33])
    """

    def __init__(self, trials: Trials, copies: NDArray[np.int32]) -> None:
        self._trials, self._copies, self._weights = trials, copies, copies.astype(np.float64)
        self._first = trials.test_speaker.astype(np.intp)
        self._second = np.where(trials.target, -1, trials.model_speaker.astype(np.intp))
        self._n_targets = int(np.count_nonzero(trials.target))
        self._n_others = len(trials.target) - self._n_targets
        self._per_target = reciprocal(self._targets(trials.target))
        self._per_other = reciprocal(self._others(~trials.target))

    def over_thresholds(
        self, ranking: Ranking, costs: Costs, false_alarm: float
    ) -> dict[str, Estimate]:
        """`eer`, `min_dcf` and `fnr_at_fpr`, for which each resample finds its own thresholds."""
        from corrupt.metrics.roc_kernel import sweep

        order, (miss_cost, alarm_cost) = ranking.order, costs.weights()
        ranked = self._first[order], self._second[order], ranking.accepted
        weights = self._copies, self._per_target, self._per_other
        eer, least, missed = sweep(*ranked, *weights, miss_cost, alarm_cost, false_alarm + 1e-12)
        undrawn = np.isnan(self._per_target + self._per_other)
        eer[undrawn] = least[undrawn] = missed[undrawn] = np.nan
        n_targets, n_others = self._n_targets, self._n_others
        return {
            # The EER varies like the mean of the two rates (Bengio and Mariéthoz).
            "eer": Estimate.of(eer, 4 / (1 / n_targets + 1 / n_others)),
            "min_dcf": Estimate.of(least, min(n_targets / miss_cost, n_others / alarm_cost)),
            "fnr_at_fpr": Estimate.of(missed, n_targets),
        }

    def at_threshold(self, threshold: float) -> tuple[Estimate, Estimate]:
        """The false positive and the false negative rate."""
        accepted, target = self._trials.scores >= threshold, self._trials.target
        return (
            Estimate.of(self._others(accepted & ~target) * self._per_other, self._n_others),
            Estimate.of(self._targets(~accepted & target) * self._per_target, self._n_targets),
        )

    def _targets(self, chosen: NDArray[np.bool_]) -> NDArray[Any]:
        """The weight of some target trials in each resample."""
        return np.bincount(self._first[chosen], minlength=self._trials.n_speakers) @ self._weights

    def _others(self, chosen: NDArray[np.bool_]) -> NDArray[Any]:
        """The weight of some non-target trials in each resample."""
        n, sides = self._trials.n_speakers, (self._first[chosen], self._second[chosen])
        if n * n <= max(_SMALL_MATRIX, 4 * len(sides[0])):
            pairs = np.bincount(sides[0] * n + sides[1], minlength=n * n).reshape(n, n)
        else:
            pairs = scipy.sparse.csr_array((np.ones(len(sides[0])), sides), shape=(n, n))
        return np.asarray(np.einsum("sr,sr->r", pairs @ self._weights, self._weights))
