"""Classifiers that learn the enrolled speakers against each other, from one vector a clip."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from corrupt.classifiers.classifier import Classifier, Example, Scorer, Scores
from corrupt.classifiers.examples import rival_labels_of, vectors_of
from corrupt.models.vectors import Labels, Standardiser, Vectors

Model: TypeAlias = Callable[[Vectors], Vectors]
"""From standardised vectors to their scores, as tests × speakers."""

_TESTS_AT_ONCE = 64


class VectorClassifier(Classifier):
    closed_set: ClassVar[bool] = True

    @abstractmethod
    def train(self, vectors: Vectors, labels: Labels) -> Model:
        """A model of standardised vectors from two or more speakers."""

    def enrol(self, enrolment: Sequence[Example]) -> Scorer:
        labels, vectors = rival_labels_of(enrolment), vectors_of(enrolment)
        standardise = Standardiser.of(vectors)
        return _ModelScorer(standardise, self.train(standardise(vectors), labels))


@dataclass(frozen=True)
class _ModelScorer(Scorer):
    standardise: Standardiser
    model: Model

    def score(self, tests: Sequence[Example]) -> Scores:
        vectors = self.standardise(vectors_of(tests))
        batches = np.split(vectors, range(_TESTS_AT_ONCE, len(vectors), _TESTS_AT_ONCE))
        return np.concatenate([self.model(batch) for batch in batches], dtype=np.float32)
