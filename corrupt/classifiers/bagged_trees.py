from pydantic import Field

from corrupt.classifiers.closed_set import Model, VectorClassifier
from corrupt.models.vectors import Labels, Vectors


class BaggedTrees(VectorClassifier):
    """Full trees on resampled clips: a random forest (Breiman, 2001)."""

    learners: int = Field(30, ge=1, le=5000, description="How many trees")

    def train(self, vectors: Vectors, labels: Labels) -> Model:
        from corrupt.models.trees import bag

        return bag(vectors, labels, self.learners)
