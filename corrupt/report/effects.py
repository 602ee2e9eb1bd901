"""Which enhancers help or harm which recogniser."""

from collections.abc import Iterator

import pandas as pd

from corrupt.report.content import Cell, Section, Table
from corrupt.report.findings import Findings, Row, having
from corrupt.report.rankings import oracles
from corrupt.report.wording import ABSENT, change_cell

_MEANINGS = {
    "eer": ("EER", "Below zero is better."),
    "accuracy": ("accuracy", "Above zero is better."),
}


def enhancer_effects(findings: Findings) -> Section:
    effects = compared(findings, of_oracles=False)
    return Section("enhancers", "Enhancers", list(_tables(findings, effects, "enhancer")))


def oracle_bounds(findings: Findings) -> Section:
    effects = compared(findings, of_oracles=True)
    return Section("oracles", "Oracles", [oracles(findings), *_tables(findings, effects, "oracle")])


def compared(findings: Findings, *, of_oracles: bool) -> pd.DataFrame:
    effects = findings.effects.dropna(subset="difference")
    return effects[(effects["reference"] != "none") == of_oracles]


def _tables(findings: Findings, effects: pd.DataFrame, kind: str) -> Iterator[Table]:
    suites = list(effects["suite"].unique())
    for metric in findings.metrics:
        name, meaning = _MEANINGS[metric]
        rows = having(effects, metric=metric)
        if rows.empty:
            continue
        caption = (
            f"The change in {name} from the same recogniser with no enhancer, in points, pooled "
            f"over each suite. {meaning} “Helps” and “harms” hold after Holm’s correction for "
            f"{rows['n_comparisons'].iloc[0]:,} comparisons; the 95% intervals are not corrected. "
            "Rows with the most verdicts come first."
        )
        yield Table(
            f"{kind}-effects-{metric}",
            f"What each {kind} does to {name}",
            caption,
            [f"{kind.capitalize()} and recogniser", *suites],
            _rows(rows, suites),
            folded=kind == "oracle" or metric != "eer",
        )


def _rows(effects: pd.DataFrame, suites: list[str]) -> list[list[Cell]]:
    pairs: dict[tuple[str, str], dict[str, Cell]] = {}
    for row in effects.to_dict("records"):
        pairs.setdefault((row["treatment"], row["recogniser"]), {})[row["suite"]] = _cell(row)
    rows = [
        [Cell(*names), *(cells.get(suite, ABSENT) for suite in suites)]
        for names, cells in pairs.items()
    ]
    return sorted(rows, key=lambda row: -sum(bool(cell.verdict) for cell in row))


def _cell(row: Row) -> Cell:
    verdict = "" if row["verdict"] == "unclear" else row["verdict"]
    return change_cell(row["difference"], row["low"], row["high"], verdict)
