"""`corrupt fetch`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    name: Annotated[
        str | None, typer.Argument(help="What to download. Without it, list what there is.")
    ] = None,
    folder: Annotated[Path, typer.Argument(help="The folder to unpack it under.")] = Path("data"),
    mirror: Annotated[
        str | None, typer.Option(help="Address of another server's folder with the same archives.")
    ] = None,
) -> None:
    """Download a public corpus of speech, noises or rooms."""
    from corrupt.manifests.fetching import catalogue, fetch, look_up

    if name is None:
        for known, download in catalogue().items():
            print(f"{known:<13}{download.about}")
        return
    for ready in fetch(look_up(name), folder, mirror):
        print(f"Ready: {ready}")
