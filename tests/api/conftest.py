import shutil

import pandas as pd
import pytest


@pytest.fixture
def own_corpus(voices, tmp_path, monkeypatch):
    """A copy that a test may edit, as `c/corpus.csv` in the working folder."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(voices.parent, "c")
    return pd.read_csv("c/corpus.csv", dtype=str).assign(path=lambda rows: "c/" + rows["path"])
