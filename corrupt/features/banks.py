"""Filter banks, as weights on the bins of a power spectrum: bins × bands."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Weights: TypeAlias = NDArray[np.float64]
Bank: TypeAlias = Callable[[NDArray[np.float64], int, float], Weights]
"""Takes the bins' frequencies (0 to half the rate), the number of bands and the lowest in Hz."""

# Slaney's mel scale is linear up to 15 mel at 1 kHz, then takes 27 mel for a factor of 6.4.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000, 15, np.log(6.4) / 27
# Glasberg and Moore's equivalent rectangular bandwidth is 24.7 + f / 9.26449.
_MIN_ERB_HZ, _EAR_Q = 24.7, 9.26449


def mel_bank(hz: NDArray[np.float64], n_bands: int, low_hz: float) -> Weights:
    """Triangles of equal area on the mel scale of Slaney's Auditory Toolbox."""
    ends = np.array([low_hz, hz[-1]]) / _KNEE_HZ
    low, high = _KNEE_MEL * ends.clip(max=1) + np.log(ends.clip(1)) / _LOG_STEP
    mels = np.linspace(low, high, n_bands + 2)
    above = np.exp(_LOG_STEP * (mels - _KNEE_MEL))
    corners = _KNEE_HZ * np.where(mels < _KNEE_MEL, mels / _KNEE_MEL, above)
    return np.asarray(_triangles(hz, corners) * 2 / (corners[2:] - corners[:-2]))


def kaldi_bank(hz: NDArray[np.float64], n_bands: int, low_hz: float) -> Weights:
    """Triangles of equal height, with sides that are straight on HTK's mel scale."""
    mels = np.log1p(hz / 700)
    return _triangles(mels, np.linspace(np.log1p(low_hz / 700), mels[-1], n_bands + 2))


def gammatone_bank(hz: NDArray[np.float64], n_bands: int, low_hz: float) -> Weights:
    """Slaney's fourth-order gammatone filters, equally spaced in ERBs, as in Kim's PNCC.

    Each has unit energy, and is cut off under 0.5% of its peak gain.
    """
    offset, rate = _EAR_Q * _MIN_ERB_HZ, 2 * hz[-1]
    centres = np.geomspace(low_hz + offset, hz[-1] + offset, n_bands, endpoint=False) - offset
    radius = np.exp(-2 * np.pi * 1.019 * (_MIN_ERB_HZ + centres / _EAR_Q) / rate)
    cos, sin = np.cos(2 * np.pi * centres / rate), np.sin(2 * np.pi * centres / rate)
    delay = radius * np.exp(-2j * np.pi * hz[:, None] / rate)
    gain = np.abs(1 - 2 * cos * delay + delay**2) ** -4
    for spread in (1 + 2**0.5, -1 - 2**0.5, 2**0.5 - 1, 1 - 2**0.5):
        gain *= np.abs(1 - (cos + spread * sin) * delay)
    power = gain**2 / (hz[1] * np.sum(gain**2, axis=0))
    return np.where(gain < 0.005 * gain.max(axis=0), 0, power)


def _triangles(at: NDArray[np.float64], corners: NDArray[np.float64]) -> Weights:
    """Overlapping triangles of height 1, each on three corners in a row."""
    rising = (at[:, None] - corners[:-2]) / np.diff(corners)[:-1]
    falling = (corners[2:] - at[:, None]) / np.diff(corners)[1:]
    return np.asarray(np.minimum(rising, falling).clip(0))
