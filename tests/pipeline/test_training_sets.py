"""Training sets, against what `corrupt apply` writes and what `datasets` and lhotse read."""

import io
import json
import re
import shutil
from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from ruamel.yaml import YAML

from corrupt import CorruptError
from corrupt.cli import apply, export, init
from corrupt.engine import jobs
from corrupt.engine.pool import Pool
from corrupt.pipeline import stages
from corrupt.pipeline.project import Project

POOL = Pool(jobs=1)
CHAIN = "speed:0.9|1|1.1 mask:n95|clean noise:pink,snr=-20..10,p=0.8"
NOISY = {"chain": CHAIN, "copies": 2, "targets": ["speech", "noise"]}


def build(folder):
    """What `plan` and the stage say. DVC would remove the stage's output first."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        planned = stages.plan(POOL)
        shutil.rmtree("data/training", ignore_errors=True)
        return f"{planned}\n{stages.run('training_sets', POOL)}"


def rows_of(folder, name="noisy"):
    return pd.concat(map(pd.read_parquet, folder.glob(f"data/training/{name}/*/*.parquet")))


def samples(cell):
    return soundfile.read(io.BytesIO(cell["bytes"]))[0]


def shard_contents(folder):
    return {path: path.read_bytes() for path in folder.glob("data/training/*/*/*.parquet")}


@pytest.fixture
def loose(table, tmp_path):
    """Four clips in one folder, with no speakers and no split. One has 24 bits, at 22,050 Hz."""
    (folder := tmp_path / "loose").mkdir()
    for name, path in zip("abcd", table["path"], strict=False):
        rate, subtype = (22050, "PCM_24") if name == "d" else (16000, "PCM_16")
        soundfile.write(folder / f"{name}.flac", soundfile.read(path)[0], rate, subtype)
    return folder


@pytest.fixture
def training_project(tmp_path, set_params):
    def make(corpus, **keys):
        init.command(folder := tmp_path / "project", "training", corpus)
        set_params(folder, **{"training_sets": {"noisy": NOISY}, **keys})
        return folder

    return make


@pytest.mark.parametrize("rate", [None, 8000])
def test_copies_are_those_of_apply(training_project, loose, tmp_path, rate):
    folder = training_project(loose, seed=3, training_sets={"noisy": NOISY | {"rate": rate}})
    assert "To make: 8 clips" in build(folder)
    options = {"copies": 2, "part": "train", "targets": ["speech,noise"], "rate": rate}
    apply.command(loose, out := tmp_path / "applied", CHAIN.split(), 3, 1, **options)
    applied = pd.read_parquet(out / "records.parquet").set_index("id")
    rows = rows_of(folder).set_index("id").loc[applied.index]
    assert len(rows_of(folder)) == 8 and rows["gain_db"].min() < 0
    for column, path in {"audio": "path", "speech": "speech_path", "noise": "noise_path"}.items():
        for cell, name in zip(rows[column], applied[path], strict=True):
            np.testing.assert_array_equal(samples(cell), soundfile.read(out / name)[0])
    for column in ("source_id", "copy", "snr_db", "gain_db", "sample_rate"):
        np.testing.assert_array_equal(rows[column], applied[column])


def test_dvc_builds_sets_alone_and_removes_a_dropped_one(training_project, loose, dvc, set_params):
    datasets = pytest.importorskip("datasets")
    room = {"chain": ["room:random,rt60=0.3"], "targets": "dry,response"}
    folder = training_project(loose, training_sets={"noisy": NOISY, "test-rooms": room})
    assert "8 clips of unknown speakers in data/training/noisy" in dvc(folder, "repro")
    cache = str(folder.parent / "hf")
    for name, n_rows, target in (("noisy", 8, "noise"), ("test-rooms", 4, "response")):
        path = str(folder / "data/training" / name)
        loaded = datasets.load_dataset(path, split="train", cache_dir=cache)
        assert len(loaded) == n_rows
        assert all(isinstance(loaded.features[c], datasets.Audio) for c in ("audio", target))
    assert rows_of(folder, "test-rooms")["rt60"].between(0.2, 0.4).all()

    set_params(folder, training_sets={"noisy": NOISY})
    assert "No new clips to make" in dvc(folder, "repro")
    assert {path.name for path in (folder / "data/training").iterdir()} == {"noisy", "index.json"}


def test_only_what_is_new_is_made(training_project, loose, set_params, monkeypatch):
    build(folder := training_project(loose))
    before = shard_contents(folder)
    set_params(folder, training_sets={"noisy": NOISY | {"copies": 3}, "same": NOISY})
    assert "To make: 4 clips" in build(folder)
    assert before.items() < (after := shard_contents(folder)).items()

    shutil.rmtree(folder / ".corrupt")  # as in a clone that has pulled the shards
    assert "No new clips to make" in build(folder)
    monkeypatch.setattr(jobs, "code_key", lambda module: "another version")
    assert "To make: 12 clips" in build(folder)
    assert shard_contents(folder) == after


def test_damage_is_mended_and_a_users_file_is_kept(training_project, loose):
    build(folder := training_project(loose))
    path, content = min((good := shard_contents(folder)).items())
    path.write_bytes(content[:900] + bytes([content[900] ^ 128]) + content[901:])
    build(folder)
    assert shard_contents(folder) == good
    (folder / "data/training/noisy/notes.txt").write_text("mine")
    with pytest.raises(CorruptError, match=r"notes\.txt"):
        build(folder)


def test_a_silent_clip_is_left_out_by_name(training_project, loose):
    soundfile.write(loose / "silent.flac", np.zeros(16000), 16000)
    folder = training_project(loose, training_sets={"noisy": {"chain": "noise:pink,snr=5"}})
    assert re.search(r"4 clips of .*\n  Left out 1, .* silent-copy1: ", build(folder))
    assert rows_of(folder)["audio"].notna().all()
    [entry] = json.loads((folder / "data/training/index.json").read_text())
    assert list(entry["left_out"]) == ["silent-copy1"]


def test_a_set_that_the_disk_cannot_hold_is_refused(training_project, loose, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(500_000))
    with pytest.raises(CorruptError, match=r"8 clips.*fewer copies"):
        build(training_project(loose))


def speech_of(folder):
    return Project(folder, POOL).training_sets["noisy"].speech


def test_no_tested_speaker_is_trained_on(small_project, training_project, table, tmp_path):
    sets, background = {"noisy": NOISY}, table.query("split == 'background'")
    assert set(speech_of(small_project(training_sets=sets))["id"]) == set(background["id"])

    table.to_csv(whole := tmp_path / "whole.csv", index=False)
    assert set(speech_of(training_project(whole))["id"]) == set(background["id"])

    table.drop(background.index).to_csv(tested := tmp_path / "tested.csv", index=False)
    background.drop(columns="split").to_csv(others := tmp_path / "others.csv", index=False)
    sources = {"corpus": str(tested), "background": str(others)}
    apart = speech_of(small_project(training_sets=sets, sources=sources))
    assert set(apart["id"]) == set(background["id"])
    with pytest.raises(CorruptError, match=r"no untested speaker; set split to enrol, or give"):
        speech_of(small_project(training_sets=sets, sources={"corpus": str(tested)}))


def test_a_trial_list_says_who_is_tested(small_project, table, tmp_path):
    (a1, a2, a3), (b1, b2, _) = (
        list(rows["id"])
        for _, rows in [*table.query("split == 'background'").groupby("speaker")][:2]
    )
    pairs = [(1, a1, a2), (1, a2, a3), (0, a1, b1), (1, b2, b1)]
    (trials := tmp_path / "trials.txt").write_text("".join("%s %s %s\n" % pair for pair in pairs))  # noqa: UP031
    table.to_csv(corpus := tmp_path / "corpus.csv", index=False)
    sources = {"corpus": str(corpus), "trials": str(trials)}

    speech = speech_of(small_project(sources=sources, training_sets={"noisy": NOISY}))
    listed = table["speaker"][table["id"].isin([a1, b1])]
    assert set(speech["id"]) == set(table["id"][~table["speaker"].isin(listed)])
    enrolled = small_project(sources=sources, training_sets={"noisy": NOISY | {"split": "enrol"}})
    assert set(speech_of(enrolled)["id"]) == {a1, b2}


def test_a_tables_own_split_holds_without_speakers(training_project, loose, set_params):
    rows = pd.DataFrame({"path": [f"{name}.flac" for name in "abc"]})
    rows.assign(split=["train", "train", "test"]).to_csv(path := loose / "all.csv", index=False)
    with pytest.raises(CorruptError, match="set split to train"):
        speech_of(folder := training_project(path))
    set_params(folder, training_sets={"noisy": NOISY | {"split": "train"}})
    assert list(speech_of(folder)["id"]) == ["a", "b"]
    soundfile.write(loose / "a.flac", soundfile.read(loose / "c.flac")[0] / 2, 16000)
    with pytest.raises(CorruptError, match="a test clip would be trained on"):
        speech_of(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": ["enrol", "Test"]}, "split: test clips are never trained on"),
        ({"targets": ["speach"]}, "did you mean 'speech'"),
        ({"copis": 2}, "did you mean 'copies'"),
        ({"chain": None}, "chain: a value is needed"),
        ({"chain": "noise:pink,snr=[0,5]"}, "noisy: a set has one chain"),
        ({"chain": "noise:pink,snr=5 codec:mulaw"}, "noisy: there is no speech target"),
        ({"chain": "noise:everything,snr=5"}, "is a test recording"),
    ],
)
def test_what_cannot_be_made_is_refused(small_project, voices, options, message):
    sources = {"corpus": str(voices), "everything": str(voices.parent)}
    folder = small_project(sources=sources, training_sets={"noisy": NOISY | options})
    with pytest.raises(CorruptError, match=message):
        speech_of(folder)


def test_dvc_yaml_must_fit_params_yaml(small_project, training_project, loose, set_params):
    older, yaml = small_project(), YAML()
    values = yaml.load(older / "dvc.yaml")
    del values["stages"]["training_sets"], values["plots"]
    yaml.dump(values, older / "dvc.yaml")
    (older / "data/training").mkdir(parents=True)
    (older / "data/training/mine.txt").write_text("no stage would delete this")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(older)
        stages.plan(POOL)
        assert "training_sets" not in stages.stage_names(Project(Path()))
    shutil.rmtree(older / "data/training")
    set_params(older, training_sets={"noisy": NOISY})
    with pytest.raises(CorruptError, match="add this line") as refusal:
        build(older)
    with (older / "dvc.yaml").open("a") as file:
        file.write(str(refusal.value).splitlines()[-1])
    added = yaml.load(older / "dvc.yaml")["stages"]["training_sets"]
    assert added == yaml.load(small_project() / "dvc.yaml")["stages"]["training_sets"]
    assert "24 clips of 4 speakers" in build(older)

    set_params(older, features=None, classifiers=None, suites={})
    with pytest.raises(CorruptError, match="lists no features"):
        build(older)
    with pytest.raises(CorruptError, match="no stages that evaluate"):
        build(training_project(loose, features=["mfcc"], suites={}))


def test_lhotse_gets_a_set_with_its_targets(training_project, loose, tmp_path):
    lhotse = pytest.importorskip("lhotse")
    build(folder := training_project(loose))
    export.command(folder, out := tmp_path / "out", "lhotse")
    rows, cuts = rows_of(folder).set_index("id"), lhotse.load_manifest(out / "cuts.jsonl.gz")
    assert len(cuts) == 8
    for cut in cuts:
        row = rows.loc[id := cut.supervisions[0].utterance]
        assert cut.recording.sources[0].source.endswith(f"/{id}.wav")
        assert cut.supervisions[0].gain_db == row["gain_db"]
        np.testing.assert_array_equal(cut.load_audio()[0], samples(row["audio"]))
        np.testing.assert_array_equal(cut.load_noise()[0], samples(row["noise"]))
        np.testing.assert_array_equal(cut.load_speech() + cut.load_noise(), cut.load_audio())
    with pytest.raises(CorruptError, match="did you mean 'noisy'"):
        export.command(folder, out, training_set="noisey")
