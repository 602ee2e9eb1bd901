"""The DTW paper's two ways to judge a vector of distances as the same speaker's or another's.

Noise moves all distances, so both follow the statistics of the trials that they are given.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from corrupt.models.vectors import Standardiser, Vectors


@dataclass(frozen=True)
class PairStatistics:
    same: Standardiser
    different: Standardiser
    overall: Standardiser

    @classmethod
    def of(cls, same: Vectors, different: Vectors, share_same: float) -> Self:
        """From samples of both kinds of pair, of which the first makes `share_same` of all."""
        a, b = Standardiser.of(same), Standardiser.of(different)
        shares = np.array([share_same, 1 - share_same])
        mean = shares @ [a.mean, b.mean]
        variance = shares @ [kind.scale**2 + (kind.mean - mean) ** 2 for kind in (a, b)]
        return cls(a, b, Standardiser(mean, np.sqrt(variance)))

    def by_centroids(self, trials: Vectors) -> Vectors:
        """Equations 1 and 2: each centroid keeps its standard score among the trials."""
        now = Standardiser.of(trials)
        same, different = (
            np.linalg.norm(trials - (now.mean + now.scale * self.overall(kind.mean)), axis=1)
            for kind in (self.same, self.different)
        )
        return np.asarray(different - same)

    def by_mahalanobis(self, trials: Vectors) -> Vectors:
        """Equations 3 and 4: both Gaussians move with the mean of the trials."""
        moved = trials - trials.mean(axis=0) + self.overall.mean
        squares = self.different(moved) ** 2 - self.same(moved) ** 2
        return np.asarray(squares.sum(axis=1))
