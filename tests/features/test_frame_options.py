import pickle

import numpy as np
import pytest
from scipy import signal, stats

import corrupt
from corrupt.audio.filters import resample
from corrupt.core.errors import IncompatibleError
from corrupt.core.notation import Spec
from corrupt.features.feature import SharedClip

NAMES = ["mfcc", "pncc", "gtcc", "logmel", "fbank", "lpc", "dwpd", "dct", "pitch", "tdop"]
RAW = "vad=false,normalise=none"


def extract(spec, samples, rate=16000):
    return corrupt.feature(spec).extract(corrupt.Clip(samples.astype(np.float32), rate))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rate", [8000, 11025, 44100, 48000])
def test_features_are_finite_around_digital_silence(speech, name, rate):
    x = np.pad(resample(speech[8000:32000], 16000, rate), rate // 2)
    before = x.copy()
    found = extract(name if name == "tdop" else f"{name}:vad=false,deltas=2", x, rate)
    for values in (found.vector, *([] if name == "tdop" else [found.frames])):
        assert values.dtype == np.float32 and values.flags.c_contiguous
        assert np.isfinite(values).all() and values.std() > 0
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("name", NAMES)
def test_odd_clips_give_finite_features_or_a_clip_error(name):
    rng = np.random.default_rng(0)
    click, tone = np.eye(1, 4000, 2000)[0], np.sin(np.arange(4000) / 10)
    for x in (click, tone, rng.normal(size=400), np.sign(tone), (-1.0) ** np.arange(4000)):
        for gain in (1e-30, 1e-9, 1, 1e9, 1e30):
            try:
                found = extract(name, gain * x)
            except corrupt.ClipError:
                assert gain != 1 or name in ("pitch", "tdop")
            else:
                assert np.isfinite(found.vector).all()
                assert found.frames is None or np.isfinite(found.frames).all()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("x", [np.zeros(8000), np.full(8000, 0.3), np.arange(8) / 10])
def test_silent_and_short_clips_are_clip_errors(name, x):
    with pytest.raises(corrupt.ClipError, match=r"silent|short"):
        extract(name, x)


def test_voice_detection_keeps_frames_near_the_loudest():
    tone = np.sin(2 * np.pi * 400 * np.arange(8000) / 16000)
    x = 0.2 + np.concatenate([tone * 10 ** (-db / 20) for db in (6, 37, 35, 60)])
    every = extract(f"mfcc:frame_ms=10,bands=20,{RAW}", x).frames
    kept = extract("mfcc:frame_ms=10,bands=20,normalise=none", x).frames
    np.testing.assert_array_equal(kept, every[np.r_[0:50, 100:150]])
    assert len(extract("mfcc:frame_ms=10,bands=20,vad_db=40", x).frames) == 150


def test_deltas_are_least_squares_slopes(speech):
    static, first, second = np.hsplit(extract(f"mfcc:deltas=2,{RAW}", speech).frames, 3)
    for values, slopes in ((static, first), (first, second)):
        expected = signal.savgol_filter(values, 5, 1, deriv=1, axis=0, mode="nearest")
        np.testing.assert_allclose(slopes, expected, 0, 1e-3)


def test_frames_are_normalised_after_they_are_pooled(speech):
    raw, found = extract("mfcc:normalise=none", speech).frames, extract("mfcc", speech)
    np.testing.assert_allclose(found.frames, stats.zscore(raw.astype(float)), 0, 1e-4)
    np.testing.assert_allclose(found.vector, np.r_[raw.mean(0), raw.std(0)], 0, 1e-3)
    np.testing.assert_array_equal(extract("mfcc:pool=mean", speech).vector, found.vector[:20])


@pytest.mark.parametrize("n_samples", [16000, 80000])
def test_warping_ranks_within_three_seconds(n_samples):
    x = np.random.default_rng(1).normal(size=n_samples)
    x[:4000] = 0
    raw = extract(f"logmel:4,{RAW}", x).frames
    warped = extract("logmel:4,vad=false,normalise=warp", x).frames
    width = min(301, len(raw))
    for frame in range(0, len(raw), 7):
        start = np.clip(frame - 150, 0, len(raw) - width)
        ranks = stats.rankdata(raw[start : start + width], axis=0)[frame - start]
        np.testing.assert_allclose(warped[frame], stats.norm.ppf((ranks - 0.5) / width), 0, 1e-5)


def test_the_face_mask_papers_vector(speech):
    names = ["tdop", "gtcc:14,pool=mean", "mfcc:14,pool=mean"]
    fused = pickle.loads(pickle.dumps(corrupt.feature("+".join(names))))
    assert str(fused) == "+".join(names) and list(map(str, fused.parts())) == names
    assert not fused.framewise and fused(speech, 16000).shape == (50,)
    expected = np.concatenate([extract(name, speech).vector for name in names])
    np.testing.assert_array_equal(fused(speech, 16000), expected)


def test_fused_frames_line_up_under_the_strictest_voice_detection(speech):
    fused = corrupt.feature(Spec.parse("mfcc:14,vad_db=20+pncc:5+pitch"))
    parts = [
        extract(f"{name},vad=true,vad_db=20", speech) for name in ("mfcc:14", "pncc:5", "pitch:0.2")
    ]
    assert fused.framewise
    np.testing.assert_array_equal(fused(speech, 16000), np.hstack([part.frames for part in parts]))


def test_features_on_different_grids_fuse_as_one_vector(speech):
    fused = corrupt.feature("mfcc+mfcc:hop_ms=8")
    assert not fused.framewise and fused(speech, 16000).shape == (80,)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mfc+pitch", "did you mean 'mfcc'"),
        ("mfcc+pich", "did you mean 'pitch'"),
        ("mfcc:60", "raise bands"),
        ("mfcc:deltas=3", "deltas"),
        ("pitch:low_hz=500", "under high_hz"),
        ("dwpd:wavelet=db44", "did you mean 'db4'"),
    ],
)
def test_mistakes_are_refused_at_once(spec, message):
    with pytest.raises(corrupt.CorruptError, match=message):
        corrupt.feature(spec)


@pytest.mark.parametrize("name", ["logmel", "fbank", "dct"])
def test_bands_without_a_bin_are_refused(speech, name):
    with pytest.raises(IncompatibleError, match="lower bands"):
        extract(f"{name}:200,frame_ms=8", speech)


def test_features_that_share_a_clip_give_what_they_give_alone():
    time = np.arange(16000) / 16000
    tone = np.sin(2 * np.pi * 140 * time) * time**3
    samples = (tone + np.random.default_rng(0).normal(0, 0.001, 16000)).astype(np.float32)
    shared = SharedClip(samples, 16000)
    specs = ["mfcc", "mfcc:normalise=warp,deltas=1", "mfcc:vad=false", "mfcc:bands=30", "gtcc"]
    for spec in [*specs, "pitch", "mfcc:hop_ms=8", "tdop+gtcc+mfcc", "mfcc"]:
        feature = corrupt.feature(spec)
        together, alone = feature.extract(shared), feature.extract(corrupt.Clip(samples, 16000))
        np.testing.assert_array_equal(together.frames, alone.frames)
        np.testing.assert_array_equal(together.vector, alone.vector)
    assert len(shared.measured) == 5  # three kinds of mfcc, gtcc and pitch
