"""A few lines for the terminal."""

import pandas as pd

_SYSTEM = ["enhancer", "feature", "classifier", "training", "fusion", "reference"]
_MOST_ROWS = 24


def summary(results: pd.DataFrame, means: pd.DataFrame) -> str:
    """Every row if they are few. Otherwise each suite's best blind system, by its mean EER."""
    counts = ", ".join(f"{n} {status}" for status, n in results["status"].value_counts().items())
    if len(results) <= _MOST_ROWS:
        rows, where, title = results[results["status"] == "ok"], "condition", "Results"
    else:
        blind = means[means["reference"] == "none"].sort_values("eer", kind="stable")
        rows, where = blind.drop_duplicates("suite").sort_index(), "suite"
        title = "The best blind system of each suite"
    lines = [f"{len(results)} rows: {counts}."]
    if len(rows):
        usual = {"training": "clean", "fusion": "none", "reference": "none"}
        shown = [name for name in _SYSTEM if (rows[name] != usual.get(name)).any()]
        figures = {name: _with_interval(rows, name) for name in ("accuracy", "eer")}
        table = rows[[where, *shown]].assign(**figures).to_string(index=False)
        lines += [f"{title}, in % with 95% intervals:", table]
    if results["synthetic"].any():
        lines.append("Rows marked `synthetic` use built-in voices or noises.")
    return "\n".join(lines)


def _with_interval(rows: pd.DataFrame, name: str) -> list[str]:
    figures = 100 * rows[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
    return ["{:.1f} ({:.1f} to {:.1f})".format(*row).replace("nan", "n/a") for row in figures]
