"""From pulses at arbitrary times, with a gain in each octave, to samples.

A windowed sinc for each of a million images would be slow. As in a non-uniform FFT, each becomes
a four-point Kaiser pulse on a grid of twice the rate. One FFT then trades the pulse's spectrum for
the sinc's, and applies the octave bands.
"""

from functools import cache, lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from corrupt.audio.clip import Samples
from corrupt.corruptions.rooms.materials import LOWEST_BAND_HZ

LEAD = 40
"""Samples before time zero: half of the 81-tap sinc."""
OVERSAMPLING = 2
PULSE_CELLS = 4

_BETA = 9.0  # the least aliasing for this width and oversampling
_N_PHASES = 512
_BAND_RINGING_S = 0.06


def count_lanes(n_bands: int) -> int:
    """Bands padded to a multiple of four, which is how many the FFT takes at once."""
    return 1 if n_bands == 1 else -(-n_bands // 4) * 4


@cache
def pulse_table(n_lanes: int) -> NDArray[np.float32]:
    """For each fraction of a cell, the pulse on the cell before it and the next three."""
    fraction = (np.arange(_N_PHASES)[:, None] + 0.5) / _N_PHASES
    offset = (np.arange(PULSE_CELLS) - 1 - fraction) / (PULSE_CELLS / 2)
    pulses = np.i0(_BETA * np.sqrt(1 - offset**2)) / np.i0(_BETA)
    return np.repeat(pulses, n_lanes, axis=1).astype(np.float32)


def empty_grid(n_samples: int, n_lanes: int, rate: int) -> NDArray[np.float32]:
    """Cells × lanes, in one of a few lengths that are quick to transform and to keep filters of."""
    needed = OVERSAMPLING * (n_samples + round(_BAND_RINGING_S * rate))
    unit = 2 ** (needed.bit_length() - 4)
    n_cells = next(n * unit for n in (9, 10, 12, 15, 16) if n * unit >= needed)
    return np.zeros((n_cells, n_lanes), np.float32)


def to_response(grid: NDArray[np.float32], n_bands: int, rate: int) -> Samples:
    """The samples that the pulses on a grid stand for."""
    n_cells = len(grid)
    spectra = scipy.fft.rfft(grid.T)
    spectrum = np.zeros(n_cells // 2 + 1, np.complex64)
    for band, (bins, weights) in enumerate(_octaves(n_cells, n_bands, rate)):
        spectrum[bins] += spectra[band, bins] * weights
    spectrum *= _pulse_to_sinc(n_cells)
    # Keeping every other cell folds the spectrum about its middle.
    half = n_cells // 4 + 1
    folded = spectrum[:half] + spectrum[: -half - 1 : -1].conj()
    return np.asarray(scipy.fft.irfft(folded) / np.float32(OVERSAMPLING))


@lru_cache(maxsize=32)
def _pulse_to_sinc(n_cells: int) -> NDArray[np.complex64]:
    cells = np.arange(-OVERSAMPLING * LEAD - 1, OVERSAMPLING * LEAD)
    time, sinc = cells / OVERSAMPLING, np.zeros(n_cells)
    # pyroomacoustics centres its Hann window on the sample before an arrival: on average, half a
    # sample early.
    sinc[cells] = np.sinc(time) * np.cos(np.pi / 2 * (time + 0.5) / LEAD) ** 2
    root = np.sqrt(_BETA**2 - (np.pi * PULSE_CELLS * scipy.fft.rfftfreq(n_cells)) ** 2)
    pulse = PULSE_CELLS * np.sinh(root) / root / np.i0(_BETA)
    return np.asarray(scipy.fft.rfft(sinc) / pulse, np.complex64)


@lru_cache(maxsize=32)
def _octaves(n_cells: int, n_bands: int, rate: int) -> list[tuple[slice, NDArray[np.float32]]]:
    """The bins and weights of Antoni's zero-phase octave bands, which add up to one."""
    hz = scipy.fft.rfftfreq(n_cells, 1 / (OVERSAMPLING * rate))
    centres = LOWEST_BAND_HZ * 2.0 ** np.arange(1, n_bands)[:, None]
    crossing = (hz - centres / np.sqrt(2)) / (centres * (np.sqrt(2) - 1))
    above = np.sin(np.pi / 2 * np.clip(crossing + 0.5, 0, 1)) ** 2
    bands = -np.diff(above, axis=0, prepend=1, append=0).astype(np.float32)
    spans = [slice(used[0], used[-1] + 1) for used in map(np.flatnonzero, bands)]
    return [(bins, band[bins].copy()) for bins, band in zip(spans, bands, strict=True)]
