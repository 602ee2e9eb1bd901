"""From samples to band energies in one compiled pass.

A library's FFT alone takes longer than all of this. Here LANES frames go through each step side
by side, so that every inner loop is plain vector arithmetic on a block that stays in the cache.
Row n of a block holds sample 2n of each frame, then sample 2n + 1 of each. Those are the real
and imaginary parts of a complex signal of half the length.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.clip import Samples
from corrupt.core.jit import kernel
from corrupt.features.framing import Matrix

LANES = 64


@cache
def fft_tables(size: int) -> tuple[NDArray[np.complex64], NDArray[np.intp]]:
    """The roots of unity for a power of two, and the row of a block in which each bin ends up."""
    rows = np.zeros(1, np.intp)
    while len(rows) < size // 2:
        rows = np.concatenate([2 * rows, 2 * rows + 1])
    return np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64), rows


@kernel
def band_energies(
    samples: Samples,
    preemphasis: float,
    within_frames: bool,
    window: NDArray[np.float32],
    hop: int,
    weights: Matrix,
    reach: NDArray[np.intp],
    roots: NDArray[np.complex64],
    rows: NDArray[np.intp],
) -> Matrix:
    """Each frame's power spectrum times `weights` (bins × bands), as frames × bands.

    Bin k has weight only in the bands from `reach[k, 0]` up to `reach[k, 1]`. With
    `within_frames`, each frame loses its mean and is then pre-emphasised by itself, as in Kaldi.
    """
    n_frames, n_bands = 1 + (len(samples) - len(window)) // hop, weights.shape[1]
    energies = np.empty((n_frames, n_bands), np.float32)
    phases = np.empty((hop, LANES + len(window) // hop), np.float32)
    stretch = np.empty(phases.size, np.float32)
    block = np.empty((len(rows), 2 * LANES), np.float32)
    bands = np.empty((n_bands, LANES), np.float32)
    factor = np.float32(preemphasis)
    for first in range(0, n_frames, LANES):
        _emphasise(samples, first * hop, factor, stretch)
        _transpose(stretch.reshape(-1, hop), phases)
        _apply_window(phases, window, block.reshape(-1, LANES))
        if within_frames:
            _isolate_frames(samples[first * hop :], hop, factor, window, block.reshape(-1, LANES))
        _transform(block, roots)
        _sum_bands(block, roots, rows, weights, reach, bands)
        _transpose(bands, energies[first : first + LANES])
    return energies


@kernel
def _emphasise(samples: Samples, start: int, factor: np.float32, out: Samples) -> None:
    """Fill `out` with x[n] − factor · x[n − 1] from `start` on, and with zeros past the end."""
    source = samples[start : start + len(out)]
    out[0] = source[0] - factor * samples[start - 1] if start else source[0]
    for n in range(len(source) - 1):
        out[n + 1] = source[n + 1] - factor * source[n]
    out[len(source) :] = 0


@kernel
def _transpose(source: Matrix, out: Matrix) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = source[column, row]


@kernel
def _apply_window(phases: Matrix, window: NDArray[np.float32], out: Matrix) -> None:
    """Row p of `phases` holds the samples p, p + hop, …, so all frames' sample n lie in a run."""
    hop = len(phases)
    for skipped in range(-(-len(window) // hop)):
        for phase in range(min(hop, len(window) - skipped * hop)):
            n = skipped * hop + phase
            weight = window[n]
            for lane in range(out.shape[1]):
                out[n, lane] = weight * phases[phase, skipped + lane]
    out[len(window) :] = 0


@kernel
def _isolate_frames(
    samples: Samples, hop: int, factor: np.float32, window: NDArray[np.float32], out: Matrix
) -> None:
    """Take from emphasised and windowed frames their means, and their link to the sample before."""
    offsets = np.zeros(LANES, np.float32)
    for lane in range(min(LANES, 1 + (len(samples) - len(window)) // hop)):
        frame, total = samples[lane * hop : lane * hop + len(window)], 0.0
        for n in range(len(frame)):
            total += frame[n]
        mean = np.float32(total / len(frame))
        offsets[lane] = mean - factor * mean
        out[0, lane] = window[0] * (frame[0] - factor * frame[0])
    for n in range(len(window)):
        weight = window[n]
        for lane in range(out.shape[1]):
            out[n, lane] -= weight * offsets[lane]


@kernel
def _get(block: Matrix, row: int, lane: int) -> Any:
    return complex(block[row, lane], block[row, LANES + lane])


@kernel
def _put(block: Matrix, row: int, lane: int, value: Any) -> None:
    block[row, lane], block[row, LANES + lane] = value.real, value.imag


@kernel
def _times_minus_i(value: Any) -> Any:
    return complex(value.imag, -value.real)


@kernel
def _transform(block: Matrix, roots: NDArray[np.complex64]) -> None:
    """The FFT down each lane, in place: radix 4, decimated in frequency, left bit-reversed."""
    span = len(block)
    while span >= 4:
        quarter, step = span // 4, len(roots) // span
        for start in range(0, len(block), span):
            for k in range(quarter):
                a = start + k
                b, c, d = a + quarter, a + 2 * quarter, a + 3 * quarter
                once, twice, thrice = roots[k * step], roots[2 * k * step], roots[3 * k * step]
                for lane in range(LANES):
                    xa, xb = _get(block, a, lane), _get(block, b, lane)
                    xc, xd = _get(block, c, lane), _get(block, d, lane)
                    even, odd = xa + xc, xb + xd
                    apart, turned = xa - xc, _times_minus_i(xb - xd)
                    _put(block, a, lane, even + odd)
                    _put(block, b, lane, (even - odd) * twice)
                    _put(block, c, lane, (apart + turned) * once)
                    _put(block, d, lane, (apart - turned) * thrice)
        span = quarter
    if span == 2:
        for a in range(0, len(block), 2):
            for n in range(block.shape[1]):
                upper, lower = block[a, n], block[a + 1, n]
                block[a, n], block[a + 1, n] = upper + lower, upper - lower


@kernel
def _sum_bands(
    block: Matrix,
    roots: NDArray[np.complex64],
    rows: NDArray[np.intp],
    weights: Matrix,
    reach: NDArray[np.intp],
    bands: Matrix,
) -> None:
    """Untangle each bin of the real signal from the complex one's, and add its power to bands."""
    power, last = np.empty(LANES, np.float32), len(rows) - 1
    bands[:] = 0
    for k in range(len(weights)):
        row, mirror, root = rows[k & last], rows[-k & last], _times_minus_i(roots[k])
        for lane in range(LANES):
            ahead, behind = _get(block, row, lane), _get(block, mirror, lane).conjugate()
            doubled = ahead + behind + root * (ahead - behind)
            power[lane] = doubled.real * doubled.real + doubled.imag * doubled.imag
        for band in range(reach[k, 0], reach[k, 1]):
            weight = np.float32(0.25) * weights[k, band]
            for lane in range(bands.shape[1]):
                bands[band, lane] += weight * power[lane]
