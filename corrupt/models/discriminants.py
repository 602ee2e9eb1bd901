"""Linear discriminants on subsets of the dimensions, folded into one matrix product."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from corrupt.models.odds import against_the_rest, log_total
from corrupt.models.vectors import Labels, Vectors, deviation, residuals, speaker_means

_LEAST_SHRINKAGE = 1e-3


@dataclass(frozen=True)
class Discriminants:
    """Learners whose posteriors are averaged, with every speaker equally likely beforehand."""

    subspaces: NDArray[np.intp]
    weights: Vectors
    """Learners × dimensions of a subspace × speakers."""
    offsets: Vectors

    @classmethod
    def train(cls, vectors: Vectors, labels: Labels, subspaces: NDArray[np.intp]) -> Self:
        means, left = speaker_means(vectors, labels), residuals(vectors, labels)
        weights = np.array([_solve(left[:, chosen], means[:, chosen]) for chosen in subspaces])
        offsets = -0.5 * (weights * means.T[subspaces]).sum(axis=1, keepdims=True)
        return cls(subspaces, weights, offsets)

    def __call__(self, vectors: Vectors) -> Vectors:
        logs = vectors[:, self.subspaces].swapaxes(0, 1) @ self.weights + self.offsets
        return against_the_rest(log_total(logs - log_total(logs, axis=2), axis=0)[0])


def _solve(left: Vectors, means: Vectors) -> Vectors:
    """Covariance⁻¹ × means, with correlations shrunk by Ledoit and Wolf's rule.

    A few clips a speaker do not determine a full covariance.
    """
    from sklearn.covariance import ledoit_wolf_shrinkage

    scale = deviation(left)
    scaled = left / scale
    shrinkage = max(ledoit_wolf_shrinkage(scaled, assume_centered=True), _LEAST_SHRINKAGE)
    correlation = (1 - shrinkage) * scaled.T @ scaled / len(left) + shrinkage * np.eye(len(scale))
    return np.linalg.solve(correlation * np.outer(scale, scale), means.T).astype(np.float64)
