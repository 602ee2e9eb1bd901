"""Classifiers whose model of a speaker is one matrix, made without regard to the other speakers."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from corrupt.classifiers.classifier import Classifier, Example, Scorer
from corrupt.classifiers.examples import by_speaker

Model: TypeAlias = NDArray[np.float32]
"""Components × coefficients."""


class SeparateModels(Classifier):
    """Any few of the models make a scorer, so a great many need never be in memory together."""

    @abstractmethod
    def model(self, clips: Sequence[Example]) -> Model:
        """Of one speaker. All have the same shape."""

    @abstractmethod
    def scorer(self, stacked: NDArray[np.float32]) -> Scorer:
        """For models that are laid out as components × speakers × coefficients."""

    def scorer_of(self, models: Iterable[Model]) -> Scorer:
        return self.scorer(np.stack(list(models), axis=1))

    def enrol(self, enrolment: Sequence[Example]) -> Scorer:
        return self.scorer_of(map(self.model, by_speaker(enrolment)))
