import shutil
from pathlib import Path
from typing import Annotated

import typer

from corrupt.core.errors import CorruptError


def command(
    folder: Annotated[
        Path,
        typer.Argument(metavar="[DIR]", help="A project, or the output of `corrupt evaluate`."),
    ] = Path(),
) -> None:
    """Clear the cache of finished work. Outputs stay."""
    from corrupt.core.cache import CACHE
    from corrupt.core.locking import alone_in

    cache = folder / CACHE
    if not cache.is_dir():
        raise CorruptError(f"{folder}: has no cache")
    with alone_in(cache):
        shutil.rmtree(cache)
    print(f"Cleared {cache}")
