"""Thresholds from the background speakers, and a user's quality metric, in a whole evaluation."""

import sys

import numpy as np
import pytest
import scipy

import corrupt
from corrupt import CorruptError
from corrupt.classifiers.cosine import Cosine
from corrupt.cli import evaluate
from corrupt.evaluation.users_metric import UsersMetric
from corrupt.metrics.intervals import mean_interval

NOISY = "noise:awgn,snr=5,level=rms"
SET = ["fixed_threshold", "calibration_scale", "calibration_offset", "dcf_threshold"]


def spectrum(samples, rate):
    return np.log(scipy.signal.welch(samples, nperseg=64)[1])


def run(corpus, conditions="clean", **options):
    defaults = {"features": spectrum, "jobs": 1, "quality_clips": 0, "false_alarm": 0.25}
    return corrupt.evaluate(corpus, conditions, **defaults | options)


def test_the_threshold_comes_from_the_background_and_holds_for_every_condition(table):
    results = run(table, ["clean", NOISY], classifiers=["cosine", "lda"])
    rows = results.table.query("classifier == 'cosine'")
    assert len(rows[SET].dropna().drop_duplicates()) == 1
    assert results.table.query("classifier == 'lda'")[SET].isna().all(axis=None)
    for row in rows.itertuples():
        trials = results.scores(row.condition).query("classifier == 'cosine'")
        accepted = trials["score"] >= row.fixed_threshold
        assert row.fixed_fpr == pytest.approx(accepted[~trials["target"]].mean())
        assert row.fixed_fnr == pytest.approx(1 - accepted[trials["target"]].mean())
    drift = results.thresholds.query("classifier == 'cosine'")["drift"]
    assert list(drift) == list(rows["threshold_at_fpr"] - rows["fixed_threshold"])

    others = run(table[table["speaker"] != "voice01"], classifiers="cosine").table
    assert others[SET].iloc[0].equals(rows[SET].iloc[0])
    alone = run(table[table["split"] != "background"], classifiers="cosine").table
    assert alone[SET].isna().all(axis=None) and alone["fnr_at_fpr"].notna().all()


def test_a_classifier_that_favours_its_speakers_is_calibrated_on_strangers(table, monkeypatch):
    met, fit, enrol = [], Cosine.fit, Cosine.enrol

    def noting_fit(self, background):
        met.append(("fit", {example.speaker for example in background}))
        return fit(self, background)

    def noting_enrol(self, enrolment):
        met.append(("enrol", {example.speaker for example in enrolment}))
        return enrol(self, enrolment)

    monkeypatch.setattr(Cosine, "fit", noting_fit)
    monkeypatch.setattr(Cosine, "enrol", noting_enrol)
    moved = table["speaker"].isin(["voice01", "voice02"])
    corpus = table.assign(split=table["split"].mask(moved, "background"))
    assert run(corpus, classifiers="cosine:cohort=3").table[SET].notna().all(axis=None)
    background = set(corpus["speaker"][corpus["split"] == "background"])
    folds = [n for n, (call, who) in enumerate(met) if call == "enrol" and who <= background]
    assert len(folds) == 3
    assert all(met[n - 1] == ("fit", background - met[n][1]) for n in folds)


def test_the_command_prints_the_thresholds(voices, tmp_path, capsys):
    options = {"classifier": ["cosine"], "quality_clips": 0, "jobs": 1}
    evaluate.command(voices, tmp_path, false_alarm=0.25, **options)
    [threshold] = corrupt.load(tmp_path).table["fixed_threshold"]
    printed = capsys.readouterr().out
    assert "Thresholds for 25% false alarms" in printed and f"{threshold:.4g}" in printed


def plain_snr(samples, reference, rate):
    error = samples - reference
    samples[:] = 0  # which no other metric may notice
    return 10 * np.log10(np.sum(reference**2) / np.sum(error**2))


def test_own_metrics_get_the_clip_and_its_source(table):
    def crashes(samples, rate):
        raise RuntimeError("no checkpoint")

    quality = {"mine": plain_snr, "again": plain_snr, "bad": crashes, "snr": "snr"}
    results = run(table, NOISY, quality=quality, quality_clips=6)
    [row] = results.quality.to_dict("records")
    assert row["mine"] == row["again"] == pytest.approx(5, abs=0.01)
    assert row["snr_low"] < row["snr"] < row["snr_high"] and row["mine_scored"] == 6
    assert row["bad_null"] == 6 and "no checkpoint" in str(results)
    assert results.run["settings"]["quality"] == ["snr"]


def test_a_metric_is_computed_again_when_what_it_reads_changes(table, tmp_path, monkeypatch):
    (tmp_path / "rating.py").write_text(
        "def mos(audio, sr, offset=0.0):\n"
        f"    return float(open({str(tmp_path / 'weight')!r}).read()) + offset\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    options = {"quality": "mos=python:rating.mos,offset=0.5", "quality_clips": 2}
    for weight in (1, 20):
        (tmp_path / "weight").write_text(str(weight))
        assert run(table, out=tmp_path / "out", **options).quality["mos"][0] == weight + 0.5
    del sys.modules["rating"]


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c: (a - b).sum() * c,
        lambda clean, processed, fs: (processed - clean).sum() * fs,
        lambda fs, ref, deg, /: (deg - ref).sum() * fs,
        lambda x, *, reference, sr=1, gain=1: (x - reference).sum() * sr * gain,
        lambda x, rate: (x - 1).sum() * rate,
    ],
)
def test_parameters_get_what_their_names_or_places_say(function):
    assert UsersMetric.build(function).score(np.full(2, 4.0), np.ones(2), 10) == 60


@pytest.mark.parametrize(
    ("quality", "message"),
    [
        (lambda a, b: 0, "name its parameters"),
        (lambda a, b, c, d: 0, "cannot take"),
        ({"status": plain_snr}, "has a column status"),
        ("mine=stoi", "is no metric"),
        ("stio", "did you mean 'stoi'"),
    ],
)
def test_a_wrong_metric_is_refused(quality, message, table):
    with pytest.raises(CorruptError, match=message):
        run(table, quality=quality)


def test_a_mean_is_as_uncertain_as_its_speakers():
    values = np.random.default_rng(0).normal(size=7)
    expected = scipy.stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values.repeat(3), np.arange(7).repeat(3)) == pytest.approx(expected)
    assert np.isnan(mean_interval(values, ["ann"] * 7)).all()
