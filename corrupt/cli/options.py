"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from corrupt.core.errors import CorruptError

Input = Annotated[
    Path, typer.Argument(metavar="INPUT", help="An audio file, a folder or a manifest.")
]
Output = Annotated[
    Path, typer.Argument(metavar="OUTPUT", help="A .wav or .flac file, or a folder.")
]
Seed = Annotated[int, typer.Option(help="Seed of every random choice.")]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, envvar="CORRUPT_JOBS", help="Worker processes. [default: all cores]"),
]
Scheduler = Annotated[
    str | None,
    typer.Option(envvar="CORRUPT_SCHEDULER", help="Address of a Dask scheduler to work on."),
]


def named_values(option: str, texts: list[str] | None) -> dict[str, str]:
    """The values of an option that repeats as NAME=VALUE."""
    values: dict[str, str] = {}
    for text in texts or []:
        name, _, value = text.partition("=")
        if not (name and value) or name in values:
            raise CorruptError(f"{option} {text}: write NAME=VALUE, and each name once")
        values[name] = value
    return values
