from pydantic import Field

from corrupt.classifiers.closed_set import Model, VectorClassifier
from corrupt.models.vectors import Labels, Vectors


class RusboostedTrees(VectorClassifier):
    """Boosted trees that each see equally many clips of every speaker (Seiffert et al., 2010)."""

    learners: int = Field(30, ge=1, le=5000, description="How many trees")

    def train(self, vectors: Vectors, labels: Labels) -> Model:
        from corrupt.models.trees import boost

        return boost(vectors, labels, self.learners, undersample=True)
