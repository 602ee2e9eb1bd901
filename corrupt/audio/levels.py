"""Signal levels in dBov, where 0 is a mean square of 1."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.clip import Samples, fit_length
from corrupt.audio.filters import Fir, design

SILENCE_DB = -math.inf
FULL_SCALE = 32767 / 32768

_TIME_CONSTANT_S, _HANGOVER_S, _MARGIN_DB = 0.03, 0.2, 15.9
_ENVELOPE_RATE = 2000
_STEPS_AT_ONCE = 1 << 18  # so that a long clip is not copied whole
_DB_PER_OCTAVE = 20 * math.log10(2)


def amplitude(gain_db: float) -> float:
    return float(10 ** (gain_db / 20))


def decibels(power: float) -> float:
    return 10 * math.log10(power) if power > 0 else SILENCE_DB


def peak(samples: Samples) -> float:
    return float(max(samples.max(), -samples.min()))


def headroom_gain(samples: Samples) -> float:
    """The gain, at most 1, that keeps a clip within full scale. NaN or 0 if it is not finite."""
    high, low = float(samples.max()), float(samples.min())
    return 1.0 if high <= FULL_SCALE and low >= -1 else FULL_SCALE / max(high, -low)


def rms_level(samples: Samples) -> float:
    # Short rows keep float32 sums exact enough, and keep the threads of BLAS out of it.
    whole = len(samples) // 1024 * 1024
    rows, rest = samples[:whole].reshape(-1, 1024), samples[whole:]
    energy = np.vecdot(rows, rows).sum(dtype=np.float64) + rest @ rest
    return decibels(float(energy) / len(samples))


def active_level(samples: Samples, rate: int) -> float:
    """The active speech level of ITU-T P.56, method B, or SILENCE_DB if there is none.

    The envelope is followed in steps of 0.5 ms, the crossing is interpolated exactly, and the
    ladder of thresholds goes on past the 16-bit range at both ends.
    """
    level = rms_level(samples)
    if level == SILENCE_DB:
        return SILENCE_DB
    step = max(1, rate // _ENVELOPE_RATE)
    size = step * _STEPS_AT_ONCE
    parts = (samples[at : at + size] for at in range(0, len(samples), size))
    rectified = np.concatenate([_mean_magnitudes(part, step) for part in parts])
    held = _running_maximum(_smoother(rate / step)(rectified), round(_HANGOVER_S * rate / step) + 1)

    # Thresholds are powers of two. None below this one can come within the margin.
    octave = math.floor((level - _MARGIN_DB) / _DB_PER_OCTAVE) - 1
    below = None
    while share := np.count_nonzero(held >= 2.0**octave) / len(held):
        active = level - decibels(share)
        excess = active - octave * _DB_PER_OCTAVE - _MARGIN_DB
        if excess <= 0 and below:
            return below[0] + (active - below[0]) * below[1] / (below[1] - excess)
        below = active, excess
        octave += 1
    return SILENCE_DB


def _mean_magnitudes(samples: Samples, step: int) -> Samples:
    blocks = np.abs(fit_length(samples, -(-len(samples) // step) * step)).reshape(-1, step)
    return blocks @ np.full(step, 1 / step, np.float32)


@cache
def _smoother(rate: float) -> Fir:
    """Two one-pole low-pass filters in a row."""
    pole = math.exp(-1 / (rate * _TIME_CONSTANT_S))
    n = np.arange(round(16 * _TIME_CONSTANT_S * rate))
    return Fir(((1 - pole) ** 2 * (n + 1) * pole**n).astype(np.float32))


def _running_maximum(values: Samples, width: int) -> Samples:
    """The largest of each value and the `width` − 1 before it, by doubling."""
    values, covered = np.concatenate([np.zeros(width - 1, np.float32), values]), 1
    while covered < width:
        shift = min(covered, width - covered)
        values = np.maximum(values[shift:], values[:-shift])
        covered += shift
    return values


def a_weighting(hz: NDArray[np.float64]) -> NDArray[np.float64]:
    """The A curve of IEC 61672, as linear gain."""
    square = hz**2
    poles = (square + 20.598997**2) * (square + 12194.217**2)
    poles *= np.sqrt((square + 107.65265**2) * (square + 737.86223**2))
    return np.asarray(amplitude(2.0) * 12194.217**2 * square**2 / poles)


@cache
def a_filter(rate: int) -> Fir:
    return design(a_weighting, rate, seconds=0.128)
