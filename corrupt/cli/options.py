"""Options that several commands share."""

from typing import Annotated

import typer

Seed = Annotated[int, typer.Option(help="Seed of every random choice.")]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, envvar="CORRUPT_JOBS", help="Worker processes. [default: all cores]"),
]
Scheduler = Annotated[
    str | None,
    typer.Option(envvar="CORRUPT_SCHEDULER", help="Address of a Dask scheduler to work on."),
]
