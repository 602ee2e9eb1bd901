"""The summary of the `robust` study, with the speakers who chose the system apart from the rest.

python evaluation/studies/held_out.py PROJECT    writes robust.csv beside this file

A row with `n_rows` is a mean over the corrupted conditions. Rates are fractions.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from corrupt.evaluation.comparisons import SYSTEM, pooled_means
from corrupt.evaluation.metrics import HEADLINES, Measures, Trials, measure

N_CHOOSING = 14


def measured(trials: pd.DataFrame, group: str) -> Measures:
    """Over the test clips of a group of speakers, against every enrolled speaker."""
    speakers, models = np.unique(trials["enrol"].astype(str), return_inverse=True)
    tests, target = pd.factorize(trials["test"])[0], trials["target"].to_numpy()
    talkers = models[target][tests]
    chose = speakers.astype(int).argsort().argsort()[talkers] < N_CHOOSING
    kept = {"first14": chose, "other15": ~chose, "all29": chose | ~chose}[group]
    columns = trials["score"].to_numpy(), target, tests, talkers, models
    return measure(Trials(*(column[kept] for column in columns), len(speakers), True))


def summary(folder: Path) -> pd.DataFrame:
    scores = pd.read_parquet(folder / "scores")
    labels = ["condition", *SYSTEM]
    cells, measures = [], []
    for group in ("first14", "other15", "all29"):
        for values, trials in scores.groupby(labels, observed=True):
            row = dict(zip(labels, values, strict=True))
            if row["fusion"] != "none" or row["feature"] == "mfcc" or group == "all29":
                measures.append(measured(trials, group))
                suite = "clean" if row["condition"] == "clean" else "corrupted"
                cells.append({"speakers": group, "suite": suite, **row, **measures[-1].values})
    rows = pd.DataFrame(cells).assign(status="ok")
    replicates = {name: np.array([one.replicates[name] for one in measures]) for name in HEADLINES}
    means = pooled_means(rows, replicates, ["speakers", "suite", *SYSTEM])
    system = "enhancer == 'wiener' and fusion != 'none' and training == 'multi'"
    shown = f"{system} or enhancer == 'none' and feature == 'mfcc' and training == 'clean'"
    table = pd.concat([means.query("suite != 'clean'"), rows.query(f"suite == 'clean' or {shown}")])
    figures = [name + end for name in ("accuracy", "eer") for end in ("", "_low", "_high")]
    return table[["speakers", "suite", "n_rows", "condition", *SYSTEM[:2], *SYSTEM[3:], *figures]]


if __name__ == "__main__":
    table = summary(Path(sys.argv[1], "evaluation")).round(3)
    table.to_csv(Path(__file__).with_name("robust.csv"), index=False, float_format="%g")
