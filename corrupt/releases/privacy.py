"""Keeping the publisher's machine out of a release."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from corrupt.core.errors import CorruptError

# The folders of a path that starts at a root, a drive, a home or a parent, but not of a URL.
_FOLDERS = re.compile(
    r"""(?<![^\s:='"(,\[])(?!//)(?:~\w*|\.\.|[A-Za-z]:)?[/\\](?:[^\s'",]*[/\\])?"""
)


class Places:
    """The folders of this machine that a project is known to touch."""

    def __init__(self, project: Path, sources: Mapping[str, Path]) -> None:
        named = {"home": Path.home(), "project": project, **sources}
        self._names = {
            str(path): name
            for name, one in named.items()
            for path in (one.absolute(), one.resolve())
            if len(path.parts) > 1
        }
        self._numbers: dict[str, int] = {}
        longest_first = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._known = re.compile(rf"(?<![\w.-])(?:{longest_first})(?![\w.-])")
        # An id made from a file's name has lost its first slash. One word is no sign of a path.
        deep = [re.escape(path[1:]) for path in self._names if len(Path(path).parts) > 2]
        self._traces = re.compile("|".join([self._known.pattern, *(f"{one}/" for one in deep)]))

    def hidden(self, value: Any) -> Any:
        """Plain values in which a known place is its name, and any other folder a number."""
        if isinstance(value, dict):
            return {key: self.hidden(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hidden(item) for item in value]
        if not isinstance(value, str):
            return value
        named = self._known.sub(lambda found: f"<{self._names[found[0]]}>", value)
        return _FOLDERS.sub(lambda found: self._numbered(found[0]), named)

    def _numbered(self, folder: str) -> str:
        """So that two systems that differ only in a folder keep different labels."""
        if folder == "/":
            return folder
        return f"<folder{self._numbers.setdefault(folder, len(self._numbers) + 1)}>/"

    def hidden_in(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.copy()
        for name in table.columns[table.dtypes == "str"]:
            texts = table[name].dropna().unique()
            table[name] = table[name].map({one: self.hidden(one) for one in texts}).astype("str")
        return table

    def refuse_in(self, texts: Iterable[str], what: str, cure: str) -> None:
        """For text that cannot be changed, as the clips depend on it."""
        if found := self._traces.search("\n".join(texts)):
            raise CorruptError(f"{what} holds {found[0]}, a path of this machine; {cure}")
