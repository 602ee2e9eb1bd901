import pandas as pd
import pytest

from corrupt.core.errors import CorruptError
from corrupt.manifests.msfm import CELL, msfm_design


def manifest(n_speakers, n_tests):
    splits = ["enrol"] + ["test"] * n_tests
    rows = [
        (f"{s}/{n}", str(s), split) for s in range(n_speakers) for n, split in enumerate(splits)
    ]
    return pd.DataFrame(rows, columns=["id", "speaker", "split"])


def test_the_full_design_has_every_test_utterance_in_every_cell():
    design = msfm_design(manifest(3, 2), "full", 0)
    assert list(design) == ["id", "speaker", "mask", "microphone", "distance", "environment"]
    assert design.groupby(CELL)["id"].nunique().tolist() == [6] * (4 * 3 * 3 * 2)


@pytest.mark.parametrize("n_tests", [7, 30])
def test_the_papers_design_has_the_counts_of_its_table(n_tests):
    design = msfm_design(manifest(25, n_tests), "paper", 0)
    groups = design.groupby([design["mask"] != "none", "distance"])
    assert groups.size().tolist() == [200 + 63, 63, 63, 240 + 63, 63, 63]
    assert groups["speaker"].nunique().tolist() == [20, 7, 7, 20, 7, 7]
    assert groups["microphone"].nunique().tolist() == [3, 1, 1, 3, 3, 1]
    assert design.groupby("subset").size().tolist() == [200, 63, 63, 63, 240, 63, 63, 63]
    assert not design.duplicated(["id", *CELL]).any() and not design["id"].str.endswith("/0").any()
    assert design.groupby(CELL[:3])["environment"].nunique().min() == 2


def test_the_design_depends_on_the_seed_alone():
    rows = manifest(25, 8)
    design = msfm_design(rows, "paper", 0)
    pd.testing.assert_frame_equal(msfm_design(rows[::-1], "paper", 0), design)
    assert not msfm_design(rows, "paper", 1).equals(design)


def test_a_corpus_too_small_or_already_masked_is_refused():
    with pytest.raises(CorruptError, match="need 20 test speakers"):
        msfm_design(manifest(19, 9), "paper", 0)
    with pytest.raises(CorruptError, match="recorded with masks"):
        msfm_design(manifest(2, 2).assign(mask="n95"), "full", 0)
