"""The sample-by-sample loops of the adaptive filters.

`inputs` starts with `order` samples of history. Each loop gives its estimates of `target`, each
made before the weights have seen that sample. Indices are unsigned, because the check for a
negative one keeps a loop from being vectorised.
"""

import numpy as np

from corrupt.audio.clip import Samples
from corrupt.core.jit import kernel
from corrupt.enhancers.exponential import decay

_EPSILON = np.float32(1e-3)  # keeps a normalised step finite in silence
_NEXT = np.uint64(1)


@kernel
def linear_lms(inputs: Samples, target: Samples, step: float, normalised: bool) -> Samples:
    """y = w·u, then w += step (d − y) u, over ε + u·u if normalised."""
    order = np.uint64(len(inputs) - len(target))
    weights, estimates = np.zeros(order, np.float32), np.empty(len(target), np.float32)
    energy, push = 0.0, np.float32(0)
    for n in range(np.uint64(len(target))):
        energy += np.float64(inputs[n + order]) ** 2 - np.float64(inputs[n]) ** 2
        rate = np.float32(step / (_EPSILON + energy) if normalised else step)
        estimate = np.float32(0)
        # The last sample's update shares one pass over the weights with this one's estimate.
        for k in range(order):
            weights[k] += push * inputs[n + k]
            estimate += weights[k] * inputs[n + k + _NEXT]
        estimates[n] = estimate
        push = rate * (target[n] - estimate)
    return estimates


@kernel
def kernel_lms(
    inputs: Samples, target: Samples, step: float, normalised: bool, width: float
) -> Samples:
    """The same on u = exp(−width (x − c)²), for each c of the `order` inputs before x."""
    order = np.uint64(len(inputs) - len(target))
    weights, estimates = np.zeros(order, np.float32), np.empty(len(target), np.float32)
    batch = np.uint64(256)
    mapped = np.empty((batch, order), np.float32)
    rates = np.empty(batch, np.float32)
    for start in range(np.uint64(0), np.uint64(len(target)), batch):
        first = np.uint64(start)
        count = min(batch, np.uint64(len(target)) - first)
        for n in range(count):
            energy = np.float32(0)
            for k in range(order):
                gap = inputs[first + n + order] - inputs[first + n + k]
                mapped[n, k] = decay(np.float32(width) * gap * gap)
                energy += mapped[n, k] * mapped[n, k]
            rates[n] = np.float32(step) / (_EPSILON + energy) if normalised else np.float32(step)
        for n in range(count):
            estimate = np.float32(0)
            for k in range(order):
                estimate += weights[k] * mapped[n, k]
            estimates[first + n] = estimate
            push = rates[n] * (target[first + n] - estimate)
            for k in range(order):
                weights[k] += push * mapped[n, k]
    return estimates
