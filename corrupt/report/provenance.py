"""Where the results came from, and what went wrong on the way."""

from typing import Any

import pandas as pd

from corrupt.report.content import Cell, Section, Table
from corrupt.report.findings import Findings, having
from corrupt.report.wording import count

_SPLITS = {"background": "Background", "enrol": "Enrolment", "test": "Test"}


def provenance(findings: Findings, corpus_name: str | None) -> Section:
    facts = _data(findings.run, corpus_name) | _method(findings)
    rows = [[Cell(name), Cell(value)] for name, value in facts.items()]
    run = Table("run", "The run", "What is needed to repeat it.", ["What", "Value"], rows, 2)
    results = findings.results
    return Section("origin", "Where it came from", [run, _refused(results), _unheard(results)])


def _data(run: dict[str, Any], corpus_name: str | None) -> dict[str, str]:
    corpus, basis = run["corpus"], run["split_by"] or "given"
    name = "synthetic voices" if run["synthetic_voices"] else corpus_name
    about = [name, corpus["layout"] and f"{corpus['layout']} layout"]
    synthetic = ["the voices"] * run["synthetic_voices"] + run["synthetic_noises"]
    facts = {
        "Corpus": ", ".join(filter(None, [*about, f"checksum {corpus['checksum']}"])),
        "Split": "as the corpus gives it" if basis == "given" else f"by {basis}".replace("_", " "),
        **{_SPLITS[split]: _size(size) for split, size in run["splits"].items()},
        "Synthetic": ", ".join(synthetic) or "nothing",
    }
    return facts | ({"Files skipped": f"{n:,}"} if (n := run["files_skipped"]) else {})


def _size(split: dict[str, Any]) -> str:
    amounts = count(split["speakers"], "speaker"), count(split["clips"], "clip")
    return f"{', '.join(amounts)}, {60 * split['hours']:,.1f} minutes" if split["clips"] else "none"


def _method(findings: Findings) -> dict[str, str]:
    run, statuses = findings.run, findings.results["status"].value_counts()
    settings, costs = run["settings"], run["settings"]["costs"]
    return {
        "Corrupted": "test and enrolment clips" if settings["sides"] == "both" else "test clips",
        "Enhanced": "test and training clips" if settings["enrol_enhanced"] else "test clips",
        "minDCF": "prior {p_target:g}, miss cost {c_miss:g}, false accept cost {c_fa:g}".format(
            **costs
        ),
        "Rows": ", ".join(f"{n:,} {status}" for status, n in statuses.items()),
        "Seed": str(run["seed"]),
        "Versions": ", ".join(f"{name} {version}" for name, version in run["versions"].items()),
    }


def _refused(results: pd.DataFrame) -> Table:
    refused = results[results["status"] != "ok"].groupby(["status", "reason"])["system"]
    rows = [
        [
            Cell(f"{row['status']}: {row['reason']}", f"as in {row['first']}"),
            Cell(f"{row['size']:,}"),
        ]
        for row in refused.agg(["first", "size"]).reset_index().to_dict("records")
    ]
    caption = "A failed row is a crash. An incompatible one is a combination that cannot exist."
    return Table("no-result", "Rows with no result", caption, ["Reason", "Rows"], rows)


def _unheard(results: pd.DataFrame) -> Table:
    tallies = ["n_failed", "n_failed_enrol"]
    sums = having(results, status="ok").groupby("system", sort=False)[tallies].sum()
    sums = sums[sums.any(axis=1)].sort_values("n_failed", ascending=False, kind="stable")
    rows = [[Cell(name), *(Cell(f"{n:,}") for n in counts)] for name, *counts in sums.itertuples()]
    caption = "Summed over conditions. Each such test clip counts as an error of the system."
    header = ["System", "Test clips", "Enrolment clips"]
    return Table("failed-clips", "Clips that a system could not process", caption, header, rows)
