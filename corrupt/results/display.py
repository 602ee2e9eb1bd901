"""Results as a table in a notebook."""

from collections.abc import Sequence
from html import escape

import pandas as pd

from corrupt.report.claims import synthetic_note
from corrupt.report.systems import system_names

_MOST_ROWS = 60
_FIGURES = {
    "eer": ("EER, %", 100, 1),
    "accuracy": ("Accuracy, %", 100, 1),
    "min_dcf": ("minDCF", 1, 2),
}


def html_summary(results: pd.DataFrame, means: pd.DataFrame, notes: Sequence[str]) -> str:
    """Every row if they are few, and otherwise each suite's means."""
    is_short = len(results) <= _MOST_ROWS
    rows, where = (results, "condition") if is_short else (means, "suite")
    shown = pd.DataFrame({where.capitalize(): rows[where], "System": system_names(rows)})
    for name, (title, scale, digits) in _FIGURES.items():
        if rows[name].notna().any():
            figures = scale * rows[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
            shown[title] = [_with_interval(*row, digits=digits) for row in figures]
    if is_short and (results["status"] != "ok").any():
        reasons = results["status"] + ": " + results["reason"]
        shown["Not scored"] = reasons.where(results["status"] != "ok", "")
    counts = ", ".join(f"{n:,} {status}" for status, n in results["status"].value_counts().items())
    lines = [f"Rows: {counts}. In brackets, 95% intervals. All columns are in .table.", *notes]
    if synthetic := synthetic_note(results):
        lines.append(synthetic)
    table = shown.to_html(index=False, max_rows=_MOST_ROWS, justify="left", border=0)
    return f"<div>{table}<p>{'<br>'.join(map(escape, lines))}</p></div>"


def _with_interval(value: float, low: float, high: float, *, digits: int) -> str:
    interval = "" if pd.isna(low) else f" ({low:.{digits}f}–{high:.{digits}f})"
    return "" if pd.isna(value) else f"{value:.{digits}f}{interval}"
