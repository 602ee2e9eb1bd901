"""What can be read from an impulse response. A value that cannot be read is not finite."""

import math

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.clip import to_samples
from corrupt.audio.filters import Fir
from corrupt.audio.levels import decibels

_DIRECT_S = 0.0025  # either side of the arrival, as in the ACE challenge
_FIT_FROM_DB, _FIT_TO_DB = -5.0, -35.0
_DIRECT_HIDES_DECAY_DB = 20.0
_BLOCK_S = 0.02


def drr_db(fir: Fir, rate: int) -> float:
    """The direct-to-reverberant ratio."""
    direct, reverberant = _energies(fir, rate)
    return decibels(direct.sum()) - decibels(reverberant.sum())


def rt60(fir: Fir, rate: int) -> float:
    """T30 of ISO 3382: a line through Schroeder's decay curve from −5 to −35 dB, taken to −60.

    A direct sound that would take up half of that range is left out of the curve.
    """
    direct, reverberant = _energies(fir, rate)
    hidden = decibels(direct.sum()) - decibels(reverberant.sum()) > _DIRECT_HIDES_DECAY_DB
    energy = reverberant if hidden else np.concatenate([direct, reverberant])
    left = np.cumsum(energy[::-1])  # from the end, so that it rises
    low, high = np.searchsorted(
        left, energy.sum() * 10 ** np.divide([_FIT_TO_DB, _FIT_FROM_DB], 10)
    )
    if high - low < 2 or left[low] == left[high - 1]:
        return math.nan
    seconds = (np.arange(high - low) - (high - low - 1) / 2) / rate
    return float(60 * (seconds @ seconds) / (seconds @ (10 * np.log10(left[low:high]))))


def above_noise(fir: Fir, rate: int) -> Fir:
    """A measured response until it comes within 3 dB of its last tenth, taken to be noise."""
    block = to_samples(_BLOCK_S, rate)
    decay = np.trim_zeros(fir.taps[fir.delay :], "b")
    power = np.square(decay[: len(decay) // block * block], dtype=float).reshape(-1, block).mean(1)
    if len(power) < 10:
        return fir
    drowned = power <= 2 * power[-(len(power) // 10) :].mean()
    # Not before the reflections have begun: a gap may follow the direct sound.
    start = 1 + int(power[1:].argmax())
    n_blocks = start + 1 + int(np.append(drowned[start + 1 :], True).argmax())
    return Fir(fir.taps[: fir.delay + n_blocks * block], fir.delay)


def _energies(fir: Fir, rate: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Of each tap of the direct sound, and of each one after it."""
    energy, width = np.square(fir.taps, dtype=np.float64), to_samples(_DIRECT_S, rate)
    end = fir.delay + width + 1
    return energy[max(fir.delay - width, 0) : end], energy[end:]
