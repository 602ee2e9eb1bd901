"""File names for conditions and components."""

import re

from corrupt.core.checksums import digest


def condition_folder(label: str) -> str:
    """A readable name that is safe on every file system, and differs whenever labels do."""
    if re.fullmatch(r"[a-z0-9_]+", label):
        return label
    return f"{re.sub(r'[^a-z0-9-]+', '_', label.lower())[:100].strip('_-')}-{digest(label)[:6]}"
