import pickle
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import corrupt
from corrupt.core.errors import IncompatibleError

CLIP = corrupt.Clip(np.sin(np.arange(4000, dtype=np.float32)), 16000, id="007")
MODULE = """
import numpy as np
import corrupt

def peak(samples, rate):
    samples *= 2
    return [[samples.max(), rate]]

def rows(samples, rate):
    return np.array([[1, 10], [3, 10]])

def broken(samples, rate):
    return [np.nan]

def nothing(samples, rate):
    pass

class Count(corrupt.Feature):
    seen: int = 0
    learns = property(lambda self: True)

    def fit(self, background):
        return self.model_copy(update={"seen": len(list(background))})

    def extract(self, clip):
        return corrupt.Features(np.float32([self.seen]))
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "my_features.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield "python:my_features"
    del sys.modules["my_features"]


def test_a_function_gives_a_vector_and_cannot_touch_the_clip(mine, tmp_path):
    feature = corrupt.feature(f"{mine}.peak,file=weights,serial=true", {"weights": tmp_path})
    found = pickle.loads(pickle.dumps(feature)).extract(CLIP)
    np.testing.assert_allclose(found.vector, [2, 16000], 1e-4)
    assert CLIP.samples.max() <= 1
    assert "my_features" in feature.code() and feature.files() == [tmp_path]
    assert feature.single_worker and not feature.framewise


def test_a_functions_frames_are_pooled_and_kept_if_declared(mine):
    assert corrupt.feature(f"{mine}.rows")(CLIP.samples, 16000).tolist() == [2, 10, 1, 0]
    assert corrupt.feature(f"{mine}.rows,frames=true").extract(CLIP).frames.shape == (2, 2)


def test_a_functions_bad_output_is_refused(mine):
    with pytest.raises(corrupt.ClipError, match="NaN"):
        corrupt.feature(f"{mine}.broken").extract(CLIP)
    with pytest.raises(corrupt.CorruptError, match="array of numbers"):
        corrupt.feature(f"{mine}.nothing").extract(CLIP)


def test_a_fusion_learns_and_runs_as_its_parts_need(mine):
    fused = corrupt.feature(f"tdop+{mine}.peak,serial=true+{mine}.Count")
    assert fused.learns and fused.single_worker
    assert fused.fit([CLIP] * 3).extract(CLIP).vector[-1] == 3
    assert fused.extract(CLIP).vector[-1] == 0


def test_a_table_is_keyed_by_id_and_condition(tmp_path):
    path = tmp_path / "a+b.parquet"
    rows = {"id": "007", "condition": ["clean", "mask:n95"], "embedding": [[1, 2], [3, np.nan]]}
    pd.DataFrame(rows).to_parquet(path)
    table = corrupt.feature(f"table:{path}")
    assert table.files() == [path] and table.extract(CLIP).vector.tolist() == [1, 2]
    assert not corrupt.feature(f"table:{path}+mfcc").hears_audio
    with pytest.raises(corrupt.ClipError, match="NaN"):
        table.extract(replace(CLIP, condition="mask:n95"))
    with pytest.raises(corrupt.CorruptError, match="no row for '7'"):
        table.extract(replace(CLIP, id="7"))


def test_a_table_without_conditions_serves_only_clean_clips(tmp_path):
    path = tmp_path / "table.csv"
    for value in (2, 30):
        path.write_text(f"id,duration,embedding_0,embedding_1\n007,9,1,{value}\n")
        assert corrupt.feature(f"table:{path}").extract(CLIP).vector.tolist() == [1, value]
    noisy = corrupt.Chain("noise:awgn,snr=5")(CLIP.samples, 16000, key="007")
    with pytest.raises(IncompatibleError, match="noise:awgn,snr=5"):
        corrupt.feature(f"table:{path}").extract(noisy)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "cannot be read"),
        ("name,embedding_0\na,1\n", "column named id"),
        ("id,x\na,1\n", "embedding_0"),
        ("id,embedding_0\na,high\n", "must be numbers"),
        ("id,embedding_0\na,1\na,2\n", "two rows"),
    ],
)
def test_a_bad_table_is_refused_at_once(tmp_path, content, message):
    (tmp_path / "bad.csv").write_text(content)
    with pytest.raises(corrupt.CorruptError, match=f"bad.csv: .*{message}"):
        corrupt.feature(f"table:{tmp_path}/bad.csv")
