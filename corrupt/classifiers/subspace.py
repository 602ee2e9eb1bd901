"""What ensembles on random subspaces share (Ho, 1998)."""

import numpy as np
from pydantic import Field

from corrupt.classifiers.classifier import Indices
from corrupt.classifiers.closed_set import VectorClassifier
from corrupt.models.sampling import shuffled


class SubspaceClassifier(VectorClassifier):
    learners: int = Field(30, ge=1, le=1000, description="How many learners vote")
    dimensions: int = Field(
        21, ge=1, le=10_000, description="Dimensions that each learner sees, or all if fewer"
    )

    def subspaces(self, n_dimensions: int) -> Indices:
        """Learners × the dimensions that each sees."""
        learners = self.learners if self.dimensions < n_dimensions else 1
        return np.array([shuffled(n_dimensions, n)[: self.dimensions] for n in range(learners)])
