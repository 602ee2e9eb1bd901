"""Models on the Hugging Face hub."""

from functools import cache
from pathlib import Path

from corrupt.core.errors import CorruptError

HUB = "hf://"


@cache
def fetch(address: str, patterns: tuple[str, ...]) -> Path:
    """The cached copy of `hf://org/name`, or of `hf://org/name/file`."""
    from huggingface_hub import snapshot_download

    parts = address.removeprefix(HUB).split("/", 2)
    repository, file = "/".join(parts[:2]), "".join(parts[2:])
    try:
        folder = snapshot_download(repository, allow_patterns=file or list(patterns))
    except Exception as error:  # the hub's errors and those of its HTTP client share no base
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise CorruptError(
            f"cannot fetch {address} ({reason}); check the name, or give the path of a copy"
        ) from error
    if not (path := Path(folder, file)).exists():
        raise CorruptError(f"{address}: no such file on the hub")
    return path
