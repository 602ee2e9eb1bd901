import numpy as np
import pytest
from scipy import signal

from corrupt.audio.levels import a_weighting, active_level, headroom_gain, rms_level


def check_signal(name):
    """The signals whose levels were measured with the ITU-T G.191 reference library."""
    rate, seconds = {"D": (8000, 6), "E": (16000, 6), "F": (16000, 5)}.get(name, (16000, 4))
    n = np.arange(rate * seconds)

    def s(hz):
        return np.sin(2 * np.pi * hz * n / rate)

    x = {
        "A": lambda: 0.1 * s(1000),
        "B": lambda: 0.1 * s(1000) * (n % 16000 < 8000),
        "C": lambda: 0.1 * s(1000) * (n % 4000 < 2400),
        "D": lambda: 0.25 * s(440) * (n % 16000 < 4000),
        "E": lambda: s(500) * np.array([0.3, 0, 0.03, 0, 0.003, 0])[n // rate],
        "F": lambda: 0.2 * s(2) ** 2 * (s(200) + 0.5 * s(1400)) * (n >= 16000) * (n < 48000),
    }[name]()
    return (np.round(32768 * x) / 32768).astype(np.float32), rate


@pytest.mark.parametrize(
    ("name", "rms", "active"),
    [
        ("A", -23.011, -22.985),
        ("B", -26.021, -24.945),
        ("C", -25.229, -25.206),
        ("D", -21.072, -17.003),
        ("E", -21.206, -14.728),  # by exact interpolation; the library's bisection is 0.245 off
        ("F", -24.260, -20.675),
    ],
)
def test_p56_check_values(name, rms, active):
    samples, rate = check_signal(name)
    assert rms_level(samples) == pytest.approx(rms, abs=0.001)
    assert active_level(samples, rate) == pytest.approx(active, abs=0.02)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
def test_p56_matches_the_sample_by_sample_method(utterances, p56, rate):
    for gain, utterance in zip(np.geomspace(0.02, 1, 12), utterances, strict=True):
        samples = (gain * signal.resample_poly(utterance, rate, 16000)).astype(np.float32)
        assert active_level(samples, rate) == pytest.approx(p56(samples, rate), abs=0.01)


def test_silence_has_no_level():
    assert active_level(np.zeros(8000, np.float32), 8000) == -np.inf


def test_a_weighting_meets_iec_61672():
    gains = 20 * np.log10(a_weighting(np.array([31.62, 100.0, 1000.0, 3981.0, 10000.0])))
    assert gains == pytest.approx([-39.4, -19.1, 0.0, 1.0, -2.5], abs=0.06)


def test_only_an_overflowing_clip_loses_gain():
    assert headroom_gain(np.array([-1, 32767 / 32768], np.float32)) == 1
    assert headroom_gain(np.array([-2, 1], np.float32)) == pytest.approx(0.5, abs=1e-4)
