"""Finished work on disk, named by what went into it and written by atomic rename."""

import os
import pickle
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corrupt.core.atomic import replacing, write_atomically

CACHE = Path(".corrupt", "cache")
"""Within a project, or the output folder of an evaluation."""


@dataclass(frozen=True)
class Cache:
    """A key with a suffix holds a file's bytes. Any other holds a pickled value."""

    root: Path

    def path(self, key: str) -> Path:
        return Path(f"{self.root}/{key[:2]}/{key}")

    def __contains__(self, key: str) -> bool:
        return self.path(key).exists()

    def load(self, key: str) -> Any:
        return pickle.loads(self.path(key).read_bytes())

    def store(self, key: str, value: Any) -> None:
        write_atomically(self.path(key), value if "." in key else pickle.dumps(value, protocol=5))

    def publish(self, key: str, path: Path) -> None:
        """Show a cached file at `path` too."""
        _link(self.path(key), path)

    def adopt(self, key: str, path: Path) -> None:
        """Take back a published file that the cache lacks, as after `dvc pull`."""
        if key not in self and path.exists():
            _link(path, self.path(key))


def _link(existing: Path, new: Path) -> None:
    """A second name that takes no space, or a copy where the file system has no such thing."""
    with replacing(new) as partial:
        try:
            os.link(existing, partial)
        except OSError:
            shutil.copyfile(existing, partial)
