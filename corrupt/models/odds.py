"""From the evidence for each speaker of a closed set to scores that serve verification too."""

import numpy as np

from corrupt.models.vectors import Vectors


def log_total(logs: Vectors, axis: int) -> Vectors:
    """log Σ exp along an axis, which is kept. scipy's takes longer to call than this to run."""
    peak = logs.max(axis=axis, keepdims=True)
    total: Vectors = peak + np.log(np.exp(logs - peak).sum(axis=axis, keepdims=True))
    return total


def against_the_rest(logs: Vectors) -> Vectors:
    """The log ratio of each speaker's likelihood to the mean of the others', along each row.

    It ranks speakers as their posteriors do, but does not saturate where those reach 0 or 1.
    """
    winner = np.arange(logs.shape[1]) == logs.argmax(axis=1)[:, None]
    total = log_total(logs, axis=1)
    # Taking the winner from the total would leave only rounding error, so its rivals are summed.
    rest = total + np.log1p(-np.exp(np.where(winner, -np.inf, logs - total)))
    rest[winner] = log_total(np.where(winner, -np.inf, logs), axis=1)[:, 0]
    ratios: Vectors = logs - rest + np.log(logs.shape[1] - 1)
    return ratios
