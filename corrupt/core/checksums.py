"""Checksums of values and of files."""

import hashlib
import json
import os
from pathlib import Path


def digest(*values: object) -> str:
    """A short name for plain values, the same whenever they are."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def file_checksum(path: Path | str) -> str:
    checksum = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        while chunk := file.read(1 << 18):  # `file_digest` takes longer to set up than a short clip
            checksum.update(chunk)
    return checksum.hexdigest()


def file_stamp(path: Path | str) -> str:
    """Something cheap that changes whenever a file does, even if its time is set back."""
    status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
