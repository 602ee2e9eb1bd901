"""Exporting trial lists and scores as the text that other toolkits read."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corrupt.core.atomic import write_atomically
from corrupt.core.errors import CorruptError
from corrupt.datasets.exports.names import Names, one_word
from corrupt.datasets.naming import condition_folder
from corrupt.manifests.tables import write_csv

MAX_PAIRS = 5_000_000


def crossed_trials(manifest: pd.DataFrame) -> pd.DataFrame:
    """Every enrolment clip against every test clip."""
    enrol, test = (manifest[manifest["split"] == split] for split in ("enrol", "test"))
    if enrol.empty or test.empty:
        raise CorruptError("trials need enrol and test clips; start from `corrupt manifest`")
    if len(enrol) * len(test) > MAX_PAIRS:
        raise CorruptError(
            f"{len(enrol):,} enrolment and {len(test):,} test clips make more than "
            f"{MAX_PAIRS:,} trials; give the project a trial list"
        )
    pairs = enrol[["id", "speaker"]].merge(test[["id", "speaker"]], "cross")
    target = pairs["speaker_x"] == pairs["speaker_y"]
    return pd.DataFrame({"enrol": pairs["id_x"], "test": pairs["id_y"], "target": target})


def export_trials(
    manifest: pd.DataFrame, trials: pd.DataFrame, enrolled_under: Mapping[str, str], out: Path
) -> None:
    """A list for each tested condition, given with the condition of its enrolment audio.

    VoxCeleb's form names the files of a WAV export, and Kaldi's form the toolkit ids.
    """
    names = Names(manifest)
    for tested, enrolled in enrolled_under.items():
        stem = out / "trials" / condition_folder(tested)
        paths, ids = (
            trials.assign(
                enrol=trials["enrol"].map({id: name(id, enrolled) for id in {*trials["enrol"]}}),
                test=trials["test"].map({id: name(id, tested) for id in {*trials["test"]}}),
            )
            for name in (names.path, names.toolkit_id)
        )
        _write_lines(stem.with_suffix(".kaldi"), ids["enrol"], ids["test"], _labels(trials))
        if any(re.search(r"\s", path) for path in {*paths["enrol"], *paths["test"]}):
            write_csv(paths, stem.with_suffix(".csv"))
        else:
            bits = np.where(trials["target"], "1", "0")
            _write_lines(stem.with_suffix(".txt"), bits, paths["enrol"], paths["test"])


def export_scores(rows: Iterable[tuple[Mapping[str, str], pd.DataFrame]], out: Path) -> int:
    """A file of `enrol test score label` for each result row, and `scores.csv` to tell them apart.

    A row comes as its labels and its trials.
    """
    index = []
    for labels, trials in rows:
        system = " ".join(value for key, value in labels.items() if key != "condition")
        path = f"scores/{condition_folder(labels['condition'])}/{condition_folder(system)}.txt"
        sides = (trials[side].astype("category").map(one_word) for side in ("enrol", "test"))
        _write_lines(out / path, *sides, trials["score"].to_numpy().astype(str), _labels(trials))
        index.append({**labels, "path": path})
    if index:
        write_csv(pd.DataFrame(index), out / "scores.csv")
    return len(index)


def _labels(trials: pd.DataFrame) -> NDArray[np.str_]:
    return np.where(trials["target"], "target", "nontarget")


def _write_lines(path: Path, *columns: "pd.Series[str] | NDArray[np.str_]") -> None:
    rows = zip(*(column.tolist() for column in columns), strict=True)
    write_atomically(path, "".join(" ".join(row) + "\n" for row in rows))
