"""Statistics of labelled vectors. They are few, so they are kept in double precision."""

import warnings
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corrupt.core.errors import IncompatibleError

Vectors: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.intp]
"""Each vector's speaker, numbered from 0 without gaps."""


def deviation(rows: NDArray[np.floating[Any]]) -> Vectors:
    """Each column's standard deviation, or 1 where it has none to divide by."""
    spread: Vectors = rows.std(axis=0, dtype=np.float64)
    return np.where(spread > 1e-7 * np.abs(rows[0]), spread, 1.0)


@dataclass(frozen=True)
class Standardiser:
    """Brings each dimension to the zero mean and unit variance of the vectors that it has seen."""

    mean: Vectors
    scale: Vectors

    @classmethod
    def of(cls, rows: NDArray[np.floating[Any]]) -> Self:
        return cls(rows.mean(axis=0, dtype=np.float64), deviation(rows))

    def __call__(self, rows: NDArray[np.floating[Any]]) -> Vectors:
        return (rows - self.mean) / self.scale


def unit_length(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-30)


def speaker_means(vectors: Vectors, labels: Labels) -> Vectors:
    counts = np.bincount(labels)
    sums = np.zeros((len(counts), vectors.shape[1]))
    np.add.at(sums, labels, vectors)
    return sums / counts[:, None]


def residuals(vectors: Vectors, labels: Labels) -> Vectors:
    """Each vector less its speaker's mean, for a model of how one speaker's clips vary."""
    left = vectors - speaker_means(vectors, labels)[labels]
    if np.allclose(left, 0, atol=1e-12 * np.abs(vectors).max()):
        raise IncompatibleError(
            "it learns how a speaker's clips vary, and no speaker has two different clips"
        )
    return left


def fitted(estimator: Any, vectors: Vectors, labels: Labels) -> Any:
    """A scikit-learn classifier, without its guess that so many labels must be a regression."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        return estimator.fit(vectors, labels)


def grouped(vectors: Vectors, labels: Labels) -> tuple[Vectors, NDArray[np.intp]]:
    """The vectors in the order of their speakers, and where each speaker's begin."""
    order = np.argsort(labels, kind="stable")
    return vectors[order], np.flatnonzero(np.diff(labels[order], prepend=-1))
