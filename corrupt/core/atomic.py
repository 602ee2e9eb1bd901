"""Writing files so that a crash or a full disk leaves nothing that looks complete."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = re.compile(r"\.[0-9a-f]{16}\.partial")
"""The name of a file or a folder that is still being written."""


@contextmanager
def atomic_path(path: Path, staging: Path | None = None) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` if the block ends well.

    It lies beside `path`, or in `staging`, a folder above it.
    """
    if not (folder := path.parent).is_dir():
        folder.mkdir(parents=True, exist_ok=True)
    partial = _partial_in(staging or folder)
    try:
        with naming_full_disk(path):
            yield partial
            partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def is_full_disk(error: BaseException) -> bool:
    """Or a spent quota, or a limit on the size of files. No clip or model is to blame for these."""
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def naming_full_disk(place: Path | str) -> Iterator[None]:
    """Have an error for lack of space name the place that was written to."""
    try:
        yield
    except OSError as error:
        if error.errno and is_full_disk(error):
            raise OSError(error.errno, os.strerror(error.errno), str(place)) from error
        raise


def write_atomically(path: Path, content: bytes | str, staging: Path | None = None) -> None:
    """Write `content` through `atomic_path`. Text is written as UTF-8."""
    with atomic_path(path, staging) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new hidden folder in `parent`, which goes when the block ends or by `remove_partials`."""
    (folder := _partial_in(parent)).mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_partials(folder: Path) -> None:
    """Remove what killed writers left in this folder. No other may be at work in it."""
    for partial in folder.glob(".*.partial"):
        if PARTIAL.fullmatch(partial.name):
            shutil.rmtree(partial, ignore_errors=True)
            partial.unlink(missing_ok=True)


def _partial_in(folder: Path) -> Path:
    return folder / f".{os.urandom(8).hex()}.partial"
