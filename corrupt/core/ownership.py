"""The rule for every output folder: corrupt replaces or removes only what it wrote.

Each writer keeps a listing of the name, size and SHA-256 of its files. A file is corrupt's while
it matches its line, so a copied folder is still corrupt's and an edited file is the user's. A line
is added before its file appears, so a killed run leaves nothing unlisted.
"""

import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from corrupt.core.atomic import atomic_path, remove_partials, write_atomically
from corrupt.core.checksums import file_checksum
from corrupt.core.errors import CorruptError, first_few
from corrupt.core.formats import LISTING
from corrupt.core.locking import lock_directory

_HEADER = "# corrupt may replace or remove these files while they are unchanged. Format "
_CHANGED = ".corrupt-changed"
_NAMED_IN_AN_ERROR = 8
_PARQUET_MARK = b"PAR1"


class _Entry(NamedTuple):
    n_bytes: int
    checksum: str


@dataclass(frozen=True)
class OwnedFiles:
    """The files that one writer keeps in a folder. It is small, and workers may write through it.

    Args:
        folder: Where the files lie. Their names are relative to it, with forward slashes.
        listing: The name of the listing. Writers that share a folder have one each.
        recognise: Where there is no listing, this gives the names of the files whose content shows
            that corrupt wrote them. It gets the folder, and the names that are about to be written.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = OwnedFiles(Path(folder), ".corrupt-notes")
    ...     with files.rewriting(["a.txt", "b.txt"]):
    ...         _ = files.write("a.txt", "first"), files.write("b.txt", "second")
    ...     _ = Path(folder, "b.txt").write_text("edited")
    ...     files.names()
    ['a.txt']
    """

    folder: Path
    listing: str
    recognise: Callable[[Path, Collection[str]], Iterable[str]] | None = None

    def names(self, wanted: Collection[str] = ()) -> list[str]:
        """The files that are as corrupt wrote them. `wanted` is passed on to `recognise`."""
        return sorted(self._survey(wanted)[0])

    def damaged(self, names: Collection[str] | None = None) -> list[Path]:
        """The files, among `names` or all, that are corrupt's and no longer as it wrote them."""
        listed = (self._read() or {}).items()
        entries = {self.folder / n: entry for n, entry in listed if names is None or n in names}
        present = {path: entry for path, entry in entries.items() if path.is_file()}
        return [p for p, entry in present.items() if _entry_of(p) != entry and _matches(p, entry)]

    def refuse_damaged(self, names: Collection[str] | None = None) -> None:
        if damaged := self.damaged(names):
            raise CorruptError(f"{damaged[0]}: is damaged; run again what wrote it")

    def refuse_foreign(self, names: Collection[str]) -> None:
        """Raise if a user's file is in the way of any of these names. Changes nothing."""
        self._refuse(names, self._survey(names)[0])

    @contextmanager
    def rewriting(
        self, names: Collection[str], *, resume: Collection[str] = (), inputs: Iterable[Path] = ()
    ) -> Iterator[list[Path]]:
        """Hold the folder for a run that may write `names`, and remove the last run's files.

        A user's file in the way is refused first, and so is removing one of the run's `inputs`.
        Files in `resume` stay, and the caller removes those that it wants to write again. If one
        of these was changed, it is moved aside; the block gets the places that they went to.
        """
        if self.folder.is_file():
            raise CorruptError(f"{self.folder}: is a file, and a folder is needed")
        with lock_directory(self.folder):
            own, edited = self._survey(names)
            to_move = edited.keys() & resume
            self._refuse(names, own.keys() | to_move)
            kept = {name: own[name] for name in resume if name in own}
            refuse_overwriting(inputs, (self.folder / name for name in own))
            self._store(own | edited)  # from here on, a file need not be recognised again
            for parent in _parents([*names, *own, self.listing]):
                remove_partials(self.folder / parent)
            moved = self._move_aside(to_move)
            self._unlink(own.keys() - kept.keys())
            self._store(kept | {name: edited[name] for name in edited.keys() - to_move})
            try:
                yield moved
            finally:
                with suppress(OSError):  # on a full disk, the unsorted listing serves as well
                    self._tidy_listing()

    def remove(self) -> None:
        """Remove corrupt's files, and the folders that this empties."""
        if (self.folder / self.listing).exists() or self.names():
            with self.rewriting(()):
                pass

    def write(self, name: str, content: bytes | str) -> str:
        """Write a file within `rewriting`, and give its SHA-256."""
        data = content.encode() if isinstance(content, str) else content
        checksum = hashlib.sha256(data).hexdigest()
        with atomic_path(self.folder / name) as partial:
            partial.write_bytes(data)
            self._announce(name, _Entry(len(data), checksum))
        return checksum

    @contextmanager
    def path(self, name: str) -> Iterator[Path]:
        """As `write`, for a function that takes a path: what it puts there becomes `name`."""
        with atomic_path(self.folder / name) as partial:
            yield partial
            self._announce(name, _entry_of(partial))

    def _announce(self, name: str, entry: _Entry) -> None:
        if os.path.lexists(path := f"{self.folder}/{name}"):  # it came while the run was at work
            raise foreign_files_error([Path(path)])
        listing = os.open(f"{self.folder}/{self.listing}", os.O_WRONLY | os.O_APPEND)
        try:
            # The line break comes first, which keeps this line apart from one that was cut short.
            line = f"\n{json.dumps([name, *entry])}".encode()
            while line:
                line = line[os.write(listing, line) :]
        finally:
            os.close(listing)

    def _survey(self, wanted: Collection[str]) -> tuple[dict[str, _Entry], dict[str, _Entry]]:
        """The entries of corrupt's files, and of those that have been changed since."""
        listed = self._read()
        if listed is None:
            found = self.recognise(self.folder, wanted) if self.recognise else ()
            present = (name for name in found if _is_inside(name))
            paths = {name: self.folder / name for name in present}
            return {name: _entry_of(path) for name, path in paths.items() if path.is_file()}, {}
        own, edited = dict[str, _Entry](), dict[str, _Entry]()
        for name, entry in listed.items():
            if (path := self.folder / name).is_file():
                (own if _matches(path, entry) else edited)[name] = entry
        return own, edited

    def _refuse(self, names: Collection[str], own: Collection[str]) -> None:
        paths = (f"{self.folder}/{name}" for name in names if name not in own)
        foreign = [Path(path) for path in paths if os.path.lexists(path)]
        for parent in _parents([*names, self.listing]):
            path = self.folder / parent
            if parent not in own and os.path.lexists(path) and not path.is_dir():
                foreign.append(path)
        if foreign:
            raise foreign_files_error(foreign)

    def _read(self) -> dict[str, _Entry] | None:
        if not (path := self.folder / self.listing).exists():
            return None
        header, *lines = path.read_bytes().decode(errors="replace").split("\n")
        if not header.strip("\0"):  # a power cut left it blank
            return None
        if not header.startswith(_HEADER):
            raise foreign_files_error([path])
        LISTING.check(int(header.removeprefix(_HEADER)), path)
        entries = {}
        for line in lines:
            with suppress(ValueError):  # a line that was cut short has no file yet
                name, n_bytes, checksum = json.loads(line)
                if _is_inside(name):
                    entries[name] = _Entry(n_bytes, checksum)
        return entries

    def _store(self, entries: Mapping[str, _Entry]) -> None:
        lines = (json.dumps([name, *entries[name]]) for name in sorted(entries))
        text = "\n".join([f"{_HEADER}{LISTING.version}", *lines])
        write_atomically(self.folder / self.listing, text)

    def _tidy_listing(self) -> None:
        """Sort it, so that it does not depend on the order in which workers finished."""
        listed = self._read() or {}
        if present := {n: e for n, e in listed.items() if os.path.lexists(f"{self.folder}/{n}")}:
            self._store(present)
        else:
            self._unlink([self.listing])

    def _move_aside(self, names: Collection[str]) -> list[Path]:
        places = (self.folder / _CHANGED / str(number) for number in itertools.count(1))
        aside = next(place for place in places if not os.path.lexists(place))
        for name in names:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder / name, aside / name)
        return [aside / name for name in sorted(names)]

    def _unlink(self, names: Collection[str]) -> None:
        for name in names:
            (self.folder / name).unlink(missing_ok=True)
        for parent in sorted(_parents(names) - {""}, reverse=True):
            with suppress(OSError):
                (self.folder / parent).rmdir()


def foreign_files_error(paths: Iterable[Path], cure: str = "choose another folder") -> CorruptError:
    """The refusal that names a user's files at `paths`, and offers `cure` besides moving them.

    >>> print(foreign_files_error([Path("a.wav")]))  # doctest: +ELLIPSIS
    a.wav: would be overwritten or removed, but corrupt did not write it, or it was changed ...
    """
    names = sorted({str(path).removeprefix(f"{Path.cwd()}{os.sep}") for path in paths})
    listed = first_few(names, _NAMED_IN_AN_ERROR)
    it, it_was = ("it", "it was") if len(names) == 1 else ("them", "they were")
    return CorruptError(
        f"{listed}: would be overwritten or removed, but corrupt did not write {it}, "
        f"or {it_was} changed since; move {it} away, or {cure}"
    )


def refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Raise if one of `outputs` is the same file as one of `inputs`, by whatever link."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    if existing := {identity(path): path for path in outputs if path.exists()}:
        for path in inputs:
            if clash := existing.get(identity(path)):
                raise CorruptError(f"{clash}: is an input, and inputs are never overwritten")


def parquet_state(path: Path) -> Literal["whole", "broken", "other"]:
    """Whether a file has both ends of a Parquet file, or is what a crash left of one, or neither.

    >>> parquet_state(Path(__file__))
    'other'
    """
    with path.open("rb", buffering=0) as file:
        start = file.read(len(_PARQUET_MARK))
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(_PARQUET_MARK)))
        end = file.read(len(_PARQUET_MARK))
    if start == end == _PARQUET_MARK:
        return "whole"
    is_blank = not (start + end).strip(b"\0")
    return "broken" if is_blank or _PARQUET_MARK in (start, end) else "other"


def is_own_table(path: Path, columns: set[str]) -> bool:
    """Whether a Parquet file has these columns, and has not been saved again by pandas."""
    import pyarrow.parquet as pq

    try:
        schema = pq.read_schema(path)
    except (OSError, ValueError):
        return False
    return columns <= set(schema.names) and b"pandas" not in (schema.metadata or {})


def _entry_of(path: Path) -> _Entry:
    return _Entry(path.stat().st_size, file_checksum(path))


def _matches(path: Path, entry: _Entry) -> bool:
    """Whether a file is the listed one, or what a power cut or a failing disk left of it."""
    n_bytes = path.stat().st_size
    if path.suffix == ".parquet" and (state := parquet_state(path)) != "other":
        # A table that another program saves has another size, so other bytes are damage.
        return state == "broken" or n_bytes == entry.n_bytes
    return n_bytes == 0 or (n_bytes == entry.n_bytes and file_checksum(path) == entry.checksum)


def _is_inside(name: str) -> bool:
    return not name.startswith("/") and ".." not in name.split("/")


def _parents(names: Iterable[str]) -> set[str]:
    """Every folder above these names, with "" for the top one."""
    nearest = {name.rpartition("/")[0] for name in names}
    above = {str(folder) for name in nearest for folder in PurePosixPath(name).parents}
    return (nearest | above | {""}) - {"."}
