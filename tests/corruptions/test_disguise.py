import numpy as np
import pytest
from scipy import signal

from corrupt import Chain


def f0(samples):
    librosa = pytest.importorskip("librosa")
    return librosa.yin(samples, fmin=50, fmax=500, sr=16000, frame_length=1024, hop_length=320)


def envelope_lag_ms(heard, clean):
    first, second = (np.sqrt(np.convolve(x**2, np.hanning(400))) for x in (heard, clean))
    return (signal.correlate(first, second).argmax() - len(second) + 1) / 16


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
@pytest.mark.parametrize("semitones", [-24, -4, 0.5, 4, 12, 24])
@pytest.mark.parametrize("hz", [70, 440])
def test_a_tone_moves_and_stays_pure(hz, semitones, rate):
    tone = np.sin(2 * np.pi * hz * np.arange(2 * rate) / rate) / 2
    heard = Chain(f"pitch:{semitones}")(tone, rate).samples
    assert len(heard) == len(tone)
    at, power = signal.periodogram(heard[rate // 2 :][:rate], rate, "hann", scaling="density")
    near = np.abs(at - hz * 2 ** (semitones / 12)) < 3 + hz * 2 ** (semitones / 12) * 0.003
    assert power[near].sum() == pytest.approx(0.125, rel=0.03)
    assert power[~near].sum() < 0.125 / 100


@pytest.mark.parametrize("semitones", [-4, 4])
def test_voices_move_by_the_asked_interval(utterances, semitones):
    for clean in utterances:
        ratios = f0(Chain(f"pitch:{semitones}")(clean, 16000).samples) / f0(clean)
        assert 12 * np.log2(np.median(ratios)) == pytest.approx(semitones, abs=0.15)


@pytest.mark.parametrize("step", ["pitch:4", "pitch:-4", "pitch:12", "evc"])
def test_disguises_keep_time_and_level(utterances, step):
    lags_ms, changes_db = [], []
    for clean in utterances:
        clip = Chain(step)(clean, 16000)
        lags_ms.append(envelope_lag_ms(clip.samples, clean))
        changes_db.append(20 * np.log10(clip.samples.std() / clean.std()) - clip.record["gain_db"])
    assert np.median(np.abs(lags_ms)) < 0.5
    assert np.abs(lags_ms).max() < 2
    assert np.abs(changes_db).max() < 1.5


@pytest.mark.parametrize("hz", [100, 160])
def test_evc_is_monotone_and_still_says_the_words(utterances, hz):
    pystoi = pytest.importorskip("pystoi")
    for clean in utterances[:3]:
        heard = Chain(f"evc:{hz}")(clean, 16000).samples
        assert np.percentile(f0(heard), [10, 90]) == pytest.approx(hz, rel=0.02)
        assert pystoi.stoi(clean, heard, 16000) > 0.75


@pytest.mark.parametrize("rate", [8000, 44100])
def test_evc_keeps_a_tones_power_in_its_band(rate):
    heard = Chain("evc")(np.sin(2 * np.pi * 2030 * np.arange(rate) / rate) / 8, rate).samples
    hz, power = signal.periodogram(heard, rate)
    assert power[(abs(hz - 2030) < 450) & (hz % 100 == 0)].sum() == pytest.approx(1 / 128, rel=0.03)
