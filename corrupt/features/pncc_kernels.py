"""The recursions of PNCC on frames × bands, with the constants of Chanwoo Kim's code."""

import numpy as np

from corrupt.core.jit import kernel
from corrupt.features.framing import Matrix

_NEIGHBOURS = 2
_START, _RISE, _FALL = np.float32(0.9), np.float32(1 - 0.999), np.float32(1 - 0.5)
_PEAK_DECAY, _MASKED = np.float32(0.85), np.float32(0.2)
_EXCITED = np.float32(2)
_MEAN_MEMORY, _SCALE = 0.999, 1e10


@kernel
def speech_shares(power: Matrix) -> Matrix:
    """The share of each medium-time power that is left by noise suppression and masking."""
    medium = _medium_time(power)
    noise = _lower_envelope(medium)
    rest = np.maximum(medium.ravel() - noise.ravel(), np.float32(0)).reshape(power.shape)
    shares = _lower_envelope(rest)
    peaks = rest[0].copy()
    for frame in range(len(power)):
        for band in range(len(peaks)):
            now, floor, total = rest[frame, band], shares[frame, band], medium[frame, band]
            decayed = _PEAK_DECAY * peaks[band]
            peaks[band] = max(decayed, now)
            heard = max(now if now > decayed else _MASKED * decayed, floor)
            kept = heard if total >= _EXCITED * noise[frame, band] else floor
            shares[frame, band] = kept / total
    return shares


@kernel
def normalise_power(power: Matrix) -> None:
    """Divide by the running mean of the total power, in place.

    The mean starts at the clip's own, not at a corpus constant, so that gain has no effect.
    """
    totals = np.empty(len(power))
    for frame in range(len(power)):
        total = np.float32(0)
        for band in range(power.shape[1]):
            total += power[frame, band]
        totals[frame] = total
    mean = totals.mean()
    for frame in range(len(power)):
        mean = _MEAN_MEMORY * mean + (1 - _MEAN_MEMORY) * totals[frame]
        gain = _SCALE / max(mean, 1e-100)
        for band in range(power.shape[1]):
            power[frame, band] *= gain


@kernel
def _medium_time(power: Matrix) -> Matrix:
    """The mean over five frames, or over as many as there are at the ends."""
    medium = np.zeros_like(power)
    for frame in range(len(power)):
        first, end = max(frame - _NEIGHBOURS, 0), min(frame + _NEIGHBOURS + 1, len(power))
        weight = np.float32(1 / (end - first))
        for near in range(first, end):
            for band in range(power.shape[1]):
                medium[frame, band] += weight * power[near, band]
    return medium


@kernel
def _lower_envelope(values: Matrix) -> Matrix:
    """The asymmetric filter, which rises slowly and falls fast."""
    envelope, state = np.empty_like(values), _START * values[0]
    for frame in range(len(values)):
        for band in range(len(state)):
            gap = values[frame, band] - state[band]
            state[band] += (_RISE if gap > 0 else _FALL) * gap
            envelope[frame, band] = state[band]
    return envelope
