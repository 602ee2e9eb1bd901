"""Face masks as filters."""

import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from corrupt.audio.filters import Fir, curve, design
from corrupt.core.errors import CorruptError, about
from corrupt.corruptions.sound import Sound
from corrupt.corruptions.step import Drawn, Step

Points: TypeAlias = tuple[tuple[float, float], ...]
"""Pairs of Hz and dB, by rising frequency."""

_SIGNS = {"gain_db": 1, "loss_db": -1}


class Mask(Step):
    """A face mask: a loss of high frequencies, from published curves or from your own.

    The curves are those of Corey, Jones and Singer (2020).
    """

    kind: str = Field(
        description="none, surgical, n95, kn95, cloth, a named fabric, or a CSV of hz and gain_db."
    )
    _points: Points = PrivateAttr(())
    _file: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _find_curve(self) -> Self:
        built_in = _built_in()
        if self.kind not in self.sources and self.kind.lower() in built_in:
            self._points = built_in[self.kind.lower()]
        else:
            self._file = self.locate(self.kind, tuple(built_in))
            with about(self._file):
                self._points = _read_curve(self._file)
        return self

    def files(self) -> list[Path]:
        return [self._file] if self._file else []

    def apply(self, sound: Sound, drawn: Drawn) -> Sound:
        return sound.filtered(_filter(self._points, sound.rate)) if self._points else sound


@cache
def _built_in() -> dict[str, Points]:
    groups = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    curves = {
        name: tuple(zip(group["hz"], gains_db, strict=True))
        for group in groups.values()
        for name, gains_db in group["gain_db"].items()
    }
    return {"none": (), **curves, "cloth": curves["cotton_spandex_2l"]}


def _read_curve(path: Path) -> Points:
    from corrupt.manifests.tables import read_table, to_numbers

    table = read_table(path, ["hz", *_SIGNS])
    columns = [name for name in _SIGNS if name in table]
    if "hz" not in table or len(columns) != 1:
        raise CorruptError(
            "a curve needs the column hz and either gain_db or loss_db, "
            f"not {', '.join(table.columns)}"
        )
    hz = to_numbers(table["hz"]).to_numpy(float)
    gain_db = to_numbers(table[columns[0]]).to_numpy(float) * _SIGNS[columns[0]]
    if len(hz) < 2 or not np.isfinite([hz, gain_db]).all():
        raise CorruptError("a curve needs two or more rows, with a number in every cell")
    if hz.min() < 0 or hz.max() < 100:
        raise CorruptError(f"hz runs from {hz.min():g} to {hz.max():g}; give frequencies in Hz")
    if len(set(hz)) < len(hz):
        raise CorruptError("a frequency is given twice; keep one row for each")
    if gain_db.max() > 40:
        raise CorruptError(f"a gain of {gain_db.max():g} dB is no mask's; a loss is negative")
    return tuple(sorted(zip(hz.tolist(), gain_db.tolist(), strict=True)))


@lru_cache(maxsize=64)
def _filter(points: Points, rate: int) -> Fir:
    hz, gain_db = np.transpose(points)
    # A second of taps for each dB per Hz of slope keeps the corners within 0.5 dB.
    seconds = np.abs(np.diff(gain_db) / np.diff(hz)).max().clip(0.032, 1.0)
    return design(curve(hz, gain_db), rate, seconds)
