import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from ruamel.yaml import YAML
from scipy import ndimage, signal


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = os.environ.get("CORRUPT_TEST_DATA")
    if not folder:
        pytest.skip("needs real audio: set CORRUPT_TEST_DATA (see docs/development.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def reference(data):
    """The folder of outside check values that lies beside the recordings."""
    return data.parent / "reference"


@pytest.fixture(scope="session")
def utterances():
    """Twelve speakers' utterances, as float32 at 16 kHz: real ones, or else built-in voices."""
    if not (folder := os.environ.get("CORRUPT_TEST_DATA")):
        from corrupt.synthetic import corpus

        prompts = {prompt.speaker: prompt for prompt in corpus.utterances()}
        return [corpus.speak(prompt) for prompt in list(prompts.values())[:12]]
    data = Path(folder)
    speakers = sorted((data / "speech/librispeech-test-clean").iterdir())[:12]
    return [soundfile.read(min(s.rglob("*.flac")), dtype="float32")[0] for s in speakers]


@pytest.fixture(scope="session")
def speech(utterances):
    return utterances[0]


@pytest.fixture(scope="session")
def cli():
    """Run `corrupt` as a user does. With `fails=True`, expect a clean error and return it."""

    def run(*arguments, cwd=None, fails=False):
        command = [sys.executable, "-P", "-m", "corrupt", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert "Traceback" not in done.stderr and "CORRUPT_DEBUG" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done.stderr if fails else done.stdout

    return run


@pytest.fixture(scope="session")
def p56():
    """ITU-T P.56 method B as the standard states it, sample by sample, in dBov."""

    def active_level(x, rate):
        x = np.asarray(x, float)
        g, width = np.exp(-1 / (0.03 * rate)), int(0.2 * rate + 0.5) + 1
        q = signal.lfilter([(1 - g) ** 2], [1, -2 * g, g * g], np.abs(x))
        held = ndimage.maximum_filter1d(q, width, mode="constant", origin=(width - 1) // 2)
        thresholds = 2.0 ** np.arange(-15, 0)
        counts = np.array([(held >= c).sum() for c in thresholds])
        a = 10 * np.log10((x @ x) / counts[counts > 0])
        d = a - 20 * np.log10(thresholds[counts > 0])
        j = np.flatnonzero(d <= 15.9)[0]
        assert j > 0, "too quiet for P.56"
        return a[j - 1] + (a[j] - a[j - 1]) * (d[j - 1] - 15.9) / (d[j - 1] - d[j])

    return active_level


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    """A table of 60 synthetic clips, beside them: six enrolled and four background speakers."""
    from corrupt.synthetic import corpus

    folder = tmp_path_factory.mktemp("voices")
    everyone = {utterance.id: utterance for utterance in corpus.utterances()}
    rows = pd.DataFrame(map(vars, everyone.values())).drop(columns="seed")
    background = rows["split"] == "background"
    speakers = [
        *rows["speaker"][~background].unique()[:6],
        *rows["speaker"][background].unique()[:4],
    ]
    rows = rows[rows["speaker"].isin(speakers)]
    quota = rows["split"].map({"background": 3, "enrol": 5, "test": 3})
    rows = rows[rows.groupby(["speaker", "split"]).cumcount() < quota]
    for name in rows["id"]:
        soundfile.write(folder / f"{name}.flac", corpus.speak(everyone[name]), 16000)
    rows.assign(path=rows["id"] + ".flac").to_csv(folder / "corpus.csv", index=False)
    return folder / "corpus.csv"


@pytest.fixture
def table(voices):
    """That table, with absolute paths."""
    rows = pd.read_csv(voices, dtype=str)
    return rows.assign(path=[str(voices.parent / name) for name in rows["path"]])


@pytest.fixture(scope="session")
def set_params():
    """Replace top-level keys of a project's params.yaml."""

    def update(folder, **keys):
        yaml, path = YAML(), folder / "params.yaml"
        yaml.dump({**yaml.load(path), **keys}, path)

    return update


@pytest.fixture(scope="session")
def small_project(tmp_path_factory, voices, set_params):
    """Make a project that runs in seconds. Keywords replace top-level keys of its params.yaml."""
    from corrupt.cli import init

    def make(**keys):
        folder = tmp_path_factory.mktemp("project")
        init.command(folder)
        small = {
            "sources": {"corpus": str(voices)},
            "suites": {"noisy": [{"noise": {"kind": "awgn", "snr": [0, 20]}}]},
            "enhancers": ["none", "wiener"],
            "features": ["mfcc"],
            "classifiers": ["gmm_ubm:8"],
            "evaluation": {"quality_clips": 2},
        }
        set_params(folder, **{**small, **keys})
        return folder

    return make


@pytest.fixture(scope="session")
def dvc():
    """Run `dvc` in a project, and return all that it printed."""

    def run(folder, *arguments, fails=False, **environment):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(
            [sys.executable, "-P", "-m", "dvc", *map(str, arguments)],
            cwd=folder,
            env={**os.environ, "PATH": path, "CORRUPT_JOBS": "1", **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode != 0) == fails and "Traceback" not in done.stdout, done.stdout
        return done.stdout

    return run
