"""The loops of Gaussian mixtures that are not one matrix product."""

import numpy as np
from numpy.typing import NDArray

from corrupt.core.jit import kernel

_NEGLIGIBLE = np.float32(-24)
_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (120, 24, 6, 2, 1, 1))


@kernel
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, as exp(x / 32) squared five times. Unlike libm's, it vectorises."""
    small = max(x, _NEGLIGIBLE) * np.float32(1 / 32)
    y = np.float32(0)
    for coefficient in _TAYLOR:
        y = y * small + coefficient
    for _ in range(5):
        y *= y
    return y if x > _NEGLIGIBLE else np.float32(0)


@kernel
def exponentiate(logs: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Turn each column into exp(column − its peak), in place. Gives the peaks and the sums."""
    n_rows, n_columns = logs.shape
    peaks, sums = logs[0].copy(), np.zeros(n_columns, np.float32)
    # Two rows at a time, since one compiles to a masked store, which is slow on AMD processors.
    for i in range(1, n_rows, 2):
        following = min(i + 1, n_rows - 1)
        for j in range(n_columns):
            peaks[j] = max(max(peaks[j], logs[i, j]), logs[following, j])
    for i in range(n_rows):
        for j in range(n_columns):
            value = _exp(logs[i, j] - peaks[j])
            logs[i, j] = value
            sums[j] += value
    return peaks, sums


@kernel
def best_components(
    joint: NDArray[np.float32], top: int
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Where the `top` highest values of each frame lie, and those values, as frames × top."""
    n_frames, n_components = joint.shape
    best = np.zeros((n_frames, top), np.intp)
    values = np.full((n_frames, top), -np.inf, np.float32)
    for t in range(n_frames):
        # The last frame's winners set a bar that few components pass, which saves most sorting.
        bar = np.float32(np.inf)
        for k in range(top):
            bar = min(bar, joint[t, best[t - 1, k] if t else k])
        for c in range(n_components):
            value = joint[t, c]
            if value >= bar:
                k = top - 1
                while k > 0 and values[t, k - 1] < value:
                    values[t, k], best[t, k] = values[t, k - 1], best[t, k - 1]
                    k -= 1
                values[t, k], best[t, k] = value, c
                bar = max(bar, values[t, top - 1])
    return best, values


@kernel
def adapted_joint(
    frames: NDArray[np.float32],
    best: NDArray[np.intp],
    joint: NDArray[np.float32],
    shifts: NDArray[np.float32],
) -> NDArray[np.float32]:
    """joint[t, k] + shifts[best[t, k], speaker] · frames[t], as top × frames × speakers.

    The frames that chose a component are gathered, so that it costs one matrix product.
    """
    n_frames, top = best.shape
    n_components, n_speakers, width = shifts.shape
    counts = np.bincount(best.ravel(), minlength=n_components)
    choosers = np.empty((n_components, counts.max(), 2), np.int32)
    gathered = np.empty((counts.max(), width), np.float32)
    products = np.empty((counts.max(), n_speakers), np.float32)
    counts[:] = 0
    for t in range(n_frames):
        for k in range(top):
            c = best[t, k]
            choosers[c, counts[c]] = t, k
            counts[c] += 1
    adapted = np.empty((top, n_frames, n_speakers), np.float32)
    for c in np.flatnonzero(counts):
        for i in range(counts[c]):
            t = choosers[c, i, 0]
            for d in range(width):
                gathered[i, d] = frames[t, d]
        np.dot(gathered[: counts[c]], shifts[c].T, products[: counts[c]])
        for i in range(counts[c]):
            t, k = choosers[c, i, 0], choosers[c, i, 1]
            base = joint[t, k]
            for s in range(n_speakers):
                adapted[k, t, s] = base + products[i, s]
    return adapted
