import csv

import numpy as np
import pytest
import soundfile
from scipy import signal

from corrupt import Chain, CorruptError
from corrupt.corruptions.responses import measured_response


@pytest.fixture
def saved(tmp_path):
    def save(taps, rate=16000):
        soundfile.write(path := tmp_path / "response.wav", taps, rate, "FLOAT")
        return path

    return save


def test_the_output_is_the_convolution_at_the_level_of_the_speech(speech, data, p56):
    path = data / "rirs/openair_st_margarets_church.wav"
    taps = soundfile.read(path)[0]
    expected = signal.fftconvolve(speech, taps)[np.abs(taps).argmax() :][: len(speech)]
    clip = Chain([f"rir:{path}"])(speech, 16000)
    assert np.corrcoef(clip.samples, expected)[0, 1] > 0.9999
    level = p56(clip.samples, 16000) - clip.record["gain_db"]
    assert level == pytest.approx(p56(speech, 16000), abs=0.2)


@pytest.mark.parametrize("file_rate", [8000, 16000, 44100])
@pytest.mark.parametrize("rate", [8000, 16000, 48000])
@pytest.mark.parametrize("arrival", [0, 301])
def test_a_delayed_pulse_changes_neither_time_nor_gain(saved, file_rate, rate, arrival):
    fir = measured_response(saved(0.5 * signal.unit_impulse(arrival + 1, arrival), file_rate), rate)
    tone = np.sin(2 * np.pi * 100 * np.arange(rate) / rate).astype(np.float32)
    assert fir(tone)[1000:-1000] == pytest.approx(0.5 * tone[1000:-1000], abs=0.025)


def test_time_zero_is_the_direct_sound_when_a_reflection_is_stronger(saved):
    taps = np.zeros(2000)
    taps[[100, 260]] = -0.3, 0.9
    assert measured_response(saved(taps), 16000).delay == 100


@pytest.mark.parametrize("floor_db", [-200, -50])
def test_rt60_and_drr_of_a_known_decay_are_recorded(saved, speech, floor_db):
    rng, seconds = np.random.default_rng(0), np.arange(32000) / 16000
    taps = 0.02 * rng.standard_normal(32000) * 10 ** (-3 * seconds / 0.5)
    taps[:50] = 0
    taps[5] = 1
    expected_drr = -10 * np.log10(np.sum(taps[50:] ** 2))
    taps += 0.02 * 10 ** (floor_db / 20) * rng.standard_normal(32000)
    measured = Chain([f"rir:{saved(taps)}"])(speech, 16000).record["steps"][0]["measured"]
    assert measured["rt60"] == pytest.approx(0.5, rel=0.05)
    assert measured["drr_db"] == pytest.approx(expected_drr, abs=0.1)


def test_a_folder_of_real_rooms_is_drawn_from_and_measured(speech, data):
    rows = csv.DictReader((data / "rirs/rt60.csv").read_text().splitlines())
    t20 = {row["file"]: float(row["estimated_t20_s"]) for row in rows}
    chain = Chain([f"rir:{data / 'rirs'}"])
    entries = [chain(speech[:16000], 16000, key=key).record["steps"][0] for key in range(60)]
    rt60 = {entry["drawn"]["file"]: entry["measured"]["rt60"] for entry in entries}
    assert rt60 == pytest.approx(t20, rel=0.1)


def test_a_response_without_a_decay_has_no_rt60(saved, speech):
    clip = Chain([f"rir:{saved([0, 0, 0.5, 0])}"])(speech, 16000)
    assert clip.record["steps"][0]["measured"] == {"rt60": None, "drr_db": None}
    assert np.abs(clip.samples - speech).max() < 1e-5


def test_silence_stays_silence(saved):
    assert not Chain([f"rir:{saved([1, 0.5])}"])(np.zeros(800), 16000).samples.any()


def test_unusable_responses_are_named(saved, speech, tmp_path):
    with pytest.raises(CorruptError, match="no audio files"):
        Chain([f"rir:{tmp_path}"])
    with pytest.raises(CorruptError, match=r"response\.wav.*all zeros"):
        Chain([f"rir:{saved(np.zeros(100))}"])(speech, 16000)
