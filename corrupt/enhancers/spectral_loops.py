"""The frame-by-frame recursions of the spectral enhancers. Arrays are frames × bins."""

import numpy as np
from numpy.typing import NDArray

from corrupt.core.jit import kernel
from corrupt.enhancers.exponential import decay

_ONE = np.float32(1)
_TINY = np.float32(1e-18)

# Gerkmann and Hendriks's constants, for frames 16 ms apart.
_SPEECH_SNR = 10**1.5
_ODDS, _SLOPE = np.float32(1 + _SPEECH_SNR), np.float32(_SPEECH_SNR / (1 + _SPEECH_SNR))
_NOISE_STEP, _PRESENCE_STEP, _STUCK = np.float32(0.2), np.float32(0.1), np.float32(0.99)
_WARM_UP_FRAMES = 64

TABLE_STEPS_PER_UNIT = np.float32(32)


@kernel
def posterior_snr(
    spectra: NDArray[np.complex64],
    noise: NDArray[np.float32],
    presence: NDArray[np.float32],
    is_start: bool,
) -> NDArray[np.float32]:
    """Each bin's power over the noise's, which is tracked by the probability of speech.

    The method is that of Gerkmann and Hendriks (2012). The tracker first runs backwards over the
    opening second, so that it has found the noise even where speech starts at once.
    `noise` and `presence` start as zeros, and are left as the next frames need them.
    """
    n_frames, n_bins = spectra.shape
    snr = np.empty((n_frames, n_bins), np.float32)
    for t in range(n_frames):
        for k in range(n_bins):
            snr[t, k] = spectra[t, k].real ** 2 + spectra[t, k].imag ** 2 + _TINY
    warm_up = min(n_frames, _WARM_UP_FRAMES) if is_start else 0
    for t in range(warm_up):
        for k in range(n_bins):
            noise[k] += snr[t, k] / np.float32(warm_up)
    for t in range(warm_up - 1, 0, -1):
        _follow_noise(snr[t], noise, presence)
    for t in range(n_frames):
        _follow_noise(snr[t], noise, presence)
        for k in range(n_bins):
            snr[t, k] /= noise[k]
    return snr


@kernel
def _follow_noise(
    power: NDArray[np.float32], noise: NDArray[np.float32], presence: NDArray[np.float32]
) -> None:
    for k in range(len(power)):
        speech = _ONE / (_ONE + _ODDS * decay(_SLOPE * power[k] / noise[k]))
        presence[k] += _PRESENCE_STEP * (speech - presence[k])
        # Speech that never pauses is noise that has risen, so the estimate must keep moving.
        speech = min(speech, _STUCK if presence[k] > _STUCK else _ONE)
        noise[k] += _NOISE_STEP * (_ONE - speech) * (power[k] - noise[k])


@kernel
def decision_directed(
    snr: NDArray[np.float32],
    speech: NDArray[np.float32],
    smoothing: np.float32,
    floor: np.float32,
    lift: NDArray[np.float32],
) -> NDArray[np.float32]:
    """Gains from Ephraim and Malah's running estimate of the prior SNR, written over `snr`.

    With an empty `lift` they are Wiener's gains w. Otherwise they are w √(1 + lift(v) / v), where
    v is w times the posterior SNR, and `lift` is a table over v. `speech` is the SNR that the
    frame before was left with, and is kept up to date.
    """
    n_frames, n_bins = snr.shape
    gain = np.empty(n_bins, np.float32)
    for t in range(n_frames):
        for k in range(n_bins):
            prior = smoothing * speech[k] + (_ONE - smoothing) * max(snr[t, k] - _ONE, _TINY)
            gain[k] = prior / (_ONE + prior)
        if len(lift):
            for k in range(n_bins):
                v = gain[k] * snr[t, k] + _TINY
                entry = np.uint32(min(np.float32(len(lift) - 1), v * TABLE_STEPS_PER_UNIT))
                gain[k] *= np.sqrt(_ONE + lift[entry] / v)
        for k in range(n_bins):
            limited = min(max(gain[k], floor), _ONE)
            speech[k] = limited * limited * snr[t, k]
            snr[t, k] = limited
    return snr
