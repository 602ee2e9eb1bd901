"""Keeping two runs from writing the same outputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from corrupt.core.errors import CorruptError


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Refuse if another run holds this folder. The system frees it however a run ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise CorruptError(f"{folder}: another run is at work here; wait for it") from None
    try:
        yield
    finally:
        lock.release()
