"""The `corrupt` command. Each subcommand is the function `command` in the module of its name.

Commands parse, call and print. They import what they call inside the function, so that
`corrupt --help` stays quick.
"""

import importlib
import os
import pkgutil
import sys

import typer

from corrupt import __version__
from corrupt.core.atomic import is_full_disk
from corrupt.core.errors import CorruptError
from corrupt.core.garbage import collect_garbage_seldom

app = typer.Typer(
    help="Corrupt speech, enhance it, and measure what that does to speaker recognition.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


for _module in pkgutil.iter_modules(__path__):
    if _command := getattr(importlib.import_module(f"{__name__}.{_module.name}"), "command", None):
        app.command(_module.name)(_command)


def main() -> None:
    """Run a command, and turn any error into one line. CORRUPT_DEBUG=1 keeps the traceback."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # After an interrupted run, the pool's tracker of semaphores would report its tidying up.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    collect_garbage_seldom()
    try:
        app(prog_name="corrupt")
    except Exception as error:
        if os.environ.get("CORRUPT_DEBUG"):
            raise
        sys.exit(f"error: {_describe(error)}")


def _describe(error: Exception) -> str:
    if isinstance(error, CorruptError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        cure = "; make room and run again" if is_full_disk(error) else ""
        return f"{place}{error.strerror}{cure}"
    if isinstance(error, MemoryError):
        return "out of memory; use fewer --jobs, or cut long recordings into stretches"
    return f"{type(error).__name__}: {' '.join(str(error).split())} (CORRUPT_DEBUG=1 shows where)"
