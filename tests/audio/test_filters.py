import numpy as np
import pytest
from scipy import signal

from corrupt.audio.filters import Fir, convolve, curve, design, resample


def test_convolution_matches_scipy_at_any_lengths():
    rng = np.random.default_rng(0)
    for _ in range(100):
        a, b = (rng.standard_normal(int(10 ** rng.uniform(0, 4.7)), np.float32) for _ in "ab")
        expected = signal.fftconvolve(a.astype(float), b.astype(float))
        np.testing.assert_allclose(convolve(a, b), expected, atol=1e-5 * np.abs(expected).max())


def test_a_designed_filter_has_its_gain_and_no_delay():
    fir = design(curve([1000, 3000], [0, -20]), 16000)
    tone = np.sin(2 * np.pi * 2000 * np.arange(4000) / 16000).astype(np.float32)
    np.testing.assert_allclose(fir(tone)[500:-500], tone[500:-500] * 10**-0.5, atol=1e-3)
    np.testing.assert_allclose(fir.then(fir)(tone)[999:-999], tone[999:-999] / 10, atol=1e-3)


@pytest.mark.parametrize("rate", [8000, 44100])
def test_resampling_keeps_time(rate):
    def tone(at):
        return np.sin(2 * np.pi * 440 * np.arange(at) / at).astype(np.float32)

    moved = resample(tone(16000), 16000, rate)
    np.testing.assert_allclose(moved[500:-500], tone(rate)[500:-500], atol=1e-3)


def test_a_filter_is_the_convolution_from_its_delay_on():
    rng = np.random.default_rng(1)
    for _ in range(100):
        a, taps = (rng.standard_normal(int(10 ** rng.uniform(0, top)), "f4") for top in (5.7, 4.5))
        delay = rng.integers(len(taps))
        full = signal.fftconvolve(a.astype(float), taps.astype(float))
        expected, tolerance = full[delay : delay + len(a)], 1e-5 * np.abs(full).max()
        np.testing.assert_allclose(Fir(taps, delay)(a), expected, atol=tolerance)
