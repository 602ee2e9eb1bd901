"""Filters, disguises and edits, on one clip in memory.

Our side is a whole call of a chain, with its input checks, its record and its final gain.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from evaluation.benchmark.case import RATE, Case, Inputs, Side

Work = Callable[[], Any]

N95_HZ = (0, 800, 1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300, 8000)
N95_DB = (0, -0.3, -0.4, -0.6, -1.5, -4.4, -6.4, -9.2, -8.8, -6.7, -4.9, -5.7)
G712_SECTIONS = (
    (0.69529625, 0.69529625 * 1.9714084, 0.69529625, 1, 1.5681495, 0.69044531),
    (1, -1.9930131, 1, 1, -1.797044, 0.8301293),
)


def chain(steps: str) -> Side:
    def set_up(inputs: Inputs) -> Work:
        import corrupt

        # A new key each time, so that no generated noise is reused.
        speech, corruption, keys = inputs.speech(), corrupt.Chain(steps), itertools.count()
        return lambda: corruption(speech, RATE, next(keys)).samples

    return set_up


def audiomentations(name: str, **parameters: Any) -> Side:
    def set_up(inputs: Inputs) -> Work:
        import audiomentations

        speech, transform = inputs.speech(), getattr(audiomentations, name)(p=1, **parameters)
        return lambda: transform(speech, RATE)

    return set_up


def librosa_pitch(inputs: Inputs) -> Work:
    import librosa

    speech = inputs.speech()
    return lambda: librosa.effects.pitch_shift(speech, sr=RATE, n_steps=4)


def scipy_mask(inputs: Inputs) -> Work:
    from scipy import signal

    speech, gains = inputs.speech(), 10 ** (np.array(N95_DB) / 20)
    taps = signal.firwin2(513, N95_HZ, gains, fs=RATE).astype(np.float32)
    return lambda: signal.oaconvolve(speech, taps, "same")


def scipy_handset(inputs: Inputs) -> Work:
    from scipy import signal

    speech, sections = inputs.speech(), np.array(G712_SECTIONS, np.float32)
    low_pass = signal.firwin(41, 0.5, window=("kaiser", 5.0)).astype(np.float32)
    return lambda: signal.sosfilt(sections, signal.resample_poly(speech, 1, 2, window=low_pass))


def scipy_band(inputs: Inputs) -> Work:
    from scipy import signal

    # Forwards and backwards, order 8 has the slopes of order 16 and no delay.
    sections = signal.butter(8, (290, 3500), "bandpass", output="sos", fs=RATE).astype(np.float32)
    speech = inputs.speech()
    return lambda: signal.sosfiltfilt(sections, speech)


def scipy_microphone(inputs: Inputs) -> Work:
    from scipy import signal

    sections = signal.butter(1, 100, "highpass", output="sos", fs=RATE).astype(np.float32)
    speech, generator = inputs.speech(), np.random.default_rng(0)

    def work() -> Any:
        noise = generator.standard_normal(len(speech), np.float32) * speech.std() * 10 ** (-48 / 20)
        return signal.sosfiltfilt(sections, speech + noise)

    return work


def same_waveform(ours: Any, peers: Any) -> bool:
    return len(ours) == len(peers) and bool(np.corrcoef(ours, peers)[0, 1] > 0.98)


def same_spectrogram(ours: Any, peers: Any) -> bool:
    def magnitudes(samples: Any) -> Any:
        frames = np.lib.stride_tricks.sliding_window_view(samples, 2048)[::256]
        return np.abs(np.fft.rfft(frames * np.hanning(2048))).ravel()

    return len(ours) == len(peers) and np.corrcoef(magnitudes(ours), magnitudes(peers))[0, 1] > 0.8


def against_scipy(name: str, steps: str, peer: Side) -> Case:
    return Case(name, chain(steps), peer, "scipy", agree=same_waveform)


def against_audiomentations(name: str, steps: str, transform: str, **parameters: Any) -> Case:
    peer = audiomentations(transform, **parameters)
    return Case(name, chain(steps), peer, "audiomentations", agree=same_waveform)


CASES = [
    Case("Pitch shift", chain("pitch:4"), librosa_pitch, "librosa", 3, same_spectrogram),
    against_scipy("Mask", "mask:n95", scipy_mask),
    against_scipy("Microphone with self-noise", "microphone:wired", scipy_microphone),
    # The recursive filter shifts the phase, which ours leaves alone.
    Case(
        "Handset, 16 to 8 kHz",
        chain("handset:g712_iir4,rate=8000"),
        scipy_handset,
        "scipy",
        agree=same_spectrogram,
    ),
    against_scipy("Band limit", "band_limit:3400,low=300", scipy_band),
    against_audiomentations(
        "Distance",
        "distance:30",
        "AirAbsorption",
        min_distance=30,
        max_distance=30,
        min_temperature=20,
        max_temperature=20,
        min_humidity=50,
        max_humidity=50,
    ),
    against_audiomentations(
        "Clipping",
        "clipping:0.1",
        "ClippingDistortion",
        min_percentile_threshold=10,
        max_percentile_threshold=10,
    ),
    against_audiomentations("Gain", "gain:-6", "Gain", min_gain_db=-6, max_gain_db=-6),
]
