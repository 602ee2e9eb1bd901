import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


def pip(*arguments):
    offline = ["-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_a_project(tmp_path, origin, voices, dvc, set_params):
    site, project = tmp_path / "site-packages", tmp_path / "project"
    if origin == "wheel":
        pip("wheel", ROOT, "-w", tmp_path)
        pip("install", *tmp_path.glob("*.whl"), "--target", site)
        files = [path for path in (ROOT / "corrupt").rglob("*") if "__pycache__" not in path.parts]
        assert [path for path in files if not (site / path.relative_to(ROOT)).exists()] == []
    elif (ROOT / ".git").exists():
        pip("install", f"git+{ROOT.as_uri()}", "--target", site)
    else:
        pytest.skip("not in a git checkout")
    environment = {
        "PYTHONPATH": str(site),
        "PATH": f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    command = [site / "bin/corrupt", "init", project, "--corpus", voices]
    subprocess.run(command, check=True, env={**os.environ, **environment})
    set_params(
        project,
        suites={"phone": ["mask:n95 handset:irs noise:bus_interior,snr=10 microphone:phone"]},
        enhancers=["none"],
        features=["mfcc"],
        classifiers=["cosine"],
    )
    dvc(project, "repro", **environment)
    assert list(pd.read_parquet(project / "evaluation/results.parquet")["status"]) == ["ok", "ok"]
    assert any(site.rglob("*.nbi")), "the installed copy, not the checkout, compiled its kernels"
