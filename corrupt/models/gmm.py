"""Gaussian mixtures with diagonal covariances, and their training by EM.

A component's log density is linear in [1, x, x²], so likelihoods and statistics are both matrix
products with that expansion of the frames.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corrupt.models.sampling import sample_rows
from corrupt.models.vectors import Vectors, deviation

Frames: TypeAlias = NDArray[np.float32]

_BLOCK = 256  # frames whose posteriors stay in the processor's cache
_FEWEST_FRAMES, _MOST_FRAMES = 20, 1000  # for each component
_WARM_UP_FRAMES = 25_600
_WARM_UP_ROUNDS, _ROUNDS = 10, 6


def expand(frames: Frames, centre: Frames) -> Frames:
    """[1, x, x²] for each frame. x is taken from `centre`, or float32 would lose the variances."""
    centred = np.subtract(frames, centre, dtype=np.float32)
    return np.hstack([np.ones((len(frames), 1), np.float32), centred, centred * centred])


def blocks(frames: Frames, size: int) -> Iterator[Frames]:
    return (frames[start : start + size] for start in range(0, len(frames), size))


def log_sum_exp(logs: Frames) -> Frames:
    """log Σ exp over the first axis. Overwrites `logs`."""
    from corrupt.models.gmm_kernels import exponentiate

    peaks, sums = exponentiate(logs.reshape(len(logs), -1))
    return (peaks + np.log(sums)).reshape(logs.shape[1:])


def mean_log_likelihoods(coefficients: Frames, centre: Frames, frames: Frames) -> Vectors:
    """Under each of several mixtures, given as components × mixtures × coefficients."""
    n_components, n_mixtures, width = coefficients.shape
    stacked, totals = coefficients.reshape(-1, width), np.zeros(n_mixtures)
    for block in blocks(frames, _BLOCK):
        joint = stacked @ expand(block, centre).T
        totals += log_sum_exp(joint.reshape(n_components, n_mixtures, -1)).sum(axis=1, dtype=float)
    return totals / len(frames)


@dataclass(frozen=True)
class Mixture:
    weights: Vectors
    means: Vectors
    variances: Vectors

    @classmethod
    def train(cls, clips: Iterable[Frames], n_components: int, smoothing: float = 1e-3) -> Self:
        """EM on a seeded sample of the frames, with fewer components if frames are scarce.

        The means start at random frames, and settle on a small part of the sample first.
        `smoothing` is the share of the frames' variance that is added to each component's.
        """
        frames = sample_rows(clips, _MOST_FRAMES * n_components)
        n = int(np.clip(len(frames) // _FEWEST_FRAMES, 1, n_components))
        few = frames[: max(_WARM_UP_FRAMES, len(frames) // 10)]
        variance = deviation(few) ** 2
        mixture = cls(np.full(n, 1 / n), frames[:n].astype(float), np.tile(variance, (n, 1)))
        for sample in [few] * _WARM_UP_ROUNDS + [frames] * _ROUNDS:
            mixture = mixture.em_round(sample, smoothing * variance)
        return mixture

    @cached_property
    def centre(self) -> Frames:
        return (self.weights @ self.means).astype(np.float32)

    @cached_property
    def coefficients(self) -> Frames:
        """For frames expanded about its own centre."""
        return self.coefficients_about(self.centre)

    def coefficients_about(self, centre: Frames) -> Frames:
        """One row a component, whose product with an expanded frame is log(weight × density)."""
        means = self.means - centre
        spread = (np.log(2 * np.pi * self.variances) + means**2 / self.variances).sum(axis=1)
        columns = [np.log(self.weights) - spread / 2, means / self.variances, -0.5 / self.variances]
        return np.column_stack(columns).astype(np.float32)

    def moments(self, frames: Frames) -> tuple[Vectors, Vectors, Vectors]:
        """Each component's posterior sums of 1, x and x², with x taken from `centre`."""
        from corrupt.models.gmm_kernels import exponentiate

        totals = np.zeros(self.coefficients.shape)
        for stretch in blocks(frames, 16 * _BLOCK):
            subtotals = np.zeros_like(self.coefficients)
            for expanded in blocks(expand(stretch, self.centre), _BLOCK):
                joint = self.coefficients @ expanded.T
                _, sums = exponentiate(joint)
                expanded /= sums[:, None]
                subtotals += joint @ expanded
            totals += subtotals
        first, second = np.hsplit(totals[:, 1:], 2)
        return totals[:, :1], first, second

    def statistics(self, frames: Frames) -> tuple[Vectors, Vectors]:
        """Baum-Welch statistics: a column of counts, and the sums of frames less the means."""
        counts, first, _ = self.moments(frames)
        return counts, first - counts * (self.means - self.centre)

    def em_round(self, frames: Frames, added_variance: Vectors | float) -> Self:
        counts, first, second = self.moments(frames)
        counts = counts + 1e-10
        means = first / counts
        variances = np.maximum(second / counts - means**2, 0) + added_variance
        return type(self)(counts[:, 0] / counts.sum(), means + self.centre, variances)
