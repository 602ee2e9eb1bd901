"""How a project's time and memory grow: `python -m evaluation.benchmark.scale DATA [--tiny]`.

Every figure is of a real `dvc repro`. Linux only, as peak memory is read from /proc.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
import soundfile
from ruamel.yaml import YAML

from corrupt.pipeline.scaffold import init_project

_SYSTEMS = {
    "enhancers": ["none", "wiener"],
    "features": ["mfcc"],
    "classifiers": ["gmm_ubm", "subspace_discriminant"],
}
_SNRS, _NEW_SNR = [0, 5, 10, 15, 20, 25], 30


def measure(data: Path, scratch: Path, tiny: bool) -> dict[str, Any]:
    speakers = sorted((data / "speech/librispeech-test-clean").iterdir())[: 5 if tiny else None]
    files = [file for speaker in speakers for file in speaker.rglob("*.flac")]
    corpora = {times: _corpus(files, scratch / f"{times}x", times, tiny) for times in (1, 10)}
    few = [["room:random noise:street_traffic,snr=5", "mask:n95 handset:g712 noise:awgn,snr=5"]]
    few = [["noise:awgn,snr=5"]] if tiny else few
    snrs, sizes = _SNRS[: 1 if tiny else None], {}
    for times, corpus in corpora.items():
        project = _project(scratch, corpus, few)
        sizes[times] = _repro(project, n_workers=2) | _size(project)
    usual, tenfold = (sizes[times]["peak_mb"] for times in corpora)

    def sweep(snrs: list[int]) -> list[Any]:
        noises = ["awgn"] if tiny else ["awgn", "street_traffic", "restaurant"]
        handsets = ["none"] if tiny else ["none", {"kind": "g712", "rate": [8000, 16000]}]
        return [{"handset": handsets}, {"noise": {"kind": noises, "snr": snrs}}]

    alone = _repro(_project(scratch, corpora[1], sweep(snrs)), n_workers=1)["wall_s"]
    project = _project(scratch, corpora[1], sweep(snrs))
    full = _repro(project, n_workers=2) | _size(project)
    _set(project, suites={"noisy": sweep([*snrs, _NEW_SNR])})
    added = _repro(project, n_workers=2)["wall_s"]
    return {
        "usual_size": sizes[1],
        "ten_times": sizes[10],
        "memory_ratio": {
            kind: round(tenfold[kind] / usual[kind], 2) for kind in usual.keys() & tenfold
        },
        "sweep": full,
        "one_more_snr": {"wall_s": added, "share": round(added / full["wall_s"], 3)},
        "one_worker": {"wall_s": alone, "speed_up_of_two": round(alone / full["wall_s"], 2)},
    }


def _corpus(files: list[Path], folder: Path, times: int, tiny: bool) -> Path:
    """So many copies of each speaker, each under its own name and at its own level."""
    for path in files:
        samples, rate = soundfile.read(path, 24_000 if tiny else -1, dtype="float32")
        speaker, chapter, number = path.stem.split("-")
        for copy in range(times):
            name = f"{speaker}0{copy}"
            (session := folder / name / chapter).mkdir(parents=True, exist_ok=True)
            soundfile.write(session / f"{name}-{chapter}-{number}.flac", samples * 0.97**copy, rate)
    return folder


def _project(scratch: Path, corpus: Path, suite: list[Any]) -> Path:
    """A new project, in place of the last."""
    shutil.rmtree(folder := scratch / "project", ignore_errors=True)
    init_project(folder, "default", corpus, None, None)
    _set(folder, suites={"noisy": suite}, **_SYSTEMS)
    return folder


def _set(project: Path, **keys: object) -> None:
    yaml, path = YAML(), project / "params.yaml"
    yaml.dump({**yaml.load(path), **keys}, path)


def _size(project: Path) -> dict[str, Any]:
    manifest = pd.read_parquet(project / "manifests/corpus.parquet")
    results = pd.read_parquet(project / "evaluation/results.parquet")
    return {
        "speakers": manifest["speaker"].nunique(),
        "hours": round(manifest["duration"].sum() / 3600, 2),
        "conditions": results["condition"].nunique(),
        "rows": len(results),
    }


def _repro(project: Path, n_workers: int) -> dict[str, Any]:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "CORRUPT_JOBS": str(n_workers)}
    environment.pop("CORRUPT_SCHEDULER", None)
    peaks: dict[str, int] = {}
    started = time.perf_counter()
    command = [sys.executable, "-m", "dvc", "repro", "evaluate"]
    dvc = psutil.Popen(command, cwd=project, env=environment, stdout=sys.stderr)
    while dvc.poll() is None:
        with suppress(psutil.Error, OSError):  # a process may end while it is looked at
            for process in [dvc, *dvc.children(recursive=True)]:
                if kind := _kind(" ".join(process.cmdline())):
                    peaks[kind] = max(peaks.get(kind, 0), _peak_mb(process.pid))
        time.sleep(0.1)
    if dvc.returncode:
        raise subprocess.CalledProcessError(dvc.returncode, command)
    return {"wall_s": round(time.perf_counter() - started, 1), "peak_mb": peaks}


def _kind(command: str) -> str | None:
    if stage := re.search(r"corrupt stage (\w+)", command):
        return stage[1]
    return "worker" if "popen_loky" in command else "dvc" if "dvc repro" in command else None


def _peak_mb(pid: int) -> int:
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return round(int(peak[1]) * 1024 / 1e6) if peak else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of real recordings.")
    parser.add_argument("--tiny", action="store_true", help="Only check that it works.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure(arguments.data.resolve(), Path(scratch), arguments.tiny)
    print(json.dumps(figures, indent=2, sort_keys=True))


if __name__ == "__main__":
    main()
