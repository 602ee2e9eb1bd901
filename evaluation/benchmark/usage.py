"""The wall time and peak memory of a command. Linux only, as the peak is read from /proc."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_mb: int
    """The resident size of the largest of its processes."""


def usage_of(command: Sequence[object], folder: Path, n_workers: int = 2) -> Usage:
    environment = {**os.environ, "CORRUPT_JOBS": str(n_workers)}
    environment.pop("CORRUPT_SCHEDULER", None)
    peak_kb, started = 0, time.perf_counter()
    words = list(map(str, command))
    top = psutil.Popen(words, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    while top.poll() is None:
        with suppress(psutil.Error, OSError):  # a process may end while it is looked at
            for process in [top, *top.children(recursive=True)]:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak_kb = max([peak_kb, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
        time.sleep(0.1)
    if top.returncode:
        raise subprocess.CalledProcessError(top.returncode, words)
    return Usage(time.perf_counter() - started, round(peak_kb * 1024 / 1e6))
