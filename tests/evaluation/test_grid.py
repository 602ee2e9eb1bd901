import importlib
import itertools

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.stats import zscore
from sklearn.metrics import roc_curve

from corrupt import CorruptError
from corrupt.cli import evaluate
from corrupt.pipeline.project import Project

OWN = """
import numpy as np, corrupt

heard, learnt = [], []

class Spy(corrupt.Enhancer):
    def enhance(self, clip, reference):
        if not clip.id.startswith("probe"):
            heard.append((clip, reference))
        return clip.samples

class Learner(Spy):
    learns = property(lambda self: True)

    def fit(self, clean):
        learnt.extend(clip.id for clip in clean if not clip.id.startswith("probe"))
        return self

class Picky(corrupt.Enhancer):
    def enhance(self, clip, reference):
        if clip.id.startswith("voice01") and clip.condition != "clean":
            raise corrupt.ClipError("diverged")
        return clip.samples

class Buffered(corrupt.Enhancer):
    def enhance(self, clip, reference, buffer=np.empty(1_000_000, np.float32)):
        buffer[: len(clip.samples)] = clip.samples
        return buffer[: len(clip.samples)]

def crash(samples, rate):
    raise ZeroDivisionError("oops")

def spectrum(samples, rate):
    return np.log(np.abs(np.fft.rfft(samples[:16000].reshape(-1, 32))).mean(axis=0))
"""


@pytest.fixture
def own(tmp_path, monkeypatch, request):
    """The name of a module of a user's own components."""
    name = f"own_{request.node.originalname}"
    (tmp_path / f"{name}.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    return name


@pytest.fixture
def run(tmp_path, voices):
    def run(source=voices, **options):
        options = {"classifier": ["gmm_ubm:8"], "quality_clips": 0, "jobs": 1, **options}
        evaluate.command(source, tmp_path / "out", **options)
        return pd.read_parquet(tmp_path / "out/results.parquet")

    return run


def test_real_speech_meets_the_reference_and_falls_with_the_snr(run, data):
    conditions = ["clean", *(f"noise:awgn,snr={snr}" for snr in (20, 10, 0))]
    results = run(data / "librispeech_split.csv", condition=conditions, classifier=None, jobs=2)
    assert results["accuracy"][0] >= 0.88 and results["eer"][0] <= 0.075
    assert (results["accuracy"].diff()[1:] < 0).all()
    assert list(results["snr"][1:]) == [20, 10, 0]
    assert (results[["n_speakers", "n_trials"]] == [29, 29 * 250]).all(axis=None)


def test_the_figures_are_those_of_the_stored_scores(run, tmp_path, table):
    row = run(condition=["noise:awgn,snr=10"], breakdown=["gender"]).iloc[0]
    scores = pd.read_parquet(tmp_path / "out/scores").astype({"test": str, "enrol": str})
    speakers = table.set_index("id")
    assert (scores["target"] == (scores["test"].map(speakers["speaker"]) == scores["enrol"])).all()
    best = scores.loc[scores.groupby("test")["score"].idxmax()]
    assert row["accuracy"] == pytest.approx(best["target"].mean())
    fpr, tpr, _ = roc_curve(scores["target"], scores["score"])
    assert row["min_dcf"] == pytest.approx((1 - tpr + 99 * fpr).min())
    assert row["fnr"] == pytest.approx((scores.query("target")["score"] < row["threshold"]).mean())
    by_gender = best.groupby(best["test"].map(speakers["gender"]))["target"].mean()
    breakdowns = pd.read_parquet(tmp_path / "out/breakdowns.parquet")
    assert list(breakdowns["accuracy"]) == pytest.approx(list(by_gender))
    genders = table.groupby("speaker")["gender"].first()
    within = scores[scores["test"].map(speakers["gender"]) == scores["enrol"].map(genders)]
    assert list(breakdowns["n_trials"]) == list(within.groupby(within["enrol"].map(genders)).size())
    assert set(breakdowns["impostors"]) == {"same gender"}


def test_every_combination_has_a_row_and_a_crash_spoils_only_its_own(run, own, tmp_path):
    with pytest.raises(CorruptError, match=r"3 of 8 rows failed.*ZeroDivisionError: oops"):
        run(
            enhancer=["none", f"python:{own}.crash"],
            feature=["mfcc", f"python:{own}.spectrum"],
            classifier=["gmm_ubm:8", "cosine"],
        )
    results = pd.read_parquet(tmp_path / "out/results.parquet")
    assert list(results["status"]) == [
        *("ok", "ok", "incompatible", "ok"),
        *("failed", "failed", "incompatible", "failed"),
    ]
    assert (results["eer"].isna() == (results["status"] != "ok")).all()
    assert results["reason"][results["status"] != "ok"].notna().all()


def test_a_clip_that_fails_counts_as_an_error(run, own, tmp_path):
    results = run(condition=["gain:-1"], enhancer=["none", f"python:{own}.Picky"])
    assert list(results["n_failed"]) == [0, 3] and list(results["n_trials"]) == [108, 108]
    scores = pd.read_parquet(tmp_path / "out/scores").query("enhancer == 'none'")
    best = scores.loc[scores.groupby("test", observed=True)["score"].idxmax()]
    kept = best["target"] & ~best["test"].str.startswith("voice01")
    assert results["accuracy"][1] == pytest.approx(kept.mean())
    assert results["accuracy"][1] < results["accuracy"][0]


def test_the_summary_tells_of_failed_clips(run, own, capsys):
    enhancers = ["none", f"python:{own}.Picky"]
    run(condition=["mask:n95"], enhancer=enhancers, classifier=["cosine"])
    assert "Clips failed in 1 of the rows" in capsys.readouterr().out


def test_a_blind_enhancer_gets_the_noisy_clip_alone(run, own):
    enhancers = [importlib.import_module(own).Spy(), "nlms:reference=noise", "nlms:reference=clean"]
    results = run(
        condition=["noise:awgn,snr=0"], enhancer=enhancers, enrol_enhanced=False, quality_clips=2
    )
    assert list(results["reference"]) == ["none", "noise", "clean", "none"]
    assert not results["enrol_enhanced"].any()
    heard = __import__(own).heard
    assert {clip.condition for clip, _ in heard} == {"noise:awgn,snr=0"}
    assert all(reference is None and clip.record == {} for clip, reference in heard)


def test_an_enhancer_may_reuse_its_output_buffer(run, own):
    enhancers = [f"python:{own}.Spy", f"python:{own}.Buffered"]
    figures = run(condition=["clean"], enhancer=enhancers).set_index("enhancer").loc[enhancers]
    assert figures["eer"].iloc[0] == figures["eer"].iloc[1]


def test_quality_is_measured_against_the_dry_speech(run, tmp_path):
    run(condition=["noise:awgn,snr=5,level=rms"], enhancer=["none", "wiener"], quality_clips=3)
    quality = pd.read_parquet(tmp_path / "out/quality.parquet")
    assert quality["si_sdr"][0] == pytest.approx(5, abs=0.1) and quality["si_sdr"][1] > 8
    assert list(quality["stoi_scored"]) == [3, 3]


def test_training_in_the_noise_helps_in_the_noise(run):
    training = ["clean", "matched:noise", "multi=clean;noise:awgn,snr=0..10"]
    results = run(condition=["noise:awgn,snr=0"], training=training, classifier=["lda"])
    assert list(results["training"]) == ["clean", "matched:noise", "multi"]
    assert (results["eer"][1:] < results["eer"][0]).all()


def test_a_stand_in_noise_is_labelled_in_training_too(run):
    results = run(training=["clean", "noise:restaurant,snr=5"], classifier=["lda"])
    assert list(results["synthetic"]) == [False, True]


def test_fused_scores_follow_their_rule(run, tmp_path):
    run(feature=["mfcc", "pncc"], fusion=["max", "weighted:0.7"])
    scores = pd.read_parquet(tmp_path / "out/scores")
    mfcc, pncc, highest, weighted = scores["score"].to_numpy().reshape(4, -1)
    assert np.array_equal(highest, np.maximum(mfcc, pncc))
    np.testing.assert_allclose(weighted, 0.7 * mfcc + 0.3 * pncc, atol=1e-6)


def test_all_features_fuse_into_one_row(run, tmp_path):
    features = ["mfcc", "mfcc:12", "gtcc"]
    results = run(feature=features, fusion=["mean:over=all,standardise=true"])
    assert list(results["feature"]) == [*features, "mfcc & mfcc:12 & gtcc"]
    assert results["fpr"].notna().all()
    scores = pd.read_parquet(tmp_path / "out/scores")
    *singles, fused = scores["score"].to_numpy().reshape(4, scores["test"].nunique(), -1)
    np.testing.assert_allclose(fused, zscore(singles, axis=2).mean(axis=0), atol=1e-5)


@pytest.mark.parametrize(
    ("fusion", "message"), [("mean:over=all", "two features for"), ("weighted:1,over=all", "only")]
)
def test_a_fusion_of_all_needs_several_features_and_no_weight(run, fusion, message):
    with pytest.raises(CorruptError, match=message):
        run(fusion=[fusion])


@pytest.mark.parametrize("sides", ["test", "both"])
def test_a_trial_list_scores_its_pairs(run, tmp_path, table, sides):
    import corrupt

    tests = table[table["split"] == "test"].set_index("id")
    pairs = list(itertools.combinations(tests.index, 2))[::2]
    lines = [f"{int(tests.speaker[a] == tests.speaker[b])} {a} {b}\n" for a, b in pairs]
    (trials := tmp_path / "trials.txt").write_text("".join(lines))
    tests.drop(columns="split").to_csv(source := tmp_path / "tests.csv")
    options = {"condition": ["mask:n95"], "classifier": ["cosine", "lda"]}
    results = run(source, trials=trials, sides=sides, **options)
    assert list(results["status"]) == ["ok", "incompatible"]
    assert results["n_trials"][0] == len(pairs) and pd.isna(results["accuracy"][0])

    def direction(name, chain):
        clip = corrupt.Chain(chain)(*soundfile.read(tests["path"][name]))
        vector = corrupt.feature("mfcc").extract(clip).vector
        return vector / np.linalg.norm(vector)

    for trial in pd.read_parquet(tmp_path / "out/scores")[::9].itertuples():
        enrolled = direction(trial.enrol, "mask:n95" if sides == "both" else "clean")
        assert trial.score == pytest.approx(enrolled @ direction(trial.test, "mask:n95"), abs=2e-4)


def test_a_tested_speaker_in_the_background_is_refused(run, voices):
    with pytest.raises(CorruptError, match=r"same audio|both tested"):
        run(background=voices)


def test_a_mask_is_not_simulated_on_a_masked_recording(run, tmp_path, table):
    table["mask"] = np.where(table["split"] == "test", "N95", "none")
    table.to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(CorruptError, match="already wears a mask"):
        run(tmp_path / "table.csv", condition=["mask:cloth"])


def test_the_mask_detector_has_results_of_its_own(run, tmp_path):
    run(condition=["mask:none", "mask:n95"], enhancer=["none", "mask_detector"])
    [row] = pd.read_parquet(tmp_path / "out/detection.parquet").to_dict("records")
    assert (row["enhancer"], row["n_clips"], row["n_masked"]) == ("mask_detector", 36, 18)


def test_changed_sessions_move_the_threshold(run, tmp_path, table):
    def threshold():
        table.to_csv(tmp_path / "table.csv", index=False)
        return run(tmp_path / "table.csv", classifier=["cosine"])["threshold"][0]

    before = threshold()
    table["session"] = [f"{99 - n}" for n in table.index]
    assert threshold() != before


def test_an_oracle_is_marked_in_every_table(run, tmp_path):
    oracle = "peak_norm+nlms:reference=noise,order=4"
    options = {"breakdown": ["gender"], "quality": ["snr"], "quality_clips": 1}
    run(condition=["noise:awgn,snr=5"], enhancer=["none", oracle], classifier=["cosine"], **options)
    for name in ("results", "means", "effects", "curves", "breakdowns", "quality", "scores"):
        table = pd.read_parquet(
            tmp_path / "out" / (name if name == "scores" else f"{name}.parquet")
        )
        assert set(table["reference"][table["enhancer"] == oracle]) == {"noise"}


def test_none_is_the_baseline_in_any_letter_case(run):
    results = run(enhancer=["None", "band_pass"], classifier=["cosine"])
    assert results["eer_vs_none"][1] == pytest.approx(results["eer"][1] - results["eer"][0])
    with pytest.raises(CorruptError, match="none is listed twice"):
        run(enhancer=["None", "none"])


def test_an_enhancer_learns_from_unmasked_training_clips_alone(run, own, tmp_path, table):
    table["mask"] = np.where(table.index % 3, "none", "cloth")
    table.to_csv(tmp_path / "table.csv", index=False)
    run(
        tmp_path / "table.csv",
        enhancer=[importlib.import_module(own).Learner()],
        classifier=["cosine"],
    )
    allowed = table.query("split != 'test' and mask == 'none'")
    assert sorted(__import__(own).learnt) == sorted(allowed["id"])


def test_test_recordings_are_refused_as_training_noise(run, voices):
    with pytest.raises(CorruptError, match="is a test recording"):
        run(training=[f"noise:babble,corpus={voices.parent},snr=5"])


def test_a_mask_is_not_simulated_on_a_masked_training_recording(run, tmp_path, table):
    table["mask"] = np.where(table["split"] == "enrol", "N95", "none")
    table.to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(CorruptError, match="already wears a mask"):
        run(tmp_path / "table.csv", training=["mask:cloth"])


def test_babble_beside_a_trial_list_is_of_unlisted_speakers(small_project, tmp_path, voices, table):
    listed = table[table["split"] == "background"]
    trials = tmp_path / "trials.txt"
    trials.write_text("".join(f"{a} {b}\n" for a, b in itertools.pairwise(listed["id"])))
    sources = {"corpus": str(voices), "trials": str(trials)}
    folder = small_project(sources=sources, suites={"talk": ["noise:babble,corpus=corpus,snr=5"]})
    [babble] = Project(folder).grid.suites["talk"]
    assert set(map(str, babble.files())) == set(table["path"]) - set(listed["path"])
