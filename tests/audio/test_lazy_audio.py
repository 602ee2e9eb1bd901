"""Audio that is worked on in stretches comes out as that which is held whole, in less memory."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import corrupt
from corrupt.audio import lazy
from corrupt.audio.reading import read
from corrupt.audio.writing import to_pcm
from corrupt.cli import app, apply, enhance
from corrupt.datasets.batch import Batch
from corrupt.datasets.signatures import samples_fingerprint
from corrupt.enhancers import stft

RATE = 16000


@pytest.fixture
def make_long(monkeypatch):
    def make(part=8192):
        monkeypatch.setattr(lazy, "LONG_CLIP_SAMPLES", 2 * part)
        monkeypatch.setattr(lazy, "_PART", part)
        monkeypatch.setattr(stft, "_FRAMES_AT_ONCE", 70)

    return make


def _bursts(n_samples):
    samples = np.random.default_rng(0).standard_normal(n_samples, np.float32) / 20
    samples[np.arange(n_samples) // 8000 % 2 == 1] /= 100
    return samples


@pytest.mark.parametrize("span", [np.s_[:], np.s_[5:9], np.s_[7:7], np.s_[9:60_000], np.s_[-3:]])
def test_a_lazy_signal_slices_like_an_array(make_long, span):
    make_long()
    frames = np.arange(100_002).reshape(-1, 2)
    signal = lazy.computed(len(frames), lambda start, stop: frames[start:stop])
    assert isinstance(signal, lazy.Lazy)
    np.testing.assert_array_equal(signal[span], frames[span], strict=True)


@pytest.mark.parametrize(
    "steps",
    [
        "mask:n95 distance:1 microphone:phone noise:awgn,snr=5,weighting=a gain:40",
        "room:random,rt60=0.2,noise=awgn noise:HUM,spl=50 handset:g712,rate=8000",
        "noise:babble,corpus=FOLDER,talkers=2,snr=0 handset:irs,rate=22050",
        "noise:HUM,snr=3 crop:2,position=0.5 clipping:0.1 handset:none,rate=11025",
    ],
)
def test_a_chain_in_stretches_gives_the_same_clip(make_long, tmp_path, steps):
    soundfile.write(tmp_path / "hum.wav", _bursts(7001)[::-1], RATE)
    chain = corrupt.Chain(steps, {"HUM": tmp_path / "hum.wav", "FOLDER": tmp_path})
    samples = _bursts(50_001)
    held = chain(samples, RATE)
    make_long()
    stretched = chain(samples, RATE)
    np.testing.assert_array_equal(samples, _bursts(50_001))
    np.testing.assert_allclose(stretched.samples, held.samples, atol=3e-6)
    for name in ("gain_db", "snr_db", "bits"):
        assert stretched.record[name] == pytest.approx(held.record[name], abs=1e-3)


@pytest.mark.parametrize("name", ["wiener", "logmmse", "spectral_subtraction"])
def test_an_enhancer_carries_its_estimates_from_part_to_part(make_long, name):
    samples, enhancer = _bursts(50_001), corrupt.enhancer(name)
    held = enhancer(samples, RATE)
    make_long()
    np.testing.assert_allclose(enhancer(samples, RATE), held, atol=1e-6)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_a_long_file_is_read_and_rounded_in_stretches(make_long, tmp_path, suffix):
    path = tmp_path / f"stereo.{suffix}"
    pcm = to_pcm(_bursts(50_001)[:, None] * np.float32([0.5, 1]), 16)
    soundfile.write(path, pcm, RATE)
    fingerprint = samples_fingerprint(read(path)[0])
    make_long()
    np.testing.assert_array_equal(to_pcm(read(path)[0], 16), pcm[:, 1])
    np.testing.assert_array_equal(to_pcm(read(path, 0.5, 3, 0)[0], 16), pcm[8000:48000, 0])
    assert samples_fingerprint(read(path)[0]) == pytest.approx(fingerprint, abs=1e-6)


def _save_lossy(path, frames):
    if path.suffix != ".m4a":
        soundfile.write(path, frames, RATE)
        return
    av = pytest.importorskip("av")
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(frames.T.copy(), "fltp", "stereo")
        frame.rate = RATE
        container.mux([*stream.encode(frame), *stream.encode()])


@pytest.mark.parametrize("suffix", ["mp3", "ogg", "m4a"])
@pytest.mark.parametrize("stretch", [(), (1.3, 24)])
def test_a_long_lossy_file_gives_the_same_samples_and_is_held_once(
    make_long, tmp_path, suffix, stretch
):
    _save_lossy(path := tmp_path / f"in.{suffix}", _bursts(400_000)[:, None] * np.float32([0.5, 1]))
    held = read(path, *stretch)[0]
    make_long()
    tracemalloc.start()
    spared = read(path, *stretch)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(spared, held)
    assert peak < 1.5 * held.nbytes


@pytest.mark.parametrize("suffix", ["mp3", "m4a"])
def test_a_full_temporary_folder_is_named_and_the_file_is_not_blamed(
    make_long, monkeypatch, tmp_path, suffix
):
    _save_lossy(path := tmp_path / f"in.{suffix}", _bursts(50_000)[:, None] * np.float32([0.5, 1]))
    make_long()
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(Path("/dev/full").open, "r+b"))
    with pytest.raises(OSError, match="No space") as raised:
        read(path)
    assert raised.value.filename == tempfile.gettempdir()


@pytest.mark.parametrize(
    "series", ["band_pass wiener:mix=0.3 peak_norm", "peak_norm none python:numpy.flipud logmmse"]
)
def test_a_series_on_a_long_clip_is_its_members_in_turn(make_long, series):
    make_long()
    expected = samples = _bursts(50_001)
    for member in series.split():
        expected = corrupt.enhancer(member)(expected, RATE)
    np.testing.assert_array_equal(corrupt.enhancer(series)(samples, RATE), expected)


def test_each_channel_of_a_long_file_and_its_targets_come_out_the_same(make_long, tmp_path):
    soundfile.write(tmp_path / "in.wav", _bursts(50_001)[:, None] * np.float32([0.5, 1, 2]), RATE)
    options = ["clipping:0.1", "gain:-3", "--channel=each", "--targets=dry", "--jobs=1"]
    for folder in ("held", "spared"):
        arguments = ["apply", str(tmp_path / "in.wav"), str(tmp_path / folder), *options]
        assert CliRunner().invoke(app, arguments).exit_code == 0
        make_long()
    for name in ("in.wav", "targets/dry/in.wav"):
        assert (tmp_path / "held" / name).read_bytes() == (tmp_path / "spared" / name).read_bytes()


@pytest.mark.parametrize("channel", [None, "each"])
@pytest.mark.parametrize("name", ["chain", "wiener", "peak_norm", "band_pass wiener peak_norm"])
def test_a_long_file_is_held_little_more_than_twice(make_long, tmp_path, name, channel):
    samples, subtype = _bursts(3_000_000), "PCM_16" if channel else "PCM_24"
    soundfile.write(tmp_path / "in.wav", np.column_stack([samples, samples]), RATE, subtype)
    soundfile.write(tmp_path / "hum.wav", samples[:7001], RATE)
    soundfile.write(tmp_path / "echo.wav", samples[:7001] * 0.999 ** np.arange(7001), RATE)
    steps = "mask:n95 rir:echo room:random,rt60=0.2 noise:hum,snr=5 handset:g712"
    chain = corrupt.Chain(steps, {name: tmp_path / f"{name}.wav" for name in ("hum", "echo")})

    def work(clip):
        if name == "chain":
            return chain.on_clip(clip, seed=0)
        return corrupt.Clip(corrupt.enhancer(name).run(clip), RATE)

    make_long(part=65536)
    work(corrupt.Clip(samples[:RATE], RATE))  # imports and compiles
    tracemalloc.start()
    try:
        Batch(work, channel).file(tmp_path / "in.wav", tmp_path / "out.wav")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2.8 * samples.nbytes


def test_long_coloured_noise_repeats_without_a_seam(monkeypatch):
    monkeypatch.setattr("corrupt.audio.lazy.LONG_CLIP_SAMPLES", RATE)
    samples = _bursts(50_001)
    added = corrupt.Chain("noise:brown,snr=10")(samples, RATE).samples - samples
    np.testing.assert_allclose(added[RATE:], added[:-RATE], atol=1e-6)
    steps = np.abs(np.diff(added))
    assert steps[RATE - 1] < 4 * steps.mean() < added.std()


@pytest.mark.parametrize("name", ["wpe:taps=4", "nlms:order=8", "klms:order=4", "wiener:mix=0.5"])
def test_an_enhancer_holds_a_long_clip_little_more_than_once(monkeypatch, name):
    time = np.arange(8000 * 60)
    samples = (0.1 * np.sin(time / 3) + np.random.default_rng(0).normal(0, 0.01, len(time))).astype(
        "f4"
    )
    enhancer = corrupt.enhancer(name)
    usual = enhancer(samples, 8000)
    monkeypatch.setattr(lazy, "LONG_CLIP_SAMPLES", 0)
    monkeypatch.setattr(lazy, "_PART", 8000)
    monkeypatch.setattr(stft, "_FRAMES_AT_ONCE", 20)
    monkeypatch.setattr("corrupt.enhancers.wpe._BLOCK", 2**12)
    monkeypatch.setattr("corrupt.enhancers.enhancer._OVERLAP_S", 0.25)
    tracemalloc.start()
    spared = enhancer(samples, 8000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.8 * samples.nbytes
    assert np.corrcoef(spared, usual)[0, 1] > 0.9


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["apply", "enhance", "evaluate"])
def test_a_full_temporary_folder_stops_the_run_and_is_named(table, tmp_path, monkeypatch, command):
    for row, path in table["path"].items():
        soundfile.write(copy := tmp_path / f"{row}.ogg", *soundfile.read(path))
        table.loc[row, "path"] = str(copy)
    table.to_csv(listed := tmp_path / "clips.csv", index=False)
    monkeypatch.setattr(lazy, "LONG_CLIP_SAMPLES", 1000)
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(Path("/dev/full").open, "r+b"))
    run = {
        "apply": lambda: apply.command(listed, tmp_path / "out", ["clean"], jobs=1),
        "enhance": lambda: enhance.command(listed, tmp_path / "out", ["peak_norm"], jobs=1),
        "evaluate": lambda: corrupt.evaluate(listed, "clean", jobs=1),
    }
    with pytest.raises(OSError, match=f"No space left on device: '{tempfile.gettempdir()}'"):
        run[command]()
