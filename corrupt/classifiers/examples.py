"""Examples as the arrays that classifiers work on."""

from collections.abc import Sequence

import numpy as np

from corrupt.classifiers.classifier import Example
from corrupt.core.errors import IncompatibleError
from corrupt.models.gmm import Frames
from corrupt.models.vectors import Labels, Vectors


def vectors_of(examples: Sequence[Example]) -> Vectors:
    return np.array([example.features.vector for example in examples], np.float64)


def frames_of(example: Example) -> Frames:
    if example.features.frames is None:
        raise IncompatibleError("it needs frames, and the feature gives one vector a clip")
    return example.features.frames


def labels_of(examples: Sequence[Example]) -> Labels:
    """Each example's speaker, numbered in the sorted order of the names."""
    if not examples:
        raise IncompatibleError("there are no clips to learn from")
    names = sorted({example.speaker for example in examples})
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers[example.speaker] for example in examples], np.intp)


def rival_labels_of(examples: Sequence[Example]) -> Labels:
    """`labels_of`, for a model of how speakers differ."""
    labels = labels_of(examples)
    if not labels.any():
        raise IncompatibleError("it learns how speakers differ, and was given only one")
    return labels


def by_speaker(examples: Sequence[Example]) -> list[list[Example]]:
    labels = labels_of(examples)
    groups: list[list[Example]] = [[] for _ in range(labels.max() + 1)]
    for label, example in zip(labels, examples, strict=True):
        groups[label].append(example)
    return groups
