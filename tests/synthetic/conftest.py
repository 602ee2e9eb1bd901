import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def measures():
    """The measurements behind docs/synthetic.md, made with SciPy, librosa and scikit-learn."""
    pytest.importorskip("librosa")
    script = Path(__file__).parents[2] / "evaluation/figures/synthetic.py"
    return SimpleNamespace(**runpy.run_path(str(script)))
