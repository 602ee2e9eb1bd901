"""Two-covariance PLDA (Ioffe, 2006): a vector is its speaker's plus noise, both Gaussian."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from corrupt.models.vectors import Labels, Vectors, residuals, speaker_means

_ROUNDS = 10


@dataclass(frozen=True)
class TwoCovariances:
    mean: Vectors
    projection: Vectors
    """To the axes along which the noise has unit variance and speakers vary independently."""
    between: Vectors
    """The variance of speakers along each of those axes."""

    @classmethod
    def train(cls, vectors: Vectors, labels: Labels) -> Self:
        """EM, with each covariance drawn towards a sphere by one imagined vector a dimension.

        Without that, S speakers could tell others apart in only S − 1 directions.
        """
        counts, left = np.bincount(labels)[:, None], residuals(vectors, labels)
        means = speaker_means(vectors, labels)
        centre, scatter = means.mean(axis=0), left.T @ left
        means -= centre
        between = _covariance(means.T @ means + scatter / len(left), len(means))
        model = cls._of(centre, between, _covariance(scatter, len(left) - len(means)))
        for _ in range(_ROUNDS):
            back = np.linalg.inv(model.projection)
            voices, doubt = model._posterior(means @ model.projection, counts)
            voices = voices @ back
            misses = means - voices
            between = voices.T @ voices + (back.T * doubt.sum(axis=0)) @ back
            within = scatter + (counts * misses).T @ misses + (back.T * (counts.T @ doubt)) @ back
            model = cls._of(
                centre, _covariance(between, len(means)), _covariance(within, len(left))
            )
        return model

    @classmethod
    def _of(cls, mean: Vectors, between: Vectors, within: Vectors) -> Self:
        from scipy.linalg import eigh

        variances, projection = eigh(between, within)
        return cls(mean, projection, variances)

    def _posterior(self, means: Vectors, counts: NDArray[np.intp]) -> tuple[Vectors, Vectors]:
        """The mean and the variance of speakers' own vectors, given the means of their clips."""
        variance = self.between / (counts * self.between + 1)
        return counts * variance * means, variance

    def enrol(self, vectors: Vectors, labels: Labels) -> Vectors:
        """One row a speaker, whose product with an expanded test is the log-likelihood ratio."""
        means = (speaker_means(vectors, labels) - self.mean) @ self.projection
        voices, doubt = self._posterior(means, np.bincount(labels)[:, None])
        own, anyone = 1 + doubt, 1 + self.between
        offsets = (np.log(anyone / own) - voices**2 / own).sum(axis=1) / 2
        return np.column_stack([offsets, voices / own, (1 / anyone - 1 / own) / 2])

    def expand(self, vectors: Vectors) -> Vectors:
        projected = (vectors - self.mean) @ self.projection
        return np.column_stack([np.ones(len(vectors)), projected, projected**2])


def _covariance(scatter: Vectors, n: int) -> Vectors:
    dimensions = len(scatter)
    sphere = np.trace(scatter) / (n * dimensions) * np.eye(dimensions)
    covariance: Vectors = (scatter + dimensions * sphere) / (n + dimensions)
    return covariance
