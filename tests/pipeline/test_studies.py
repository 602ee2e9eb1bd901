"""Every study, cut down and run on a few synthetic voices, and the settings that studies need."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from ruamel.yaml import YAML

from corrupt import CorruptError
from corrupt.cli import init
from corrupt.engine.pool import Pool
from corrupt.pipeline import scaffold, stages
from corrupt.pipeline.project import Project
from corrupt.synthetic import corpus

STUDIES = sorted(Path(scaffold.__file__).with_name("studies").glob("*.yaml"))
POOL = Pool(jobs=1)
QUICKER = {
    "cnn_svm": "cnn_svm:steps=3",
    "subspace_discriminant": "subspace_discriminant:learners=2",
    r"\w+_trees": r"\g<0>:learners=2",
}


def last_of_each_axis(value):
    if isinstance(value, dict):
        return {key: last_of_each_axis(item) for key, item in value.items()}
    return last_of_each_axis(value[-1]) if isinstance(value, list) else value


def one_condition(entries):
    """An environment is a chain within the chain, and the last one stands for all."""
    for entry in entries:
        if isinstance(entry, dict) and "environment" in entry:
            yield from one_condition(list(entry["environment"].values())[-1])
        else:
            yield last_of_each_axis(entry)


def cut_down(path):
    """One condition a suite, two copies a mix and brief training, with every system kept."""
    text = path.read_text("utf-8")
    for slow, quick in QUICKER.items():
        text = re.sub(rf"\b{slow}\b(?!:)", quick, text)
    params = YAML(typ="safe", pure=True).load(text)
    params["suites"] = {name: list(one_condition(e)) for name, e in params["suites"].items()}
    params["mixes"] = {name: mix[-2:] for name, mix in params.get("mixes", {}).items()}
    params["evaluation"] = {**params.get("evaluation", {}), "quality_clips": 1}
    YAML().dump(params, path)


def evaluated(folder, monkeypatch):
    monkeypatch.chdir(folder)
    stages.plan(POOL)
    stages.run("evaluate", POOL)
    return pd.read_parquet("evaluation/results.parquet")


@pytest.fixture(scope="module")
def few_voices(tmp_path_factory):
    """Three whole enrolled speakers and three others: enough to split by text and by emotion."""
    folder = tmp_path_factory.mktemp("few_voices")
    speakers = {"voice01", "voice02", "voice03", "voice25", "voice26", "voice27"}
    chosen = [one for one in corpus.utterances() if one.speaker in speakers]
    for one in chosen:
        soundfile.write(folder / f"{one.id}.flac", corpus.speak(one)[:24_000], corpus.RATE)
    rows = pd.DataFrame(map(vars, chosen)).drop(columns="seed")
    rows.assign(path=rows["id"] + ".flac").to_csv(folder / "corpus.csv", index=False)
    return folder / "corpus.csv"


@pytest.mark.parametrize("study", STUDIES, ids=lambda path: path.stem)
@pytest.mark.parametrize("own_noises", [False, True])
def test_dvc_reads_it_too(study, own_noises, tmp_path, dvc, voices):
    init.command(tmp_path, study.stem, musan=voices.parent if own_noises else None)
    assert "Running stage 'plan'" in dvc(tmp_path, "repro", "--dry", "plan")


@pytest.mark.parametrize(
    "study", [path for path in STUDIES if path.stem != "training"], ids=lambda path: path.stem
)
def test_a_small_version_runs(study, few_voices, tmp_path, monkeypatch):
    if "cnn_svm" in study.read_text("utf-8"):
        pytest.importorskip("torch")
    init.command(tmp_path, study.stem, few_voices)
    whole = Project(tmp_path, POOL).grid
    cut_down(tmp_path / "params.yaml")
    results = evaluated(tmp_path, monkeypatch)

    assert len(results) == whole.n_rows // len(whole.conditions) * len(whole.suites)
    assert "failed" not in set(results["status"])
    scored = results[results["status"] == "ok"]
    for column in ("suite", "enhancer", "feature", "classifier", "training", "fusion"):
        assert set(scored[column]) == set(results[column])
    assert scored["eer"].notna().all()
    assert scored.query("suite == 'clean' and reference == 'none'")["eer"].min() < 0.4


def test_only_the_named_systems_are_run_and_fused(small_project, monkeypatch):
    folder = small_project(
        suites={},
        enhancers=["none"],
        features=["mfcc", "lpc"],
        classifiers=["lda", "cosine"],
        fusions=["mean"],
        evaluation={"only": [{"classifier": "lda"}, {"feature": "lpc"}], "quality_clips": 0},
    )
    results = evaluated(folder, monkeypatch)
    assert list(results["feature"] + " " + results["classifier"]) == [
        "mfcc lda",
        "lpc lda",
        "lpc cosine",
        "mfcc & lpc lda",
    ]
    assert Project(folder).grid.n_rows == 4


def test_only_refuses_what_is_not_listed(small_project):
    folder = small_project(evaluation={"only": [{"feature": "mfc"}]})
    with pytest.raises(CorruptError, match=r"evaluation\.only.*mfcc"):
        Project(folder).grid  # noqa: B018


def test_same_text_trials_are_all_the_pairs_that_share_a_text(small_project, table):
    folder = small_project(evaluation={"trials": "same_text"})
    trials = Project(folder, POOL).plan.protocol.trials
    enrol, test = (list(table[table["split"] == split].itertuples()) for split in ("enrol", "test"))
    expected = {
        (e.id, t.id, e.speaker == t.speaker) for e in enrol for t in test if e.text == t.text
    }
    found = zip(trials.models[trials.model], trials.tests[trials.test], trials.target, strict=True)
    assert sorted(found) == sorted(expected)


def test_same_text_trials_need_texts(small_project, table, tmp_path):
    table.drop(columns="text").to_csv(tmp_path / "corpus.csv", index=False)
    sources = {"corpus": str(tmp_path / "corpus.csv")}
    folder = small_project(sources=sources, evaluation={"trials": "same_text"})
    with pytest.raises(CorruptError, match="repeat a text"):
        Project(folder, POOL).plan  # noqa: B018


@pytest.mark.parametrize("enhanced", [True, False])
def test_the_background_can_be_left_unenhanced(
    enhanced, small_project, table, tmp_path, monkeypatch
):
    log = tmp_path / "lengths"
    (tmp_path / f"spy_{enhanced}.py").write_text(
        f"def run(samples, rate):\n"
        f"    with open({str(log)!r}, 'a') as log:\n"
        f"        print(len(samples), file=log)\n"
        f"    return samples\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    settings = {"background_enhanced": enhanced, "quality_clips": 0}
    enhancers = [f"python:spy_{enhanced}.run"]
    evaluated(small_project(suites={}, enhancers=enhancers, evaluation=settings), monkeypatch)
    # The first three calls are probes.
    assert len(np.loadtxt(log)[3:]) == (enhanced | (table["split"] != "background")).sum()


def test_a_background_from_another_corpus_is_trained_on_and_makes_the_babble(table, tmp_path):
    others = table["split"] == "background"
    table[~others].drop(columns="split").to_csv(tmp_path / "corpus.csv", index=False)
    table[others].drop(columns="split").to_csv(tmp_path / "others.csv", index=False)
    init.command(
        tmp_path / "new", "dtw", tmp_path / "corpus.csv", background=tmp_path / "others.csv"
    )
    project = Project(tmp_path / "new", POOL)

    trained_on = {one.id for block in project.plan.protocol.background for one in block.utterances}
    assert trained_on == set(table["id"][others])
    assert "background" not in set(project.manifest["split"])
    [babble] = project.grid.suites["babble"]
    assert set(map(str, babble.steps[0].component.files())) == set(table["path"][others])
