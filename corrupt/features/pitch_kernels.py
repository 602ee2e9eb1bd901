"""The loops of YIN."""

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.clip import Samples
from corrupt.core.jit import kernel


@kernel
def yin_periods(
    samples: Samples,
    starts: NDArray[np.intp],
    window: int,
    shortest: int,
    longest: int,
    threshold: float,
) -> NDArray[np.float32]:
    """The period in samples at each start: the first dip under `threshold`, or 0 for none."""
    periods = np.zeros(len(starts), np.float32)
    differences = np.empty(longest + 2, np.float32)
    aperiodicity = np.ones(longest + 2, np.float32)
    for frame in range(len(starts)):
        stretch, total = samples[starts[frame] :], 0.0
        for lag in range(1, longest + 2):
            differences[lag] = _squared_distance(stretch, stretch[lag:], window)
            total += differences[lag]
            aperiodicity[lag] = differences[lag] * lag / total if total > 0 else 1
            dip = lag - 1
            if dip >= shortest and aperiodicity[dip] < min(threshold, aperiodicity[lag]):
                periods[frame] = dip + _vertex(differences[dip - 1 : dip + 2])
                break
    return periods


@kernel
def _squared_distance(first: Samples, second: Samples, length: int) -> np.float32:
    total = np.float32(0)
    for n in range(length):
        gap = first[n] - second[n]
        total += gap * gap
    return total


@kernel
def _vertex(values: NDArray[np.float32]) -> float:
    """How far from the middle of three values their parabola is lowest."""
    curvature = values[0] - 2 * values[1] + values[2]
    offset = (values[0] - values[2]) / (2 * curvature) if curvature > 0 else 0.0
    return float(min(max(offset, -1.0), 1.0))
