from fractions import Fraction
from statistics import pvariance

import librosa
import numpy as np
import pytest
import pywt
from scipy import linalg, signal

import corrupt

RAW = "vad=false,normalise=none"


def voice(hz, rate):
    """Eight harmonics on a track of frequencies, one for each sample."""
    phase = 2 * np.pi * np.cumsum(hz) / rate
    return 0.1 * sum(np.sin(n * phase) / n for n in range(1, 9))


def test_tdop_matches_a_plain_loop(speech):
    x = np.concatenate([speech[:600], speech[16000:17400]])
    exact = [Fraction(float(value)) for value in x]
    upper, lower = [], []
    for n in range(4, len(x) - 4):
        variance = pvariance(exact[n - 4 : n + 5])
        gaps = [value - exact[n] for value in exact[n - 4 : n] + exact[n + 1 : n + 5]]
        ternary = [0 if gap**2 <= variance else 1 if gap > 0 else -1 for gap in gaps]
        upper.append(int("".join("1" if t == 1 else "0" for t in ternary), 2))
        lower.append(int("".join("1" if t == -1 else "0" for t in ternary), 2))
    kept = [
        code
        for codes in (upper, lower)
        for n in range(0, len(codes) - 3, 4)
        for code in codes[n : n + 4]
        if code > np.std(codes[n : n + 4])
    ]
    expected = np.histogram(kept, 22, (0, 256))[0] / len(kept)
    np.testing.assert_allclose(corrupt.feature("tdop")(x, 16000), expected, 1e-6)


def test_tdop_measures_neither_duration_nor_level(speech):
    tdop = corrupt.feature("tdop")
    np.testing.assert_allclose(tdop(np.tile(speech, 3) / 8, 16000), tdop(speech, 16000), 0, 1e-3)


def test_lpc_solves_the_normal_equations(speech):
    ours = corrupt.feature(f"lpc:12,{RAW}")(speech, 16000)
    emphasised = signal.lfilter([1, -0.97], 1, speech)
    for index in range(0, len(ours), 20):
        frame = emphasised[160 * index :][:400] * signal.get_window("hamming", 400)
        lags = np.correlate(frame, frame, "full")[399:412]
        np.testing.assert_allclose(
            ours[index], -linalg.solve_toeplitz(lags[:-1], lags[1:]), 0, 2e-3
        )


def test_dwpd_matches_pywavelets():
    x = np.random.default_rng(0).normal(size=400)
    low, high = pywt.dwt(x * signal.get_window("hamming", 400), "db4", "periodization")
    packets = pywt.WaveletPacket(high, "db4", "periodization").get_level(3, "freq")
    # Decimation mirrors the upper half, so its packets run from high to low.
    bands = pywt.wavedec(low, "db4", "periodization", 3) + [node.data for node in packets[::-1]]
    expected = [10 * np.log10(band @ band) for band in bands]
    ours = corrupt.feature(f"dwpd:4,preemphasis=0,{RAW}")(x, 16000)
    np.testing.assert_allclose(ours, [expected], 0, 1e-3)


@pytest.mark.parametrize(
    ("name", "hz", "band"),
    [("dct", 375, 1), ("dct", 7100, 28), ("dwpd", 100, 0), ("dwpd", 1500, 3), ("dwpd", 7870, 20)],
)
def test_a_tone_lands_in_its_band(name, hz, band):
    tone = np.sin(2 * np.pi * hz * np.arange(4000) / 16000)
    assert corrupt.feature(f"{name}:{RAW}")(tone, 16000).mean(0).argmax() == band


def test_dct_keeps_each_frames_energy():
    x = np.random.default_rng(1).normal(size=400)
    levels = corrupt.feature(f"dct:preemphasis=0,{RAW}")(x, 16000)
    energy = np.sum((x * signal.get_window("hamming", 400)) ** 2)
    assert np.sum(10 ** (levels / 10)) == pytest.approx(energy, 1e-4)


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_pitch_follows_a_glide(rate):
    hz = np.geomspace(70, 380, 3 * rate)
    pitch = corrupt.feature("pitch")
    track, grid = pitch(voice(hz, rate), rate)[:, 0], pitch.grid(rate)
    expected = hz[grid.length // 2 :: grid.hop][: len(track)]
    np.testing.assert_allclose(track[3:-3], expected[3:-3], 0.01)


def test_unvoiced_frames_are_bridged_and_not_pooled():
    hiss = np.random.default_rng(2).normal(0, 0.05, 16000)
    x = np.r_[voice(np.full(16000, 100), 16000), hiss, voice(np.full(16000, 200), 16000), hiss]
    found = corrupt.feature("pitch").extract(corrupt.Clip(x.astype(np.float32), 16000))
    np.testing.assert_allclose(found.vector, [150, 50], atol=1)
    np.testing.assert_allclose(found.frames[[50, 149, 250, 390], 0], [100, 150, 200, 200], atol=2)
    with pytest.raises(corrupt.ClipError, match="no voiced speech"):
        corrupt.feature("pitch")(hiss, 16000)


def test_pitch_agrees_with_librosa_on_speech(utterances):
    for x in utterances[:4]:
        ours = corrupt.feature("pitch").measure(x, 16000)[:, 0]
        theirs = librosa.yin(x[200:], fmin=60, fmax=400, sr=16000, frame_length=640, hop_length=160)
        voiced = np.flatnonzero(ours)
        assert len(voiced) > 0.15 * len(ours)
        assert np.mean(np.abs(ours[voiced] / theirs[voiced] - 1) < 0.05) > 0.9
