import numpy as np
import pystoi
import pytest
from scipy import linalg, signal

from corrupt.audio.filters import resample
from corrupt.core.errors import CorruptError
from corrupt.evaluation.quality import DEFAULT_METRICS, check_metrics, measure_quality, summarise

RATE = 16000

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def white(n_samples, seed, level=0.1):
    return np.random.default_rng(seed).normal(0, level, n_samples).astype(np.float32)


@pytest.mark.parametrize("snr_db", [-5, 10, 30])
@pytest.mark.parametrize(("gain", "delay"), [(1, 0), (-0.001, 200), (3, -77)])
def test_ratios_give_the_snr_whatever_the_gain_and_delay(snr_db, gain, delay):
    dry = white(80000, 0)
    noisy = gain * np.roll(dry + white(80000, 1) * 10 ** (-snr_db / 20), delay)
    scores = measure_quality(noisy, dry, RATE, ["snr", "segmental_snr", "si_sdr", "sdr"])
    assert list(scores.values()) == pytest.approx([snr_db] * 4, abs=0.25)


def test_segmental_snr_limits_each_frame():
    dry = white(96000, 0) * np.repeat(np.float32([1, 1e-4]), 48000)
    scores = measure_quality(dry + white(96000, 1, 1e-4), dry, RATE, ["segmental_snr"])
    assert scores["segmental_snr"] == pytest.approx((35 - 10) / 2)


def test_sdr_is_the_least_squares_fit_of_512_taps():
    dry = signal.lfilter([1], [1, -0.6], white(6000, 0)).astype(np.float32)
    heard = (signal.lfilter(np.r_[1, white(300, 2, 0.03)], 1, dry) + white(6000, 1, 0.02)).astype(
        "f4"
    )
    shifts = linalg.convolution_matrix(dry.astype(float), 512)
    padded = np.pad(heard.astype(float), (32, 511 - 32))
    target = shifts @ linalg.solve(shifts.T @ shifts, shifts.T @ padded)
    expected = 10 * np.log10(np.sum(target**2) / np.sum((padded - target) ** 2))
    scores = measure_quality(heard, dry, RATE, ["sdr", "si_sdr"])
    assert scores["sdr"] == pytest.approx(expected, abs=1e-3)
    assert scores["si_sdr"] < scores["sdr"] - 5


@pytest.mark.parametrize(("rate", "within"), [(10000, 1e-5), (16000, 1e-3), (8000, 5e-3)])
def test_stoi_and_estoi_match_pystoi(rate, within, utterances):
    for number, speech in enumerate(utterances[:3]):
        dry = resample(speech, RATE, rate)
        noisy = dry + white(len(dry), number, dry.std() / 3**number)
        scores = measure_quality(noisy, dry, rate, ["stoi", "estoi"])
        expected = [pystoi.stoi(dry, noisy, rate, extended) for extended in (False, True)]
        assert list(scores.values()) == pytest.approx(expected, abs=within)


def test_pesq_matches_its_library_and_explains_a_null(speech):
    pesq = pytest.importorskip("pesq")
    noisy = speech + white(len(speech), 0, 0.003)
    score = measure_quality(noisy, speech, RATE, ["pesq"])["pesq"]
    assert score == pytest.approx(pesq.pesq(RATE, speech, noisy, "wb"), abs=0.01)
    assert "shorter" in measure_quality(noisy[:2000], speech[:2000], RATE, ["pesq"])["pesq"]


def test_a_perfect_copy_has_finite_scores(speech):
    assert list(measure_quality(speech, speech, RATE).values()) == pytest.approx(
        [100, 35, 100, 100, 1, 1], abs=1e-5
    )


@pytest.mark.parametrize("n_samples", [1, 320, 4000])
def test_a_short_clip_gets_reasons_and_no_placeholder(n_samples):
    dry = white(n_samples, 0)
    scores = measure_quality(dry + white(n_samples, 1, 0.01), dry, RATE)
    assert scores["stoi"] == scores["estoi"] == "under 0.4 s of speech"
    assert all(isinstance(score, str) or np.isfinite(score) for score in scores.values())


def test_silence_gets_a_reason():
    noise, silence = white(RATE, 0), np.zeros(RATE, np.float32)
    assert set(measure_quality(silence, noise, RATE).values()) == {"the clip is silent"}
    assert set(measure_quality(noise, silence, RATE).values()) == {"the source is silent"}


def test_nulls_are_counted_beside_the_mean():
    clips = [{"stoi": score, "sdr": "silent"} for score in (0.5, "short", 1.0)]
    assert summarise(clips) == {
        **{"stoi": 0.75, "stoi_scored": 2, "stoi_null": 1, "stoi_reasons": "short (1)"},
        **{"sdr": None, "sdr_scored": 0, "sdr_null": 3, "sdr_reasons": "silent (3)"},
    }


def test_metrics_are_checked_before_any_work(monkeypatch):
    with pytest.raises(CorruptError, match="did you mean 'si_sdr'"):
        check_metrics(["sisdr"])
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    check_metrics(DEFAULT_METRICS)
    with pytest.raises(CorruptError, match=r"pip install '.\[pesq\]'"):
        check_metrics(["pesq"])
