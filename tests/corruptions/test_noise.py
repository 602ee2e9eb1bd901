import json

import numpy as np
import pytest
import soundfile
from scipy import signal, stats

from corrupt import Chain, CorruptError
from corrupt.cli import apply
from corrupt.corruptions import excerpts


def db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


def added(clip, source):
    return clip.samples / 10 ** (clip.record["gain_db"] / 20) - source


def write(path, samples, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, "FLOAT")
    return path


def hiss(seconds, seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, round(16000 * seconds))


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
@pytest.mark.parametrize("peak", [0.99, 0.01])
def test_snr_holds_in_the_written_file(tmp_path, capsys, data, speech, p56, rate, peak):
    source = signal.resample_poly(speech, rate, 16000)
    soundfile.write(tmp_path / "in.wav", source * peak / np.abs(source).max(), rate)
    source, _ = soundfile.read(tmp_path / "in.wav")
    level = p56(source, rate)
    for noise in ("awgn", "restaurant", data / "noise/train_pass", data / "musan_layout/noise"):
        for snr in (-10, 5, 30):
            steps = [f"noise:{noise},snr={snr}"]
            apply.command(tmp_path / "in.wav", tmp_path / "out.flac", steps, snr, as_json=True)
            record = json.loads(capsys.readouterr().out)
            mix = soundfile.read(tmp_path / "out.flac")[0] / 10 ** (record["gain_db"] / 20)
            assert level - db(mix - source) == pytest.approx(snr, abs=0.1)
            assert record["snr_db"] == pytest.approx(snr, abs=0.01)


def test_level_rms_is_the_whole_clip_ratio(speech):
    clip = Chain("noise:pink,snr=7,level=rms")(speech, 16000)
    assert db(speech) - db(added(clip, speech)) == pytest.approx(7, abs=0.01)


@pytest.mark.parametrize(("weighting", "at_100_hz"), [("a", -19.14), ("g712", -19.358 + 0.17)])
def test_weighting_discounts_a_hum_by_the_standard_curve(tmp_path, weighting, at_100_hz):
    time = np.arange(64000) / 16000
    hum, tone = np.sin(2 * np.pi * 100 * time), 0.01 * np.sin(2 * np.pi * 1000 * time)
    step = f"noise:{write(tmp_path / 'hum.wav', hum)},snr=0,level=rms,weighting={weighting}"
    assert db(tone) - db(added(Chain([step])(tone, 16000), tone)) == pytest.approx(
        at_100_hz, abs=0.2
    )


def test_a_second_noise_is_set_against_the_speech_alone(speech, p56):
    clip = Chain("noise:awgn,snr=0 noise:awgn,snr=0")(speech, 16000)
    assert p56(speech, 16000) - db(added(clip, speech)) == pytest.approx(-3.01, abs=0.1)
    assert clip.record["snr_db"] == pytest.approx(-3.01, abs=0.1)


def test_a_sound_level_stays_while_the_speech_drops(speech, p56):
    near, far = (Chain(f"distance:{m} noise:awgn,spl=55")(speech, 16000) for m in (0.1, 1))
    assert p56(speech, 16000) - db(added(near, speech)) == pytest.approx(82.35 - 55, abs=0.1)
    assert near.record["snr_db"] - far.record["snr_db"] == pytest.approx(20, abs=0.3)


@pytest.mark.parametrize(("kind", "slope"), [("awgn", 0), ("pink", -3.01), ("brown", -6.02)])
def test_colours_fall_by_their_decibels_an_octave(speech, kind, slope):
    source = np.tile(speech, 4)
    noise = added(Chain(f"noise:{kind},snr=0")(source, 16000), source)
    hz, density = signal.welch(noise, 16000, nperseg=2048)
    band = (hz > 100) & (hz < 7000)
    fit = stats.linregress(np.log2(hz[band]), 10 * np.log10(density[band]))
    assert fit.slope == pytest.approx(slope, abs=0.1)


@pytest.mark.parametrize("kind", ["awgn", "bus_interior", "babble"])
def test_every_snr_has_the_same_excerpt(speech, kind):
    loud, soft = (
        added(Chain(f"noise:{kind},snr={n}")(speech, 16000, "u"), speech) for n in (0, 20)
    )
    np.testing.assert_allclose(loud, 10 * soft, atol=1e-5)


def test_a_short_noise_covers_the_clip_without_a_click(tmp_path, speech):
    hum = np.sin(2 * np.pi * 101 * np.arange(11625) / 44100)  # ends far from where it starts
    path = write(tmp_path / "hum.wav", hum, 44100)
    noise = added(Chain([f"noise:{path},snr=10"])(speech, 16000), speech)
    assert np.abs(np.diff(noise)).max() < 1.5 * 2 * np.pi * 101 / 16000 * np.abs(noise).max()
    assert np.ptp([db(part) for part in np.array_split(noise, len(noise) // 8000)]) < 1.5


@pytest.mark.parametrize("seconds", [30, 150])
def test_an_excerpt_never_falls_in_a_silence(tmp_path, speech, seconds):
    sparse = np.zeros(16000 * seconds)
    sparse[160_000:176_000] = hiss(1)
    chain = Chain([f"noise:{write(tmp_path / 'sparse.wav', sparse)},snr=5,level=rms"])
    for key in range(12):
        noise = added(chain(speech, 16000, key), speech)
        assert db(speech) - db(noise) == pytest.approx(5, abs=0.01)
        assert abs(noise.mean()) < 0.1 * noise.std()


def test_a_long_file_is_read_by_excerpt(tmp_path, monkeypatch, speech):
    lengths, read = [], excerpts.read
    monkeypatch.setattr(excerpts, "read", lambda *a: lengths.append(len(read(*a)[0])) or read(*a))
    Chain([f"noise:{write(tmp_path / 'long.wav', hiss(200))},snr=5"])(speech, 16000)
    assert 0 < sum(lengths) < len(speech) + 20000


@pytest.mark.parametrize("value", [0.0, 0.25])
def test_a_noise_with_no_sound_in_it_is_refused_by_name(tmp_path, speech, value):
    path = write(tmp_path / "flat.wav", np.full(16000, value))
    with pytest.raises(CorruptError, match=r"flat\.wav: the noise is silent"):
        Chain([f"noise:{path},snr=5"])(speech, 16000)


def test_draws_are_even_over_kinds_then_files(tmp_path):
    for name in ("a/1", "b/1", "b/2", "b/3"):
        write(tmp_path / f"{name}.wav", hiss(0.1))
    chain = Chain([f"noise:{tmp_path},snr=5"])
    files = [chain.draw(str(key), 0)[0][1]["drawn"]["file"] for key in range(3000)]
    assert stats.chisquare(np.unique(files, return_counts=True)[1], [1500, 500, 500, 500])[1] > 0.01


@pytest.mark.parametrize("kind", ["one", "several", "awgn", "street_traffic"])
def test_training_and_testing_never_share_noise(tmp_path, speech, kind):
    for seed, name in enumerate(("one/1", "several/1", "several/2", "several/3")):
        write(tmp_path / f"{name}.wav", hiss(2.5, seed))
    chain = Chain(f"noise:{kind},snr=0", {name: tmp_path / name for name in ("one", "several")})
    source = speech[:16000]
    train, test = (
        np.diff([added(chain(source, 16000, key, part=part), source) for key in range(6)])
        for part in ("train", "test")
    )
    likeness = max(
        signal.correlate(a, b).max() / np.sqrt((a @ a) * (b @ b)) for a in train for b in test
    )
    assert likeness < 0.15


def test_babble_of_a_manifest_is_of_its_background(voices):
    background = {line.split(",")[0] for line in voices.open() if ",background," in line}
    chain = Chain([f"noise:babble,snr=0,corpus={voices},talkers=20"])
    talkers = {talker["file"] for talker in chain.draw("u", 0)[0][1]["drawn"]["talkers"]}
    assert len(talkers) > 4 and talkers <= background
