"""What a report is made of, before it is written as HTML, Markdown or LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass

from corrupt.report.systems import MARK, MARK_NOTE


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """Smaller, beneath the text: an interval, most often."""
    verdict: str = ""
    bar: tuple[float, float, float] | None = None
    """The low end, the value and the high end, as shares of the column's width."""


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files."""
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    n_text_columns: int = 1
    """The columns after these hold numbers."""
    folded: bool = False

    @property
    def legend(self) -> str:
        marked = any(MARK in cell.text + cell.note for row in self.rows for cell in row)
        return f"{self.caption} {MARK_NOTE}" if marked else self.caption


@dataclass(frozen=True)
class Figure:
    name: str
    """The stem of its file."""
    description: str
    svg: str


@dataclass(frozen=True)
class Gallery:
    title: str
    caption: str
    figures: Sequence[Figure]
    folded: bool = False

    @property
    def legend(self) -> str:
        return f"{self.caption} {MARK_NOTE}" if MARK in self.caption else self.caption


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: Sequence[Table | Gallery]
