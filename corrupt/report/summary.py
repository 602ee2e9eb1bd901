"""A few lines for the terminal, as an evaluation ends."""

from collections.abc import Sequence

import pandas as pd

from corrupt.evaluation.comparisons import ranked
from corrupt.report.claims import (
    System,
    at_chance,
    failed_clips_note,
    preferred,
    synthetic_note,
    tied,
    unbeaten,
)
from corrupt.report.markup import aligned
from corrupt.report.systems import MARK_NOTE, system_names

_MOST_ROWS = 24
_AT_CHANCE = "EER not clearly better than chance"


def summary(results: pd.DataFrame, means: pd.DataFrame) -> str:
    """Every row if they are few. Otherwise each suite's best blind system, or simplest in a tie."""
    counts = ", ".join(f"{n:,} {status}" for status, n in results["status"].value_counts().items())
    if len(results) <= _MOST_ROWS:
        rows = results[results["status"] == "ok"]
        rows = rows.sort_values("reference", key=lambda given: given != "none", kind="stable")
        where, title = "condition", "Results"
        notes = [_AT_CHANCE if at_chance(row) else "" for row in rows.to_dict("records")]
    else:
        blind = ranked(means[means["reference"] == "none"])
        suites = blind.sort_index()["suite"].unique()
        rankings = [blind[blind["suite"] == suite].to_dict("records") for suite in suites]
        rows = pd.DataFrame(
            [dict(preferred(ranking)) for ranking in rankings], columns=means.columns
        )
        where, title = "suite", "The blind system to choose in each suite"
        notes = list(map(_standing, rankings))
    lines = [f"{len(results):,} row{'s' * (len(results) != 1)}: {counts}."]
    if len(rows):
        columns = {where: list(rows[where]), "system": list(system_names(rows))}
        for name in ("accuracy", "eer"):
            if rows[name].notna().any():
                columns[name] = _with_interval(rows, name)
        columns[""] = notes
        lines += [f"{title}, in % with 95% intervals:", *aligned(columns)]
    if failures := failed_clips_note(results):
        lines.append(failures)
    if rows["uses_test_statistics"].any():
        lines.append(MARK_NOTE)
    if synthetic := synthetic_note(results):
        lines.append(synthetic)
    return "\n".join(lines)


def _standing(ranking: Sequence[System]) -> str:
    """Of the preferred one of a suite's ranked systems."""
    if at_chance(preferred(ranking)):
        return _AT_CHANCE
    if n_tied := len(tied(ranking)) - 1:
        return f"a tie with {n_tied:,} of {len(ranking) - 1:,} others, none of them simpler"
    if rivals := unbeaten(ranking):
        return f"not clearly better than {len(rivals):,} of {len(ranking) - 1:,} others"
    return "best, by paired tests" if len(ranking) > 1 else ""


def _with_interval(rows: pd.DataFrame, name: str) -> list[str]:
    figures = 100 * rows[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
    texts = ("{:5.1f} ({:.1f} to {:.1f})".format(*row) for row in figures)
    return [text.replace(" (nan to nan)", "").replace("nan", "n/a") for text in texts]
