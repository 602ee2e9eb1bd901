"""What users wait for: start-up, and a `dvc repro` with nothing to do."""

import csv
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evaluation.benchmark.case import Case, Inputs
from evaluation.benchmark.cases.chains import run


def bare_typer(inputs: Inputs) -> Callable[[], Any]:
    script = (
        "import typer\napp = typer.Typer(rich_markup_mode=None)\napp.command()(lambda: 0)\napp()"
    )
    return lambda: run(sys.executable, "-c", script, "--help")


def small_split(inputs: Inputs, n_tests: int = 1) -> Path:
    """Each speaker's first test clips, with half of the background. When tiny, four speakers."""
    with (inputs.data / "librispeech_split.csv").open() as file:
        rows = list(csv.DictReader(file))
    quota = {"background": 4, "enrol": 1 if inputs.tiny else 99, "test": n_tests}
    tested = sorted({row["speaker"] for row in rows if row["split"] == "test"})
    speakers = [*tested[:3], rows[0]["speaker"]]
    seen: Counter[tuple[str, str]] = Counter()
    with (path := inputs.scratch / "split.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for row in rows:
            seen[key := (row["speaker"], row["split"])] += 1
            if seen[key] <= quota[row["split"]] and (row["speaker"] in speakers or not inputs.tiny):
                writer.writerow({**row, "path": inputs.data / row["path"]})
    return path


def idle_repro(inputs: Inputs) -> Callable[[], Any]:
    from ruamel.yaml import YAML

    run("corrupt", "init", project := inputs.scratch / "p", "--corpus", small_split(inputs))
    if inputs.tiny:
        params = YAML().load(project / "params.yaml")
        YAML().dump({**params, "suites": {"one": ["mask:n95"]}}, project / "params.yaml")
    run("dvc", "repro", cwd=project)
    return lambda: run("dvc", "repro", cwd=project)


def idle_dvc(inputs: Inputs) -> Callable[[], Any]:
    stages = [f"  s{n}: {{cmd: touch {n}.txt, outs: [{n}.txt]}}\n" for n in range(10)]
    (inputs.scratch / "dvc.yaml").write_text("".join(["stages:\n", *stages]))
    run("git", "init", cwd=inputs.scratch)
    (inputs.scratch / ".dvc").mkdir()
    (inputs.scratch / ".dvc/config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    run("dvc", "repro", cwd=inputs.scratch)
    return lambda: run("dvc", "repro", cwd=inputs.scratch)


CASES = [
    Case(
        "`corrupt --help`",
        lambda _: lambda: run("corrupt", "--help"),
        bare_typer,
        "a bare Typer program",
        1 / 2,
    ),
    Case("`dvc repro` with nothing to do", idle_repro, idle_dvc, "DVC, ten empty stages", 1 / 3),
]
