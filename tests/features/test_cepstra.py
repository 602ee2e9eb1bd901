import kaldi_native_fbank as knf
import librosa
import numpy as np
import pytest
from scipy import fft, signal

import corrupt
from corrupt.audio.filters import resample
from corrupt.features.banks import gammatone_bank

RAW = "vad=false,normalise=none"


def power_spectra(x, length, hop, size, preemphasis=0.97):
    emphasised = signal.lfilter([1, -preemphasis], 1, x.astype(float))
    frames = librosa.util.frame(emphasised, frame_length=length, hop_length=hop, axis=0)
    return np.abs(np.fft.rfft(frames * signal.get_window("hamming", length), size)) ** 2


def gammatones(rate, size, low_hz):
    return gammatone_bank(np.fft.rfftfreq(size, 1 / rate), 40, low_hz)


@pytest.mark.parametrize(
    ("rate", "frame_ms", "hop_ms", "size", "count", "bands"),
    [
        (16000, 25, 10, 512, 20, 40),
        (16000, 16, 8, 256, 16, 26),
        (8000, 16, 8, 128, 16, 26),
        (48000, 25, 10, 2048, 13, 64),
        (16000, 20, 33, 512, 13, 24),
    ],
)
def test_mfcc_matches_librosa(speech, rate, frame_ms, hop_ms, size, count, bands):
    x = resample(speech, 16000, rate)
    x = x + np.random.default_rng(0).normal(0, 1e-3, len(x)).astype(np.float32)
    length = rate * frame_ms // 1000
    # librosa centres a window in its FFT's length.
    emphasised = np.pad(librosa.effects.preemphasis(x, coef=0.96, zi=0), (size - length) // 2)
    mel = librosa.feature.melspectrogram(
        y=emphasised,
        sr=rate,
        n_fft=size,
        win_length=length,
        hop_length=rate * hop_ms // 1000,
        window="hamming",
        center=False,
        n_mels=bands,
    )
    levels = librosa.power_to_db(mel, amin=1e-20, top_db=None)
    options = f"bands={bands},frame_ms={frame_ms},hop_ms={hop_ms},preemphasis=0.96,{RAW}"
    expected = librosa.feature.mfcc(S=levels, n_mfcc=count).T
    np.testing.assert_allclose(
        corrupt.feature(f"mfcc:{count},{options}")(x, rate), expected, 0, 0.01
    )
    np.testing.assert_allclose(corrupt.feature(f"logmel:{options}")(x, rate), levels.T, 0, 0.01)


def test_gtcc_matches_numpy_at_any_length():
    rng = np.random.default_rng(1)
    at_block_edges = [400 + 160 * n for n in (0, 63, 64, 128)]
    for n_samples in [*at_block_edges, *rng.integers(400, 30000, 10)]:
        x = rng.normal(size=n_samples).astype(np.float32)
        levels = 10 * np.log10(power_spectra(x, 400, 160, 512) @ gammatones(16000, 512, 50))
        expected = fft.dct(levels, norm="ortho")[:, :14]
        np.testing.assert_allclose(corrupt.feature(f"gtcc:14,{RAW}")(x, 16000), expected, 0, 2e-3)


@pytest.mark.parametrize(("band", "centre_hz"), [(1, 232.87), (39, 7414.13)])
def test_gammatone_bank_matches_scipy(band, centre_hz):
    hz = np.fft.rfftfreq(1024, 1 / 16000)
    expected = np.abs(signal.freqz(*signal.gammatone(centre_hz, "iir", fs=16000), hz, fs=16000)[1])
    weights = gammatones(16000, 1024, 200)[:, band]
    np.testing.assert_allclose(
        np.sqrt(weights / weights.max()), expected / expected.max(), 0, 0.006
    )
    assert weights.sum() * hz[1] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("rate", "window", "scale"),
    [(16000, "povey", 1), (16000, "hamming", 32768), (8000, "povey", 32768)],
)
@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("offset", [0, 1 / 64])
def test_fbank_matches_kaldi(speech, rate, window, scale, offset):
    x = np.pad(resample(speech, 16000, rate), 2000) + np.float32(offset)
    options = knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.samp_freq = 0, rate
    options.frame_opts.window_type, options.mel_opts.num_bins = window, 80
    kaldi = knf.OnlineFbank(options)
    kaldi.accept_waveform(rate, (x * scale).tolist())
    kaldi.input_finished()
    expected = [kaldi.get_frame(n) for n in range(kaldi.num_frames_ready)]
    ours = corrupt.feature(f"fbank:window={window},scale={scale},{RAW}")(x, rate)
    np.testing.assert_allclose(ours, expected, 0, 2e-3)


def test_pncc_matches_its_equations(speech):
    def asymmetric(rows):
        state, out = 0.9 * rows[0], []
        for row in rows:
            memory = np.where(row > state, 0.999, 0.5)
            out.append(state := memory * state + (1 - memory) * row)
        return np.array(out)

    p = power_spectra(speech, 400, 160, 512) @ gammatones(16000, 512, 200)
    q = np.array([p[max(m - 2, 0) : m + 3].mean(0) for m in range(len(p))])
    noise = asymmetric(q)
    q0 = np.maximum(q - noise, 0)
    floor, peak, masked = asymmetric(q0), q0[0], []
    for row in q0:
        masked.append(np.where(row > 0.85 * peak, row, 0.2 * 0.85 * peak))
        peak = np.maximum(0.85 * peak, row)
    share = np.where(q >= 2 * noise, np.maximum(masked, floor), floor) / q
    t = p * np.array([share[:, max(n - 4, 0) : n + 5].mean(1) for n in range(40)]).T
    mean = signal.lfilter([0.001], [1, -0.999], t.sum(1), zi=[0.999 * t.sum(1).mean()])[0]
    expected = fft.dct((1e10 * t / mean[:, None]) ** (1 / 15), norm="ortho")[:, :20]
    ours = corrupt.feature("pncc:normalise=none")(speech, 16000)
    np.testing.assert_allclose(ours, expected, 0, 2e-3)


def test_pncc_moves_less_than_mfcc_in_noise(utterances):
    rng = np.random.default_rng(2)
    for x in utterances:
        noisy = x + rng.normal(0, x.std() / 10**0.5, len(x))
        pncc, mfcc = (
            np.mean((feature(noisy, 16000) - feature(x, 16000)) ** 2)
            for feature in map(corrupt.feature, ["pncc:13", "mfcc:13,vad=false"])
        )
        assert pncc < mfcc


def test_gain_moves_only_c0_of_mfcc_and_nothing_of_pncc(speech):
    mfcc, pncc = corrupt.feature("mfcc:normalise=none"), corrupt.feature("pncc:normalise=none")
    shift = mfcc(speech / 1024, 16000) - mfcc(speech, 16000)
    np.testing.assert_allclose(shift[:, 0], -20 * np.log10(1024) * 40**0.5, 1e-5)
    np.testing.assert_allclose(shift[:, 1:], 0, atol=1e-3)
    np.testing.assert_allclose(pncc(speech / 1024, 16000), pncc(speech, 16000), 0, 1e-4)
