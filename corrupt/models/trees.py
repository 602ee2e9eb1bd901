"""scikit-learn's trees and their ensembles, scored from their leaves.

Importing this module imports scikit-learn, so import it late.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from corrupt.core.errors import IncompatibleError
from corrupt.models.odds import against_the_rest
from corrupt.models.sampling import shuffled
from corrupt.models.vectors import Labels, Vectors, fitted

_BOOSTED_SPLITS, _LEARNING_RATE = 20, 0.1  # as in MATLAB's Classification Learner
_UNSEEN = 0.01  # the probability that is shared out evenly, so that no speaker's is zero


@dataclass(frozen=True)
class Leaves:
    """The weighted mean, over trees, of the speakers' shares in the leaf that a test reaches."""

    trees: Sequence[Any]
    weights: Vectors

    def __call__(self, tests: Vectors) -> Vectors:
        single = np.ascontiguousarray(tests, np.float32)
        leaves = np.array([tree.tree_.predict(single) for tree in self.trees])
        shares = np.average(leaves, axis=0, weights=self.weights)
        return against_the_rest(np.log(shares + _UNSEEN / shares.shape[1]))


def grow(vectors: Vectors, labels: Labels, splits: int) -> Leaves:
    tree = DecisionTreeClassifier(max_leaf_nodes=splits + 1, random_state=0)
    return Leaves([fitted(tree, vectors, labels)], np.ones(1))


def bag(vectors: Vectors, labels: Labels, learners: int) -> Leaves:
    forest = fitted(RandomForestClassifier(learners, random_state=0), vectors, labels)
    return Leaves(forest.estimators_, np.ones(learners))


def boost(vectors: Vectors, labels: Labels, learners: int, undersample: bool) -> Leaves:
    kind = UndersamplingTree if undersample else DecisionTreeClassifier
    tree = kind(max_leaf_nodes=_BOOSTED_SPLITS + 1)
    boosted = AdaBoostClassifier(
        tree, n_estimators=learners, learning_rate=_LEARNING_RATE, random_state=0
    )
    try:
        trees = fitted(boosted, vectors, labels).estimators_
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        raise IncompatibleError("boosting needs a first tree that beats chance") from error
    return Leaves(trees, boosted.estimator_weights_[: len(trees)])


class UndersamplingTree(DecisionTreeClassifier):  # type: ignore[misc]
    """Learns from as many random clips of each speaker as the rarest speaker has."""

    def fit(self, X: Vectors, y: Labels, sample_weight: Vectors) -> Self:
        order, counts = shuffled(len(y), self.random_state), np.bincount(y)
        kept = np.concatenate([order[y[order] == s][: counts.min()] for s in range(len(counts))])
        super().fit(X[kept], y[kept], sample_weight[kept])
        return self
