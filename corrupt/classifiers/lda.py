import numpy as np

from corrupt.classifiers.closed_set import Model, VectorClassifier
from corrupt.models.discriminants import Discriminants
from corrupt.models.vectors import Labels, Vectors


class Lda(VectorClassifier):
    """Linear discriminant analysis, with a shrunk covariance."""

    def train(self, vectors: Vectors, labels: Labels) -> Model:
        return Discriminants.train(vectors, labels, np.arange(vectors.shape[1])[None])
