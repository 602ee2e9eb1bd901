"""Errors that users can act on. The command line prints each as one line."""

import difflib
import importlib.util
from collections.abc import Iterable, Sequence


class CorruptError(ValueError):
    """The input cannot be used. The message names the cause and, if there is one, the cure.

    >>> import corrupt
    >>> try:
    ...     corrupt.Chain("masc:n95")
    ... except corrupt.CorruptError as error:
    ...     print(error)
    unknown corruption 'masc'; did you mean 'mask'?
    """


class ClipError(CorruptError):
    """A component cannot process one clip.

    Raise it with the reason. An evaluation counts the clip as the system's error, names it in
    `failures.parquet`, and goes on.

    >>> import corrupt
    >>> corrupt.feature("mfcc")([0.0] * 16000, 16000)
    Traceback (most recent call last):
    corrupt.core.errors.ClipError: no speech was found: the clip is silent
    """


class SourceError(CorruptError):
    """An input is missing or has changed. No system is to blame, so an evaluation stops."""


class SilenceError(CorruptError):
    """A clip holds no speech against which a level could be set."""


class IncompatibleError(CorruptError):
    """A combination of components and data that cannot exist."""


def unknown(what: str, name: object, known: Iterable[object]) -> CorruptError:
    """The error for a name that is not among `known`, pointing at the nearest one."""
    names = [str(choice) for choice in known]
    if nearest := difflib.get_close_matches(str(name).lower(), names, n=1):
        return CorruptError(f"unknown {what} '{name}'; did you mean '{nearest[0]}'?")
    choices = f"choose from {', '.join(names)}" if names else "there are none"
    return CorruptError(f"unknown {what} '{name}'; {choices}")


def first_few(names: Sequence[str], most: int = 3) -> str:
    """For a message that has no room for them all.

    >>> first_few(["a", "b"]), first_few(["a", "b", "c", "d", "e"])
    ('a, b', 'a, b, c and 2 more')
    """
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more:,} more" * (more > 0)


class error_context:  # a class is quicker than a generator, and this wraps every file and clip
    """Put `place`, such as a file or a key, in front of any CorruptError raised inside."""

    def __init__(self, place: object) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, CorruptError) and not str(error).startswith(f"{self._place}: "):
            raise type(error)(f"{self._place}: {error}") from error


def describe_error(error: BaseException) -> str:
    """One line that says what went wrong in a component, with the notes that were added to it."""
    if isinstance(error, SystemExit):
        text = f"called sys.exit({'' if error.code is None else repr(error.code)})"
    else:
        text = str(error) if isinstance(error, CorruptError) else f"{type(error).__name__}: {error}"
    return " ".join([*text.split(), *getattr(error, "__notes__", [])])


def require_extra(extra: str, *modules: str) -> None:
    """Refuse, with the install command, unless the modules of an optional extra are there."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise CorruptError(
                f"{module} is not installed; in a clone of corrupt, run: pip install '.[{extra}]'"
            )
