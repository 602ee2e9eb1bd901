from corrupt.classifiers.closed_set import Model
from corrupt.classifiers.subspace import SubspaceClassifier
from corrupt.models.neighbours import Neighbours
from corrupt.models.vectors import Labels, Vectors


class SubspaceKnn(SubspaceClassifier):
    """A vote of the nearest enrolment clip in each of several random subspaces."""

    def train(self, vectors: Vectors, labels: Labels) -> Model:
        return Neighbours.of(vectors, labels, self.subspaces(vectors.shape[1]))
