"""The total variability model behind i-vectors (Dehak et al., 2011)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from corrupt.core.seeds import gaussians
from corrupt.models.gmm import Frames, Mixture, blocks

_ROUNDS = 5
_CLIPS_AT_ONCE = 128


def whitened_statistics(ubm: Mixture, frames: Frames) -> Frames:
    """Components × [the count, the sums of frames less the mean, in deviations]."""
    counts, sums = ubm.statistics(frames)
    return np.hstack([counts, sums / np.sqrt(ubm.variances)], dtype=np.float32)


@dataclass(frozen=True)
class TotalVariability:
    matrix: Frames
    """Components × dimensions of a frame × dimensions of an i-vector."""

    @classmethod
    def train(cls, statistics: Frames, rank: int) -> Self:
        """From the stacked `whitened_statistics` of many clips."""
        _, n_components, width = statistics.shape
        start = gaussians(0, n_components * (width - 1) * rank) / np.float32(10 * rank**0.5)
        model = cls(start.reshape(n_components, width - 1, rank))
        for _ in range(_ROUNDS):
            model = model.em_round(statistics)
        return model

    @cached_property
    def _grams(self) -> Frames:
        return (self.matrix.swapaxes(1, 2) @ self.matrix).reshape(len(self.matrix), -1)

    def posterior(self, statistics: Frames) -> tuple[Frames, Frames]:
        """For each clip, the precision of its i-vector, and the precision × the i-vector."""
        n_clips, rank = len(statistics), self.matrix.shape[2]
        precisions = (statistics[..., 0].copy() @ self._grams).reshape(n_clips, rank, rank)
        pulls = statistics[..., 1:].reshape(n_clips, -1) @ self.matrix.reshape(-1, rank)
        return precisions + np.eye(rank, dtype=np.float32), pulls[..., None]

    def ivectors(self, statistics: Frames) -> Frames:
        return np.linalg.solve(*self.posterior(statistics))[..., 0].astype(np.float32)

    def em_round(self, statistics: Frames) -> Self:
        """One round, then the minimum-divergence step that gives i-vectors unit covariance."""
        n_components, n_dimensions, rank = self.matrix.shape
        weighted, total = np.zeros((n_components, rank * rank)), np.zeros((rank, rank))
        crossed = np.zeros((n_components * n_dimensions, rank))
        for some in blocks(statistics, _CLIPS_AT_ONCE):
            precisions, pulls = self.posterior(some)
            covariances = np.linalg.inv(precisions)
            means = covariances @ pulls
            moments = covariances + means * means.swapaxes(1, 2)
            weighted += some[..., 0].T.copy() @ moments.reshape(len(some), -1)
            crossed += some[..., 1:].reshape(len(some), -1).T @ means[..., 0]
            total += moments.sum(axis=0)
        # The ridge keeps a component that no frame chose from making its system singular.
        systems = weighted.reshape(n_components, rank, rank) + 1e-6 * np.eye(rank)
        matrix = np.linalg.solve(systems, crossed.reshape(self.matrix.shape).swapaxes(1, 2))
        spread = np.linalg.cholesky(total / len(statistics))
        return type(self)((matrix.swapaxes(1, 2) @ spread).astype(np.float32))
