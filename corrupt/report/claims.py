"""What the tables allow the report and the terminal to say."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

_CHANCE_EER = 0.5

System = Mapping[Any, Any]
"""A row of `means.parquet` or of `results.parquet`."""


def at_chance(system: System) -> bool:
    """Whether its EER, or the interval if it has one, reaches that of guessing."""
    return bool(system["eer"] >= _CHANCE_EER or system["eer_high"] >= _CHANCE_EER)


def unbeaten(ranking: Sequence[System]) -> list[System]:
    """The other systems that a paired test does not show to be worse than the first.

    The first is the best if there are none. As it must win every test, that claim needs no
    correction for their number.
    """
    return [system for system in ranking[1:] if not system.get("eer_vs_first_low", 0) > 0]


def tied(ranking: Sequence[System]) -> list[System]:
    """The first system, and those of as many conditions that a paired test cannot tell from it."""
    tested = [system for system in unbeaten(ranking) if pd.notna(system.get("eer_vs_first_low"))]
    return [*ranking[:1], *(rival for rival in tested if rival["n_rows"] == ranking[0]["n_rows"])]


def preferred(ranking: Sequence[System]) -> System:
    """The simplest of the systems that tie for first place, and of those the first."""
    return min(tied(ranking), key=n_extras)


def n_extras(system: System) -> int:
    """How many parts a system has beyond a feature and a classifier trained on clean speech."""
    n_enhancers = 0 if system["enhancer"] == "none" else 1 + system["enhancer"].count("+")
    others = system["fusion"] != "none", system["training"] != "clean"
    return n_enhancers + sum(others) + int(system["uses_test_statistics"])


def n_failed_clips(results: pd.DataFrame) -> "pd.Series[int]":
    """The test and enrolment clips that each row's system could not process."""
    return results[["n_failed", "n_failed_enrol"]].fillna(0).sum(axis=1)


def synthetic_note(results: pd.DataFrame) -> str:
    """Empty if every row is of real recordings."""
    if not (n_rows := int(results["synthetic"].sum())):
        return ""
    return (
        f"Built-in voices or noises, which are synthetic, are in {n_rows:,} of the rows; "
        "the column `synthetic` says which."
    )


def failed_clips_note(results: pd.DataFrame) -> str:
    """Empty if every system processed every clip."""
    failed = n_failed_clips(results)
    if not failed.any():
        return ""
    return (
        f"Clips failed in {(failed > 0).sum():,} of the rows, up to {failed.max():,} in one, and "
        "failed test clips count as errors. failures.parquet names each clip and its reason."
    )
