"""The loops of TDoP.

A distance d is compared with the standard deviation of n values as n²d² > nΣx² − (Σx)², which
is exact for PCM audio. Ties are common in quiet passages, and rounding would decide them.
"""

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.clip import Samples
from corrupt.core.jit import kernel


@kernel
def ternary_codes(samples: Samples) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """For each sample, which of its eight neighbours lie a deviation above it, and which below.

    The earliest neighbour is the highest bit.
    """
    n_windows = max(len(samples) - 8, 0)
    upper, lower = np.empty(n_windows, np.int32), np.empty(n_windows, np.int32)
    for start in range(n_windows):
        centre = np.float64(samples[start + 4])
        total = squares = np.float64(0)
        for n in range(9):
            distance = samples[start + n] - centre
            total += distance
            squares += distance * distance
        threshold = 9 * squares - total * total
        above = below = 0
        for n in range(8):
            distance = samples[start + n + n // 4] - centre
            signed_square = 81 * distance * abs(distance)
            above = 2 * above + int(signed_square > threshold)
            below = 2 * below + int(signed_square < -threshold)
        upper[start], lower[start] = above, below
    return upper, lower


@kernel
def count_deviated(codes: NDArray[np.int32]) -> NDArray[np.int64]:
    """How often each code exceeds the standard deviation of its group of four."""
    # A row for each place in the group, so that runs of one code do not wait on one counter.
    counts = np.zeros((4, 256), np.int64)
    for group in range(len(codes) // 4):
        total = squares = 0
        for n in range(4):
            code = codes[4 * group + n]
            total += code
            squares += code * code
        for n in range(4):
            code = codes[4 * group + n]
            counts[n, code] += 16 * code * code > 4 * squares - total * total
    return np.asarray(counts.sum(axis=0))
