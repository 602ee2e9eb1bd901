import pandas as pd
import pytest
import soundfile

from corrupt.classifiers.classifier import CLASSIFIERS
from corrupt.cli import evaluate
from corrupt.features.feature import FEATURES

NEED_A_FILE = {"onnx", "speechbrain", "python", "table"}
SMALL = {"ivector": "ivector:components=4,dimensions=6", "gmm": "gmm:4", "gmm_ubm": "gmm_ubm:8"}


def few_speakers(data, folder):
    """Two seconds of each of 36 clips, of three enrolled and three background speakers."""
    rows = pd.read_csv(data / "librispeech_split.csv", dtype=str)
    background = rows["split"] == "background"
    speakers = [
        *rows["speaker"][background].unique()[:3],
        *rows["speaker"][~background].unique()[:3],
    ]
    rows = rows[rows["speaker"].isin(speakers)].reset_index(drop=True)
    quota = rows["split"].map({"background": 4, "enrol": 5, "test": 3})
    rows = rows[rows.groupby(["speaker", "split"]).cumcount() < quota]
    for n, path in rows["path"].items():
        soundfile.write(folder / f"{n}.flac", *soundfile.read(data / path, frames=32_000))
    rows.assign(path=[f"{n}.flac" for n in rows.index]).to_csv(folder / "few.csv", index=False)
    return folder / "few.csv"


def cross(data, folder, classifiers):
    names = [name for name in FEATURES.names() if name not in NEED_A_FILE]
    features = [*(SMALL.get(name, name) for name in names), "tdop+gtcc+mfcc"]
    options = {"feature": features, "classifier": classifiers, "quality_clips": 0, "jobs": 1}
    evaluate.command(few_speakers(data, folder), folder / "out", **options)
    results = pd.read_parquet(folder / "out/results.parquet")
    assert len(results) == len(features) * len(classifiers)
    ok, refused = (results[results["status"] == status] for status in ("ok", "incompatible"))
    assert len(ok) + len(refused) == len(results)
    assert ok[["accuracy", "eer", "min_dcf"]].notna().all(axis=None) and not ok["n_failed"].any()
    assert refused["reason"].notna().all() and refused["eer"].isna().all()
    assert set(ok["classifier"]) == set(classifiers)
    return ok, features


def test_every_feature_meets_every_classifier(data, tmp_path):
    names = [name for name in CLASSIFIERS.names() if name != "cnn_svm"]
    ok, features = cross(data, tmp_path, [SMALL.get(name, name) for name in names])
    assert set(ok["feature"]) == set(features)
    assert ok.groupby("feature")["eer"].min().max() < 0.35


def test_every_feature_meets_the_network(data, tmp_path):
    pytest.importorskip("torch")
    cross(data, tmp_path, ["cnn_svm:2"])
