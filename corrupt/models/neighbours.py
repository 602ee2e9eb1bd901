"""Votes of the nearest enrolment vectors."""

from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corrupt.models.odds import against_the_rest
from corrupt.models.vectors import Labels, Vectors, grouped

Metric: TypeAlias = Literal["euclidean", "cosine", "minkowski"]

_TIE_BREAK = 0.005  # less than one vote in a hundred


@dataclass(frozen=True)
class Neighbours:
    """`k` neighbours vote in each subspace. Nearness orders the speakers whose votes are equal."""

    vectors: Vectors
    starts: NDArray[np.intp]
    subspaces: NDArray[np.intp]
    k: int
    metric: Metric
    weighted: bool
    """Whether a vote counts by the inverse of its squared distance."""

    @classmethod
    def of(
        cls,
        vectors: Vectors,
        labels: Labels,
        subspaces: NDArray[np.intp],
        k: int = 1,
        metric: Metric = "euclidean",
        weighted: bool = False,
    ) -> Self:
        return cls(*grouped(vectors, labels), subspaces, min(k, len(vectors)), metric, weighted)

    def __call__(self, tests: Vectors) -> Vectors:
        shares = [self._shares(self._distances(tests, chosen)) for chosen in self.subspaces]
        return against_the_rest(np.log(np.mean(shares, axis=0)))

    def _distances(self, tests: Vectors, chosen: NDArray[np.intp]) -> Vectors:
        from scipy.spatial.distance import cdist

        power: dict[str, Any] = {"p": 3} if self.metric == "minkowski" else {}
        distances = cdist(tests[:, chosen], self.vectors[:, chosen], self.metric, **power)
        # A zero vector has no cosine; count it as at right angles to all others.
        return np.where(np.isnan(distances), 1, np.maximum(distances, 1e-12))

    def _shares(self, distances: Vectors) -> Vectors:
        nearness = (distances.min(axis=1, keepdims=True) / distances) ** 2
        voters = np.argpartition(distances, self.k - 1, axis=1)[:, : self.k]
        votes = np.zeros_like(distances)
        np.put_along_axis(votes, voters, 1, axis=1)
        if self.weighted:
            votes *= nearness
        shares: Vectors = np.add.reduceat(votes, self.starts, axis=1) / votes.sum(axis=1)[:, None]
        return shares + _TIE_BREAK * np.maximum.reduceat(nearness, self.starts, axis=1)
