"""Running a few jobs in one process, which share the values that they have in common."""

import pickle
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from corrupt.core.atomic import is_full_disk
from corrupt.core.errors import CorruptError, IncompatibleError, SourceError, describe_error
from corrupt.engine.cache import Cache
from corrupt.engine.graph import Each, Job, JobFailure, JobRef, Keyed
from corrupt.engine.opened_files import noting_files
from corrupt.engine.watch import Watch

_KEPT_BYTES = 200_000_000
_WORK_FOR_A_CHECK = 50  # times as long as the check takes, which is long for many noise files


@dataclass(frozen=True)
class Task:
    targets: list[Job]
    unstored: Mapping[str, Job]
    """The jobs that the targets compute on their way."""


class FailedJobError(CorruptError):
    def __init__(self, failure: JobFailure) -> None:
        super().__init__(failure.reason)
        self.failure = failure

    def __reduce__(self) -> tuple[object, ...]:
        return FailedJobError, (self.failure,)


def compute_inputs(cache: Cache, task: Task) -> dict[str, Any]:
    """Each target's value or error, for `run_task` in another process."""
    values, found = TaskValues(cache, task), {}
    for number, job in enumerate(task.targets):
        try:
            found[job.key] = values.target(number)
        except FailedJobError as error:
            found[job.key] = error
    return found


def run_task(
    cache: Cache, watch: Watch, task: Task, given: dict[str, Any] | None = None
) -> dict[str, JobFailure]:
    """Store each target's value, but only after checking that no input file has changed."""
    values, failures, waiting, next_check = TaskValues(cache, task, given), {}, {}, 0.0
    for number, job in enumerate(task.targets):
        try:
            waiting[job.key] = values.target(number)
        except FailedJobError as error:
            failures[job.key] = error.failure
        if (now := time.monotonic()) >= next_check or job is task.targets[-1]:
            watch.check()
            next_check = now + _WORK_FOR_A_CHECK * (time.monotonic() - now)
            while waiting:
                key, value = waiting.popitem()
                try:
                    cache.store(key, value)
                except (pickle.PicklingError, TypeError, RuntimeError) as error:
                    reason = f"what it has learnt cannot be pickled ({describe_error(error)})"
                    failures[key] = JobFailure("failed", reason)
    return failures


class TaskValues:
    """Computes a task's targets. An input stays in memory until the last target that uses it."""

    def __init__(self, cache: Cache, task: Task, given: dict[str, Any] | None = None) -> None:
        self._cache, self._task = cache, task
        self._kept: dict[str, Any] = given or {}
        self._early: dict[str, Any] = {}
        """Values that were computed together with an earlier job's."""
        batched = [job for job in (*task.targets, *task.unstored.values()) if job.together]
        self._waiting = {job.key: job for job in sorted(batched, key=lambda job: job.order)}
        self._loaded_bytes: dict[str, int] = {}
        self._last_use = {
            key: number for number, job in enumerate(task.targets) for key in self._upstream(job)
        }

    def in_turn(self) -> Iterator[Any]:
        return map(self.target, range(len(self._task.targets)))

    def target(self, number: int) -> Any:
        try:
            return self._compute(self._task.targets[number], self._shared)
        finally:
            for key in [key for key in self._kept if self._last_use[key] <= number]:
                del self._kept[key]
                self._loaded_bytes.pop(key, None)

    def _upstream(self, job: Job) -> Iterator[str]:
        for key in job.inputs:
            yield key
            if key in self._task.unstored:
                yield from self._upstream(self._task.unstored[key])

    def _shared(self, key: str) -> Any:
        if key not in self._kept:
            if key not in self._task.unstored:
                self._make_room_for(key)
            try:
                self._kept[key] = self._value(key, self._shared)
            except FailedJobError as error:
                self._kept[key] = error
        if isinstance(self._kept[key], FailedJobError):
            raise self._kept[key]
        return self._kept[key]

    def _make_room_for(self, key: str) -> None:
        """Targets take their models in a cycle, so dropping the latest one keeps the most hits."""
        n_bytes = self._cache.path(key).stat().st_size
        while self._loaded_bytes and n_bytes + sum(self._loaded_bytes.values()) > _KEPT_BYTES:
            self._kept.pop(self._loaded_bytes.popitem()[0], None)
        self._loaded_bytes[key] = n_bytes

    def _unshared(self, key: str) -> Any:
        return self._value(key, self._unshared)

    def _value(self, key: str, get: Callable[[str], Any]) -> Any:
        job = self._task.unstored.get(key)
        return self._compute(job, get) if job else self._cache.load(key)

    def _compute(self, job: Job, get: Callable[[str], Any]) -> Any:
        """The job's value. An error that no component is to blame for ends the run."""
        if job.saved and job.saved[0] in self._cache:
            return job.saved[1](self._cache.path(job.saved[0]))
        if job.key in self._early:
            return self._early.pop(job.key)
        was_waiting = self._waiting.pop(job.key, None)
        arguments = [self._resolved(argument, get) for argument in job.arguments]
        if was_waiting and job.together and get == self._shared:
            # After an error, each job runs alone and reports its own failure.
            with suppress(Exception, SystemExit):
                return self._compute_together(job, arguments, *job.together)
        try:
            with noting_files(self._cache, job.owner.key) if job.owner else nullcontext():
                return job.function(*arguments)
        except (FailedJobError, SourceError):
            raise
        except IncompatibleError as error:
            raise FailedJobError(JobFailure("incompatible", str(error))) from error
        except (Exception, SystemExit) as error:
            if is_full_disk(error):
                raise
            reason = describe_error(error)
            if job.owner and job.owner.name not in reason:
                reason = f"{job.owner.name}: {reason}"
            raise FailedJobError(JobFailure("failed", reason)) from error

    def _compute_together(
        self, job: Job, arguments: list[Any], function: Callable[..., Sequence[object]], size: int
    ) -> object:
        alike = (
            other
            for other in self._waiting.values()
            if other.arguments[-1].key == job.arguments[-1].key
        )
        others = list(islice(alike, size - 1))
        theirs = [[self._resolved(a, self._shared) for a in other.arguments] for other in others]
        with noting_files(self._cache, job.owner.key) if job.owner else nullcontext():
            own, *values = function([arguments, *theirs])
        for other, value in zip(others, values, strict=True):
            self._early[self._waiting.pop(other.key).key] = value
        return own

    def _resolved(self, argument: Any, get: Callable[[str], Any]) -> Any:
        match argument:
            case JobRef(key):
                return get(key)
            case Keyed(value):
                return get(value.key) if isinstance(value, JobRef) else value
            case Each(refs):
                return _LazyValues([ref.key for ref in refs], self._unshared)
            case list():
                return [self._resolved(item, get) for item in argument]
        return argument


class _LazyValues(Sequence[Any]):
    """Holds only the value that was asked for last."""

    def __init__(self, keys: list[str], get: Callable[[str], Any]) -> None:
        self._keys, self._get = keys, get
        self._latest: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, number: Any) -> Any:
        if (key := self._keys[number]) not in self._latest:
            self._latest.clear()
            self._latest[key] = self._get(key)
        return self._latest[key]
