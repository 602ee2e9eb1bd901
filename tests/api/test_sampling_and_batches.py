"""A quick look at a share of the clips, and feeding a model that takes batches."""

import os
import time
from collections import Counter

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy.stats import norm

import corrupt
from corrupt.engine import jobs
from corrupt.engine.pool import Pool, named_gpus
from corrupt.evaluation.comparisons import pooled_means
from corrupt.evaluation.metrics import HEADLINES, Trials, measure
from corrupt.evaluation.protocol import Protocol, TrialList
from corrupt.evaluation.sampling import Sample

QUICK = {"quality_clips": 0, "jobs": 1}
NOISY = "noise:awgn,snr=[0,5,10,15,20,25]"
embedded = []


def spectra(batch):
    frames = batch[:, : batch.shape[1] // 64 * 64].reshape(len(batch), -1, 64)
    return np.log(np.abs(np.fft.rfft(frames)).mean(axis=1) + 1e-9)


class Counted(corrupt.Feature):
    def extract(self, clip):
        if not clip.id.startswith("probe"):
            embedded.append((clip.condition, clip.id))
        return corrupt.Features(spectra(clip.samples[None])[0])


def all_scores(results):
    table = pd.concat(map(results.scores, results.table["condition"].unique()))
    labels = ["condition", "enhancer", "feature", "enrol", "test"]
    return table.astype(dict.fromkeys(labels, str)).set_index(labels)["score"]


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("sides", ["test", "both"])
def test_a_sample_holds_the_full_runs_scores_and_no_clip_is_embedded_twice(
    table, tmp_path, sides, listed
):
    ids = table["id"][table["split"] == "test"]
    trials = pd.DataFrame([(a, b) for a in ids for b in ids if a != b], columns=["enrol", "test"])
    grid = {"features": [Counted(), "mfcc"], "classifiers": "cosine", "sides": sides}
    grid |= {"trials": trials if listed else None, **QUICK}
    embedded.clear()
    # With both sides sampled, a target trial of a list needs two of a speaker's three clips.
    n_least = 2 if listed and sides == "both" else 1
    least, more, full = (
        all_scores(corrupt.evaluate(table, ["clean", NOISY], **grid, sample=share, out=tmp_path))
        for share in (n_least / 3, (n_least + 3) / 6, 1)
    )
    assert max(Counter(embedded).values()) == 1
    pd.testing.assert_series_equal(
        full, all_scores(corrupt.evaluate(table, ["clean", NOISY], **grid))
    )
    for part in (least, more):
        np.testing.assert_allclose(part, full[part.index], atol=1e-6)
    clips = least.reset_index().groupby(["condition", "feature"])["test"].agg(frozenset).unstack()
    assert (clips["Counted"] == clips["mfcc"]).all() and clips["mfcc"].nunique() > 5
    assert all(
        sorted(id[:7] for id in some) == sorted([*{id[:7] for id in ids}] * n_least)
        for some in clips["mfcc"]
    )


def test_sampled_results_say_so_and_count_no_failures(table):
    results = corrupt.evaluate(
        table, NOISY, features=Counted(), sample=1 / 3, breakdowns="gender", **QUICK
    )
    assert set(results.table["n_trials"]) == {36} and not results.table["n_failed"].any()
    assert "Sampled" in str(results) and results.failures.empty
    assert results.breakdowns["n_trials"].sum() < 6 * 36


def test_sampled_intervals_cover_the_true_figure():
    """Speakers and clips have effects that last over all conditions, as real ones do."""
    rng, n_speakers, n_clips = np.random.default_rng(0), 20, 10
    speaker = np.arange(n_speakers).repeat(n_clips)
    test, model = np.indices((len(speaker), n_speakers)).reshape(2, -1)
    target, names = speaker[test] == model, np.arange(n_speakers).astype(str)
    listed = TrialList(
        np.arange(len(speaker)).astype(str),
        names,
        test,
        model,
        target,
        speaker,
        np.arange(n_speakers),
        names,
        False,
    )
    chains, separations = [corrupt.Chain(f"gain:{-n}") for n in range(4)], [1.5, 2, 2.5, 3]
    truths = norm.cdf(-np.array(separations) / (np.sqrt(1 + 0.7**2) + np.sqrt(1 + 0.5**2)))
    n_runs, rows_covered, means_covered = 200, 0, 0
    for seed in range(n_runs):
        sample = Sample(
            Protocol([], [], [], listed, None, frozenset(), 16000), 0.2, seed, [], both_sides=False
        )
        lasting = 0.8 * rng.normal(size=len(test)) + np.where(
            target,
            0.7 * rng.normal(size=n_speakers)[model],
            0.5 * rng.normal(size=(n_speakers,) * 2)[speaker[test], model],
        )
        measured = []
        for chain, separation in zip(chains, separations, strict=True):
            scores, kept = (
                lasting + 0.6 * rng.normal(size=len(test)) + separation * target,
                sample.trials(chain),
            )
            trials = Trials(
                scores[kept],
                target[kept],
                test[kept],
                speaker[test][kept],
                model[kept],
                n_speakers,
                True,
            )
            measured.append(measure(trials, seed=seed, n_resamples=200))
        rows = pd.DataFrame([m.values for m in measured]).assign(
            condition=range(4), status="ok", suite="s"
        )
        rows = rows.assign(
            **dict.fromkeys(["enhancer", "feature", "classifier", "training", "fusion"], "x")
        )
        replicates = {name: np.stack([m.replicates[name] for m in measured]) for name in HEADLINES}
        [mean] = pooled_means(rows, replicates, ["suite"]).to_dict("records")
        rows_covered += ((rows["eer_low"] <= truths) & (truths <= rows["eer_high"])).mean()
        means_covered += mean["eer_low"] <= truths.mean() <= mean["eer_high"]
    assert min(rows_covered, means_covered) >= 0.93 * n_runs


class Device:
    """Stands in for a model on a GPU: a call takes its time, whatever the size of the batch."""

    single_worker, batch = True, 16

    def __init__(self):
        self.sizes, self.processes = [], set()

    def __call__(self, batch, rate):
        time.sleep(0.002)
        self.sizes.append(len(batch))
        self.processes.add(os.getpid())
        return spectra(batch)


def test_workers_feed_a_device_with_batches_that_change_no_score(table, monkeypatch):
    monkeypatch.setattr(jobs, "_CLIPS_WORTH_WORKERS", 0)
    made_here, device = [], Device()
    render = corrupt.Chain.render
    monkeypatch.setattr(
        corrupt.Chain, "render", lambda *given: made_here.append(1) or render(*given)
    )
    fed = corrupt.evaluate(table, NOISY, features={"f": device}, quality_clips=0, jobs=2)
    assert not made_here and device.processes == {os.getpid()}
    assert sum(size >= 6 for size in device.sizes) >= 12
    alone = corrupt.evaluate(table, NOISY, features={"f": Counted()}, **QUICK)
    pd.testing.assert_series_equal(all_scores(fed), all_scores(alone))


def _take_a_device(task):
    started = time.monotonic()
    time.sleep(0.05)
    return task, os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"], started, time.monotonic()


def test_each_gpu_has_a_process_that_sees_no_other_and_ends_with_its_work():
    found = list(Pool().on_gpus(_take_a_device, iter(range(40)), ["3", "GPU-a"]))
    assert [task for task, *_ in found] == list(range(40))
    processes = {(process, gpu) for _, process, gpu, *_ in found}
    assert sorted(gpu for _, gpu in processes) == ["3", "GPU-a"]
    assert not any(psutil.pid_exists(process) for process, _ in processes)
    assert any(a[2] != b[2] and a[3] < b[3] < a[4] for a in found for b in found)


@pytest.mark.parametrize(
    ("named", "gpus"),
    [("", []), ("-1", []), ("2", ["2"]), ("0, 3,", ["0", "3"]), ("1,-1,2", ["1"])],
)
def test_only_the_gpus_that_were_named_are_taken(monkeypatch, named, gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", named)
    assert named_gpus() == gpus


def test_several_gpus_share_a_pretrained_model_but_not_a_users_object(table, tmp_path, monkeypatch):
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 14]>
        g (float[b, t, 80] x) => (float[b, 80] y)
        { y = ReduceMax <axes = [1], keepdims = 0> (x) }""")
    onnx.save(model, tmp_path / "m.onnx")
    grid = {"features": {"f": f"onnx:{tmp_path / 'm.onnx'},front_end=wespeaker,batch=4"}}
    alone = corrupt.evaluate(table, NOISY, **grid, **QUICK)

    monkeypatch.setattr(jobs, "_CLIPS_WORTH_WORKERS", 0)
    monkeypatch.setattr("corrupt.features.onnx.on_gpu", lambda session: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    shared, on_gpus = [], Pool.on_gpus
    monkeypatch.setattr(Pool, "on_gpus", lambda *given: shared.append(given[-1]) or on_gpus(*given))
    on_two = corrupt.evaluate(table, NOISY, **grid, quality_clips=0, jobs=2)
    assert shared == [["0", "1"]]
    pd.testing.assert_series_equal(all_scores(on_two), all_scores(alone))

    corrupt.evaluate(table, NOISY, features=(device := Device()), quality_clips=0, jobs=2)
    assert len(shared) == 1 and device.processes == {os.getpid()}

    both = {"mine": (device := Device()), **grid["features"]}
    beside = corrupt.evaluate(table, NOISY, features=both, quality_clips=0, jobs=2)
    assert len(shared) == 2 and device.processes == {os.getpid()}
    ours, theirs = (r.table.query("feature == 'f'")["eer"].tolist() for r in (beside, alone))
    assert ours == theirs


def test_an_enhancer_takes_batches_and_one_bad_clip_spoils_no_batch(table):
    sizes = []

    def soften(samples, rate):
        sizes.append(len(samples) if samples.ndim == 2 else 0)
        return np.where(
            np.abs(samples).max(axis=-1, keepdims=True) > 0.45, np.nan, np.tanh(9 * samples)
        )

    grid = {"features": Counted(), "enrol_enhanced": False, **QUICK}
    alone = corrupt.evaluate(table, "gain:[-30,-20,-10,0,10]", soften, **grid)
    soften.batch = 4
    batched = corrupt.evaluate(table, "gain:[-30,-20,-10,0,10]", soften, **grid)
    assert max(sizes) == 4 and 0 < alone.table["n_failed"].sum() < 5 * 18
    pd.testing.assert_series_equal(all_scores(batched), all_scores(alone))


def test_a_model_whose_output_depends_on_its_batch_is_refused(table):
    def normalising(batch, rate):
        return spectra(batch / batch.std())

    normalising.batch = 8
    with pytest.raises(corrupt.CorruptError, match="when it is in a batch"):
        corrupt.evaluate(table, NOISY, features=normalising, **QUICK)
