"""Timing one side of some cases, in that side's own environment.

python -m evaluation.benchmark.timing DATA tiny|full ours|peer MODULE PATTERN OUT
"""

import importlib
import pickle
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evaluation.benchmark.case import Case, Inputs
from evaluation.benchmark.page import Table

_AT_LEAST_S, _LONG_S = 0.5, 8.0
_LONGEST_WARM_UP_S = 60.0  # after an install, a first call can spend 15 s in compiling


def cases_of(module: str, pattern: str) -> list[Case]:
    cases = importlib.import_module(f"evaluation.benchmark.cases.{module}").CASES
    return [case for case in cases if re.search(pattern, f"{module} {case.name}", re.IGNORECASE)]


def timed(work: Callable[[], Any], once: bool) -> tuple[float, Any]:
    """The median seconds after a first call that warms up. Long work is timed only once."""
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < _AT_LEAST_S:
        start = time.perf_counter()
        output = work()
        times.append(time.perf_counter() - start)
        if once or times[-1] > (_LONG_S if times[1:] else _LONGEST_WARM_UP_S):
            return times[-1], output
    return statistics.median(times[1:]), output


def tabulate(name: str, measure: Callable[[Inputs], Table]) -> None:
    """The program of a module that has no peer, and makes its own table."""
    data, size = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        table = measure(Inputs(Path(data), Path(scratch), tiny=size == "tiny"))
    print(table)
    if size != "tiny":
        table.write(name)


def main(data: str, size: str, side: str, module: str, pattern: str, out: str) -> None:
    measured = {}
    for case in cases_of(module, pattern):
        if set_up := getattr(case, side):
            random.seed(0)  # the peers draw their speeds and excerpts from it
            with tempfile.TemporaryDirectory() as scratch:
                inputs = Inputs(Path(data), Path(scratch), tiny=size == "tiny")
                measured[case.name] = timed(set_up(inputs), once=inputs.tiny)
    Path(out).write_bytes(pickle.dumps(measured))


if __name__ == "__main__":
    main(*sys.argv[1:])
