"""Time corrupt beside its peers, on one thread, and write the table in docs/speed.md."""

import argparse
import os
import pickle
import pkgutil
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from evaluation.benchmark.case import Case
from evaluation.benchmark.timing import cases_of

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "speed.md"
HEADER = "| Work | ms | Peer | Peer's ms | Ratio | Target |\n|---|--:|---|--:|--:|---|\n"
THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real recordings")
    parser.add_argument("--peers", type=Path, required=True, help="the peers' Python")
    parser.add_argument("--only", default="", help="a pattern of the cases' modules or names")
    parser.add_argument("--tiny", action="store_true", help="only check that every case works")
    options = parser.parse_args()
    if not (options.data / "librispeech_split.csv").exists():
        parser.error("give the recordings, as in: make bench DATA=folder (see docs/development.md)")

    disagreeing = []
    for module in (found.name for found in pkgutil.iter_modules([str(HERE / "cases")])):
        if not (cases := cases_of(module, options.only)):
            continue
        ours = run_side(Path(sys.executable), "ours", module, options)
        peers = run_side(options.peers, "peer", module, options)
        rows = [row(case, ours[case.name][0], peers.get(case.name, [None])[0]) for case in cases]
        print("".join(rows), end="", flush=True)
        wrong = [c for c in cases if c.agree and not c.agree(ours[c.name][1], peers[c.name][1])]
        disagreeing += [case.name for case in wrong]
        if not (options.tiny or wrong) and cases == cases_of(module, ""):
            write_table(module, rows)
    if disagreeing:
        sys.exit(f"The two sides' outputs disagree in: {'; '.join(disagreeing)}")


def run_side(
    python: Path, side: str, module: str, options: argparse.Namespace
) -> dict[str, tuple[float, Any]]:
    environment = {**os.environ, **dict.fromkeys(THREADS, "1"), "CORRUPT_JOBS": "1"}
    environment["PATH"] = f"{python.absolute().parent}{os.pathsep}{os.environ['PATH']}"
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        out, size = Path(folder, "times"), "tiny" if options.tiny else "full"
        arguments = [side, module, options.only, options.data.resolve(), out, size]
        command = [python.absolute(), "-m", "evaluation.benchmark.timing", *arguments]
        subprocess.run(command, check=True, env=environment)
        return pickle.loads(out.read_bytes())


def row(case: Case, ours_s: float, peer_s: float | None) -> str:
    cells = [case.name, figure(1000 * ours_s), "", "", "", ""]
    if peer_s is not None:
        ratio = peer_s / ours_s
        cells[2:5] = case.peer_name, figure(1000 * peer_s), f"{figure(ratio, 2)}×"
        if case.target:
            cells[5] = f"{case.target:.2g}×, {'met' if ratio >= case.target else '**missed**'}"
    return f"| {' | '.join(cells)} |\n"


def figure(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if value >= 10**digits - 0.5 else f"{value:#.{digits}g}".rstrip(".")


def write_table(module: str, rows: list[str]) -> None:
    """Replace the table that follows the module's mark."""
    mark = f"<!-- {module} -->\n"
    table = mark + HEADER + "".join(rows)
    page, found = re.subn(rf"{mark}(\|.*\n)*", lambda _: table, PAGE.read_text("utf-8"))
    if not found:
        sys.exit(f"{PAGE} lacks the line {mark}")
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
