import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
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
def utterances(data):
    """Twelve real utterances of different speakers, as float32 at 16 kHz."""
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
