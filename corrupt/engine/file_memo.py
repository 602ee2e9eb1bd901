"""What is known of files, kept so that an unchanged one need not be opened again."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

from corrupt import __version__
from corrupt.core.atomic import write_atomically
from corrupt.core.errors import CorruptError
from corrupt.engine.pool import Pool
from corrupt.engine.progress import counted

T = TypeVar("T")

_BATCH = 100
_WORTH_WORKERS = 20_000  # fewer files than this are read before workers would have started


@dataclass
class FileMemo:
    path: Path | None
    pool: Pool
    known: dict[str, dict[str, Any]] = field(default_factory=dict)
    used: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path | None, pool: Pool) -> Self:
        """Of the file at `path`. If that is missing or damaged, it only costs time."""
        with suppress(FileNotFoundError, zlib.error, KeyError):
            if path:
                return cls(path, pool, json.loads(zlib.decompress(path.read_bytes()))[__version__])
        return cls(path, pool)

    def save(self, *, keep_all: bool = False) -> None:
        """Write what was asked for and, with `keep_all`, what was known before."""
        for topic, known in self.known.items() if keep_all else ():
            self.used[topic] = known | self.used.get(topic, {})
        if self.path and self.used != self.known:
            # zlib's checksum tells a damaged memo.
            content = zlib.compress(json.dumps({__version__: self.used}).encode(), 0)
            write_atomically(self.path, content)
            self.known = {topic: dict(found) for topic, found in self.used.items()}

    def recall(
        self,
        topic: str,
        function: Callable[[T], Any],
        tasks: dict[str, T],
        threads: bool = False,
        unit: str = "files",
    ) -> list[Any]:
        """For each task, what the function gave under that key before, or else gives now.

        A task that fails has a CorruptError in its place, and is tried again next time.
        """
        known = self.known.get(topic, {})
        new = [key for key in tasks if key not in known]
        to_do = [tasks[key] for key in new]
        results = self._spread(topic, unit, function, to_do, threads) if new else []
        fresh = dict(zip(new, results, strict=True))
        found = {key: fresh[key] if key in fresh else known[key] for key in tasks}
        kept = {key: value for key, value in found.items() if not isinstance(value, CorruptError)}
        self.used.setdefault(topic, {}).update(kept)
        return list(found.values())

    def _spread(
        self, label: str, unit: str, function: Callable[[T], Any], tasks: list[T], threads: bool
    ) -> list[Any]:
        batches = [tasks[first : first + _BATCH] for first in range(0, len(tasks), _BATCH)]
        work = partial(_attempt, function)
        if len(tasks) >= _WORTH_WORKERS:
            return list(chain.from_iterable(self.pool.map(work, batches, label, unit, len)))
        executor = ThreadPoolExecutor(self.pool.jobs if threads else 1)
        try:
            done = counted(executor.map(work, batches), [*map(len, batches)], label, unit)
            return list(chain.from_iterable(done))
        finally:
            executor.shutdown(cancel_futures=True)


def _attempt(function: Callable[[T], Any], tasks: Sequence[T]) -> list[Any]:
    results = []
    for task in tasks:
        try:
            results.append(function(task))
        except (CorruptError, OSError) as error:
            results.append(CorruptError(getattr(error, "strerror", None) or str(error)))
    return results


@contextmanager
def remembering(path: Path | None, pool: Pool) -> Iterator[FileMemo]:
    """A memo that starts from the file at `path`, and leaves in it what was asked for."""
    memo = FileMemo.read(path, pool)
    try:
        yield memo
    except BaseException:
        memo.save(keep_all=True)
        raise
    memo.save()
