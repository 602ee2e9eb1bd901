"""How much sound a surface absorbs in each octave, from pyroomacoustics' table of materials."""

import importlib.util
import json
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corrupt.core.errors import unknown

LOWEST_BAND_HZ = 125.0


def count_bands(rate: int) -> int:
    return math.floor(math.log2(rate / LOWEST_BAND_HZ))


@cache
def materials() -> dict[str, list[float]]:
    """The share of energy absorbed in each octave from 125 Hz up, by name."""
    # Finding the package without importing it saves most of a second.
    package = importlib.util.find_spec("pyroomacoustics")
    assert package and package.origin
    table = json.loads((Path(package.origin).parent / "data/materials.json").read_bytes())
    found = {name: row for group in table["absorption"].values() for name, row in group.items()}
    return {name: found[name]["coeffs"] for name in sorted(found)}


def absorption(material: str, n_bands: int) -> NDArray[np.float64]:
    """One material's bands. Above the table its last slope goes on, as in pyroomacoustics."""
    if material not in materials():
        raise unknown("material", material, materials())
    known = materials()[material]
    beyond = [known[-1] + (known[-1] - known[-2]) * (n + 1) for n in range(n_bands - len(known))]
    return np.array([*known, *beyond][:n_bands]).clip(0, 1)


def lining(names: Sequence[str], n_bands: int) -> NDArray[np.float64]:
    """Absorption by axis, side and band, for the materials of the walls, floor and ceiling."""
    walls, floor, ceiling = (absorption(name, n_bands) for name in names)
    return np.array([[walls, walls], [walls, walls], [floor, ceiling]])
