from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from corrupt.classifiers.classifier import Classifier, Example, Indices, Scorer
from corrupt.classifiers.examples import labels_of, vectors_of
from corrupt.classifiers.open_set import ClipScorer
from corrupt.core.errors import IncompatibleError
from corrupt.features.feature import Feature
from corrupt.features.pitch import Pitch
from corrupt.models.vectors import Vectors, speaker_means


class MeanPitch(Classifier):
    """The difference of mean voiced pitch in Hz, negated: the DTW paper's baseline."""

    def check(self, feature: Feature) -> None:
        if not isinstance(feature, Pitch):
            raise IncompatibleError(f"{self} needs the feature pitch, not {feature}")

    def enrol(self, enrolment: Sequence[Example]) -> Scorer:
        labels = labels_of(enrolment)
        return _Speakers(speaker_means(vectors_of(enrolment), labels)[:, 0])


@dataclass(frozen=True)
class _Speakers(ClipScorer):
    pitches_hz: Vectors

    def against(self, test: Example, speakers: Indices | slice) -> Vectors:
        return -np.abs(self.pitches_hz[speakers] - float(test.features.vector[0]))
