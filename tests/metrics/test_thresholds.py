"""Calibration and thresholds, against closed forms, scikit-learn and brute force."""

import json

import numpy as np
import pytest
from scipy.stats import norm

from corrupt import CorruptError
from corrupt.cli import score
from corrupt.evaluation.metrics import Trials, measure
from corrupt.metrics.calibration import Calibration
from corrupt.metrics.costs import Costs
from corrupt.metrics.thresholds import Decisions, error_rates, false_alarm_threshold
from corrupt.metrics.verification import ResampledTrials


def gaussian_trials(seed, n_speakers=40, n_clips=30, gap=3.0, shift=0.0, speaker_effect=0.0):
    """With no effect, the log-likelihood ratio is gap × (score − shift) − gap² / 2."""
    rng = np.random.default_rng(seed)
    test, model = np.indices((n_speakers * n_clips, n_speakers)).reshape(2, -1)
    talker, effects = test // n_clips, rng.normal(0, speaker_effect, (3, n_speakers))
    target = talker == model
    own = np.where(
        target, gap + np.sqrt(2) * effects[0, model], effects[1, model] + effects[2, talker]
    )
    scores = shift + own + rng.normal(size=len(test))
    return Trials(scores, target, test, talker, model, n_speakers, True)


def test_gaussian_scores_get_their_closed_forms():
    dev, test = gaussian_trials(0, n_clips=100), gaussian_trials(1, n_clips=100)
    decisions = Decisions.fit(dev.scores, dev.target, 0.02)
    options = {"more_priors": [0.5], "false_alarm": 0.02, "decisions": decisions}
    found = measure(test, Costs(p_target=0.1), n_resamples=20, **options).values
    bayes, strict = 1.5 + np.log(9) / 3, norm.isf(0.02)
    expected = {
        "dcf_threshold": bayes,
        "act_dcf": norm.cdf(bayes - 3) + 9 * norm.sf(bayes),
        "dcf_threshold_0.5": 1.5,
        "act_dcf_0.5": 2 * norm.sf(1.5),
        **dict.fromkeys(["fixed_threshold", "threshold_at_fpr"], strict),
        **dict.fromkeys(["fixed_fnr", "fnr_at_fpr"], norm.cdf(strict - 3)),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.025)
    assert found["calibration_scale"] == pytest.approx(3, abs=0.15)
    assert found["fixed_fpr"] == pytest.approx(0.02, abs=0.002)
    assert found["min_cllr"] <= found["act_cllr"] < found["min_cllr"] + 0.01 < found["cllr"]


def test_a_shift_of_all_scores_shows_in_the_actual_figures_alone():
    dev = gaussian_trials(0)
    decisions = Decisions.fit(dev.scores, dev.target, 0.01)
    same, moved = (
        measure(gaussian_trials(1, shift=shift), n_resamples=20, decisions=decisions).values
        for shift in (0, 2)
    )
    assert moved["threshold_at_fpr"] == pytest.approx(same["threshold_at_fpr"] + 2)
    assert (moved["fnr_at_fpr"], moved["min_dcf"]) == (same["fnr_at_fpr"], same["min_dcf"])
    assert moved["fixed_fpr"] == pytest.approx(norm.sf(norm.isf(0.01) - 2), abs=0.03)
    assert moved["act_dcf"] > 1 > same["act_dcf"] >= same["min_dcf"]


@pytest.mark.parametrize(("gap", "scale", "shift"), [(2, 1, 0), (50, 1, 0), (2, 1e-4, -300)])
def test_the_fit_is_scikit_learns_in_any_unit_and_without_overlap(gap, scale, shift):
    from sklearn.linear_model import LogisticRegression

    trials = gaussian_trials(2, n_speakers=8, n_clips=5, gap=gap)
    n, m = trials.target.sum(), (~trials.target).sum()
    share = np.where(trials.target, (n + 1) / (n + 2), 1 / (m + 2))
    weights = np.tile(np.where(trials.target, 1 / n, 1 / m), 2) * np.r_[share, 1 - share]
    oracle = LogisticRegression(C=1e12, tol=1e-10).fit(
        np.tile(trials.scores, 2)[:, None], np.repeat([1, 0], n + m), weights
    )
    scores = trials.scores * scale + shift
    fitted = Calibration.fit([*scores, np.nan], [*trials.target, True])
    expected = oracle.decision_function(trials.scores[:, None])
    np.testing.assert_allclose(fitted(scores), expected, atol=2e-3)


@pytest.mark.parametrize("scores", [[1, 1, 1, 1], [0, 0, 1, 1], [np.nan, np.nan, 0, 1]])
def test_useless_scores_have_no_calibration(scores):
    assert Calibration.fit(scores, [True, True, False, False]) is None


@pytest.mark.parametrize("seed", range(30))
def test_the_threshold_is_the_best_of_all_with_ties_and_failures(seed):
    rng, trials = np.random.default_rng(seed), gaussian_trials(seed, 5, 5, gap=1)
    scores, limit = (
        trials.scores.round(seed % 3).astype(np.float32),
        rng.choice([0.005, 0.05, 0.29]),
    )
    scores[rng.random(len(scores)) < 0.05] = np.nan
    rates = [error_rates(scores, trials.target, t) for t in [*scores, np.inf]]
    best = min(fnr for fpr, fnr in rates if fpr <= limit)
    fpr, fnr = error_rates(
        scores, trials.target, false_alarm_threshold(scores, trials.target, limit)
    )
    assert fpr <= limit and fnr == best
    tied = Trials(**vars(trials) | {"scores": scores})
    assert measure(tied, n_resamples=5, false_alarm=limit).values["fnr_at_fpr"] == best


def test_the_intervals_cover_the_rates_of_other_speakers():
    spread, covered = np.sqrt(1 + 2 * 0.4**2), []
    strict = spread * norm.isf(0.05)
    misses = norm.cdf(strict, 3, spread)
    truth = {"fixed_fpr": 0.05, "fixed_fnr": misses, "fnr_at_fpr": misses}
    options = {"n_resamples": 200, "false_alarm": 0.05, "decisions": Decisions(None, strict)}
    for seed in range(200):
        found = measure(gaussian_trials(seed, 20, 10, speaker_effect=0.4), **options).values
        covered.append([found[f"{k}_low"] <= v <= found[f"{k}_high"] for k, v in truth.items()])
    assert np.mean(covered, axis=0).min() >= 0.92


def write_scores(path, trials, prefix):
    rows = zip(trials.model_speaker, trials.test, trials.scores, trials.target, strict=True)
    lines = (f"{prefix}m{m} {prefix}t{t} {s} {'non' * (not y)}target\n" for m, t, s, y in rows)
    path.write_text("".join(lines))
    return path


def test_a_score_file_is_calibrated_on_another(tmp_path, capsys):
    dev, test = gaussian_trials(0, 10, 20), gaussian_trials(1, 10, 20)
    others, tested = write_scores(tmp_path / "a", dev, "a"), write_scores(tmp_path / "b", test, "b")
    score.command(tested, calibration=others, p_target=[0.01, 0.5], false_alarm=0.1, as_json=True)
    found = json.loads(capsys.readouterr().out)
    assert found["fixed_threshold"] == pytest.approx(
        np.quantile(dev.scores[~dev.target], 0.9), 0.01
    )
    assert found["fixed_fnr"] == np.mean(test.scores[test.target] < found["fixed_threshold"])
    assert found["operating_points"][1]["dcf_threshold"] == pytest.approx(1.5, abs=0.15)

    score.command(tested, llr=True, as_json=True)
    found = json.loads(capsys.readouterr().out)
    assert found["act_cllr"] == found["cllr"]
    assert found["dcf_threshold"] == pytest.approx(np.log(99))
    with pytest.raises(CorruptError, match="is tested too"):
        score.command(tested, calibration=write_scores(tmp_path / "c", dev, "b"))
    with pytest.raises(CorruptError, match="is a fraction"):
        score.command(tested, false_alarm=1)


@pytest.mark.parametrize(("n_speakers", "n_trials"), [(9, 300), (2100, 5000), (2100, 1_200_000)])
def test_a_resampled_false_alarm_counts_once_for_each_pair_of_copies(n_speakers, n_trials):
    rng = np.random.default_rng(0)
    talker, model = rng.integers(n_speakers, size=(2, n_trials))
    model[:20] = talker[:20]
    scores, target = rng.normal(size=n_trials), talker == model
    trials = Trials(scores, target, np.arange(n_trials), talker, model, n_speakers, False)
    copies = rng.integers(1, 4, (n_speakers, 3), np.int32)
    fpr, _ = ResampledTrials(trials, copies).at_threshold(1.0)
    weights = (copies[talker] * copies[model])[~target]
    expected = (scores[~target] >= 1) @ weights / weights.sum(axis=0)
    assert [fpr.value, *fpr.replicates] == pytest.approx(expected)
