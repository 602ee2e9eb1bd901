"""The parts of a job graph."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T", covariant=True)


@dataclass(frozen=True, slots=True)
class JobRef(Generic[T]):
    """Stands for the value of a job."""

    key: str


@dataclass(frozen=True, slots=True)
class Each(Generic[T]):
    """Values that need not fit in memory together. A job gets a sequence that loads them on use."""

    refs: Sequence[JobRef[T]]


@dataclass(frozen=True, slots=True)
class Owner:
    """A component that runs a user's code or model, and so may crash or read any file."""

    name: str
    key: str
    """Under which the files that it opens are noted."""
    local: bool
    """Whether it must run in the calling process. Otherwise it must run in a worker."""
    any_gpu: bool = False
    """Whether it is local only to have a GPU to itself, so that other GPUs may run copies."""


@dataclass(frozen=True, slots=True)
class Keyed(Generic[T]):
    """An argument with a key that says all about it. The job gets `value`."""

    value: T | JobRef[T]
    key: str
    owner: Owner | None = None


@dataclass(frozen=True, slots=True)
class Job:
    key: str
    function: Callable[..., object]
    arguments: tuple[Any, ...]
    stored: bool
    inputs: tuple[str, ...]
    """The keys of the jobs among its arguments."""
    needs: tuple[str, ...]
    """The stored jobs that must have run before it, also through inputs that are not stored."""
    owner: Owner | None
    """Whose code the function itself runs."""
    owners: frozenset[Owner]
    """The same, with the owners of the inputs that are not stored."""
    batch: Hashable
    n_clips: int
    order: tuple[int, ...]
    """Sorts jobs that share an input next to each other."""
    together: tuple[Callable[[list[Any]], Sequence[object]], int] | None = None
    """A function that gives the values of several such jobs at once, and how many it takes."""
    saved: tuple[str, Callable[[Path], object]] | None = None
    """The key of a file that may hold the value, and the function that reads it."""


@dataclass(frozen=True)
class JobFailure:
    """Why a job, and all that needs it, has no value. Failures are not cached."""

    status: Literal["incompatible", "failed"]
    reason: str


def status_cells(failure: JobFailure | None) -> dict[str, Any]:
    """The `status` and `reason` of a row in a table."""
    return asdict(failure) if failure else {"status": "ok", "reason": None}
