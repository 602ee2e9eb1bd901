"""A few lines for the terminal, as an evaluation ends."""

import pandas as pd

from corrupt.report.systems import MARK_NOTE, ranked, system_names

_MOST_ROWS = 24


def summary(results: pd.DataFrame, means: pd.DataFrame) -> str:
    """Every row if they are few. Otherwise each suite's best blind system, by its mean EER."""
    counts = ", ".join(f"{n:,} {status}" for status, n in results["status"].value_counts().items())
    if len(results) <= _MOST_ROWS:
        rows = results[results["status"] == "ok"]
        rows = rows.sort_values("reference", key=lambda given: given != "none", kind="stable")
        where, title = "condition", "Results"
    else:
        rows = ranked(means[means["reference"] == "none"]).drop_duplicates("suite").sort_index()
        where, title = "suite", "The best blind system of each suite"
    lines = [f"{len(results):,} row{'s' * (len(results) != 1)}: {counts}."]
    if len(rows):
        columns = {where: list(rows[where]), "system": list(system_names(rows))}
        for name in ("accuracy", "eer"):
            if rows[name].notna().any():
                columns[name] = _with_interval(rows, name)
        lines += [f"{title}, in % with 95% intervals:", *_aligned(columns)]
    if n_short := (results[["n_failed", "n_failed_enrol"]].sum(axis=1) > 0).sum():
        lines.append(
            f"Clips failed in {n_short:,} of the rows: see `n_failed` and `n_failed_enrol`."
        )
    if rows["uses_test_statistics"].any():
        lines.append(MARK_NOTE)
    if results["synthetic"].any():
        lines.append("Rows marked `synthetic` use built-in voices or noises.")
    return "\n".join(lines)


def _with_interval(rows: pd.DataFrame, name: str) -> list[str]:
    figures = 100 * rows[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
    texts = ("{:5.1f} ({:.1f} to {:.1f})".format(*row) for row in figures)
    return [text.replace(" (nan to nan)", "").replace("nan", "n/a") for text in texts]


def _aligned(columns: dict[str, list[str]]) -> list[str]:
    padded = [
        [text.ljust(max(map(len, [title, *texts]))) for text in [title, *texts]]
        for title, texts in columns.items()
    ]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
