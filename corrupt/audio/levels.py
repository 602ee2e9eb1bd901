"""Signal levels in dBov, where 0 is a mean square of 1."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.clip import Samples, fit_length
from corrupt.audio.filters import Fir, design
from corrupt.audio.lazy import Signal, parts

SILENCE_DB = -math.inf
FULL_SCALE = 32767 / 32768

_TIME_CONSTANT_S, _HANGOVER_S, _MARGIN_DB = 0.03, 0.2, 15.9
_ENVELOPE_RATE = 2000
_STEPS_AT_ONCE = 1 << 16  # so that a long clip is not copied whole
_ROW = 1024
_DB_PER_OCTAVE = 20 * math.log10(2)


def amplitude(gain_db: float) -> float:
    return float(10 ** (gain_db / 20))


def decibels(power: float) -> float:
    return 10 * math.log10(power) if power > 0 else SILENCE_DB


def peak(signal: Signal) -> float:
    return float(np.max([max(part.max(), -part.min()) for part in parts(signal)]))


def headroom_gain(samples: Samples) -> float:
    """The gain, at most 1, that keeps a clip within full scale. NaN or 0 if it is not finite."""
    high, low = float(samples.max()), float(samples.min())
    return 1.0 if high <= FULL_SCALE and low >= -1 else FULL_SCALE / max(high, -low)


def rms_level(signal: Signal) -> float:
    return decibels(sum(map(_energy, parts(signal))) / len(signal))


def _energy(samples: Samples) -> float:
    # Short rows keep float32 sums exact enough, and keep the threads of BLAS out of it.
    in_rows = len(samples) // _ROW * _ROW
    rows, rest = samples[:in_rows].reshape(-1, _ROW), samples[in_rows:]
    return float(np.vecdot(rows, rows).sum(dtype=np.float64) + rest @ rest)


def active_level(samples: Signal, rate: int) -> float:
    """The active speech level of ITU-T P.56, method B, or SILENCE_DB if there is none.

    The envelope is followed in steps of 0.5 ms, the crossing is interpolated exactly, and the
    ladder of thresholds goes on past the 16-bit range at both ends.
    """
    step = max(1, rate // _ENVELOPE_RATE)
    energy, magnitudes = 0.0, []
    for part in parts(samples, math.lcm(step * _STEPS_AT_ONCE, _ROW)):
        energy += _energy(part)
        magnitudes.append(_mean_magnitudes(part, step))
    if (level := decibels(energy / len(samples))) == SILENCE_DB:
        return SILENCE_DB
    rectified = np.concatenate(magnitudes)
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
