"""A graph of function calls whose values are cached on disk, so that a run computes what is new."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from graphlib import TopologicalSorter
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, TypeVar

from corrupt.core.checksums import digest
from corrupt.core.errors import CorruptError
from corrupt.engine.cache import Cache
from corrupt.engine.code import code_files, code_key
from corrupt.engine.graph import Each, Job, JobFailure, JobRef, Keyed
from corrupt.engine.pool import Pool, named_gpus
from corrupt.engine.progress import progress_bar
from corrupt.engine.task import Task, TaskValues, compute_inputs, run_task
from corrupt.engine.watch import Watch

V = TypeVar("V")

_CLIPS_WORTH_WORKERS = 300
_MOST_FEEDS_AHEAD = 16  # each is up to 250 MB of audio
_TASKS_WATCHED = 16


class _Place(Enum):
    """Where a job runs."""

    WORKERS = auto()
    HERE = auto()
    GPUS = auto()

    @classmethod
    def of(cls, job: Job, has_gpus: bool) -> "_Place":
        if not (local := [owner for owner in job.owners if owner.local]):
            return cls.WORKERS
        return cls.GPUS if has_gpus and all(owner.any_gpu for owner in local) else cls.HERE


class Jobs:
    """Collects jobs, and runs those whose values the cache lacks.

    A job is a call of a plain function. Its key is a digest of the function's code and of its
    arguments. A run stops, and stores nothing more, once a file under `watch` has changed.
    """

    def __init__(self, cache: Cache, pool: Pool) -> None:
        self.cache, self.pool = cache, pool
        self.watch = Watch(across_machines=pool.is_remote)
        self.computed: set[JobRef[object]] = set()
        """The jobs that had to be run."""
        self.checks_to_run_here: dict[str, Callable[[], None]] = {}
        """By an owner's key: what to check before its code runs here, and not in a worker."""
        self._failures: dict[str, JobFailure] = {}
        self._jobs: dict[str, Job] = {}

    def add(
        self,
        function: Callable[..., V],
        *arguments: object,
        stored: bool = True,
        batch: Hashable = None,
        n_clips: int = 0,
        suffix: str = "",
        together: tuple[Callable[[list[Any]], Sequence[V]], int] | None = None,
    ) -> JobRef[V]:
        """Note a job, and give the reference that stands for its value.

        An argument is a plain value, an object with a `key`, a `Keyed`, a `JobRef`, an `Each`,
        or a list of these. The function gets values in place of the last three.

        A value that is not `stored`, such as audio, is computed by the task that needs it, once
        for all the jobs of that task. A task holds the jobs of one function and one `batch`. A
        job takes its batch, and the `n_clips` that progress counts, from its first argument.

        `together` is a function from several such jobs' arguments to their values, and the most
        that it takes. It gets jobs of one task whose last argument is the same.
        """
        found: list[Any] = []
        described = _describe(arguments, found)
        key = digest(code_key(function.__module__), function.__name__, described, stored) + suffix
        if key not in self._jobs:
            inputs = [self._jobs[ref.key] for ref in found if isinstance(ref, JobRef)]
            shared = [job for job in inputs if not job.stored]
            first = inputs[0] if inputs and isinstance(arguments[0], JobRef) else None
            needs = [job.key for job in inputs if job.stored]
            owners = [keyed.owner for keyed in found if isinstance(keyed, Keyed) and keyed.owner]
            self._jobs[key] = Job(
                key,
                function,
                arguments,
                stored,
                inputs=tuple(job.key for job in inputs),
                needs=tuple(dict.fromkeys(needs + [k for job in shared for k in job.needs])),
                owner=owners[0] if owners else None,
                owners=frozenset(owners).union(*(job.owners for job in shared)),
                batch=batch
                or (first.batch if first and (first.n_clips or not first.stored) else None),
                n_clips=n_clips or (first.n_clips if first else 0),
                order=(*(first.order if first else ()), len(self._jobs)),
                together=together,
            )
        return JobRef(key)

    def read_back(self, ref: JobRef[V], file: JobRef[bytes], read: Callable[[Path], V]) -> None:
        """Where the cache holds `file`, read the value of `ref` from it and do not compute it."""
        self._jobs[ref.key] = replace(self._jobs[ref.key], saved=(file.key, read))

    def run(self, wanted: Iterable[JobRef[object]]) -> None:
        """Compute what the cache lacks of these values, one function after another."""
        missing = self._missing(ref.key for ref in wanted)
        self.computed.update(map(JobRef, missing))
        by_function: dict[Callable[..., object], list[Job]] = defaultdict(list)
        order: TopologicalSorter[Callable[..., object]] = TopologicalSorter()
        for job in self._jobs.values():
            if job.key in missing:
                by_function[job.function].append(job)
                order.add(job.function, *{self._jobs[need].function for need in job.needs})
        self.watch.add_code(code_files(*{function.__module__ for function in by_function}))
        for function in order.static_order():
            self._run_surviving_crashes(by_function[function])

    def stream(self, refs: Sequence[JobRef[V]]) -> Iterable[V]:
        """These values in turn, computed in this process, which need not be stored ones."""
        self.run(JobRef(need) for ref in refs for need in self._jobs[ref.key].needs)
        return TaskValues(self.cache, self._task([self._jobs[ref.key] for ref in refs])).in_turn()

    def load(self, ref: JobRef[V]) -> V:
        return self.cache.load(ref.key)  # type: ignore[no-any-return]

    def failure(self, *refs: JobRef[object]) -> JobFailure | None:
        """Why the first of these that has no value has none."""
        return next((self._failures[ref.key] for ref in refs if ref.key in self._failures), None)

    def _missing(self, keys: Iterable[str]) -> set[str]:
        missing, seen, pending = set(), set(self._failures), list(keys)
        while pending:
            if (key := pending.pop()) not in seen:
                seen.add(key)
                if key not in self.cache:
                    missing.add(key)
                    pending += self._jobs[key].needs
        return missing

    def _run_surviving_crashes(self, jobs: list[Job]) -> None:
        """If a worker dies, run each component's jobs apart, to find the one that crashes it."""
        with suppress(BrokenExecutor):
            return self._run(jobs)
        suspects: dict[tuple[str, ...], list[Job]] = defaultdict(list)
        for job in jobs:
            suspects[tuple(sorted(owner.name for owner in job.owners))].append(job)
        for names, their_jobs in suspects.items():
            try:
                self._run([job for job in their_jobs if job.key not in self.cache])
            except BrokenExecutor as error:
                if not names:
                    raise CorruptError(
                        "a worker died twice, perhaps for lack of memory; use fewer --jobs"
                    ) from error
                reason = f"{' or '.join(names)} crashed its process, or ran out of memory"
                for job in their_jobs:
                    if job.key not in self.cache:
                        self._failures[job.key] = JobFailure("failed", reason)
        return None

    def _run(self, jobs: list[Job]) -> None:
        batches: dict[_Place, dict[Hashable, list[Job]]] = {place: {} for place in _Place}
        has_gpus = len(named_gpus()) > 1
        for job in jobs:
            if failure := self.failure(*map(JobRef, job.needs)):
                self._failures[job.key] = failure
            else:
                batches[_Place.of(job, has_gpus)].setdefault(job.batch or job.key, []).append(job)
        tasks = {
            place: [
                self._task(sorted(some, key=lambda job: job.order)) for some in by_batch.values()
            ]
            for place, by_batch in batches.items()
        }
        if queued := list(chain(*tasks.values())):
            label, counter = (
                jobs[0].function.__name__.replace("_", " "),
                _Counter(self.cache, queued),
            )
            isolated = any(job.owners for task in tasks[_Place.WORKERS] for job in task.targets)
            run = partial(run_task, self.cache, self.watch)
            outcomes = (
                self.pool.results(run, tasks[_Place.WORKERS], isolated=isolated),
                self._run_here(tasks[_Place.HERE], gpus=[]),
                self._run_here(tasks[_Place.GPUS], named_gpus()),
            )
            with progress_bar(label, counter.total, counter.unit, counter.count):
                for failures in chain(*outcomes):
                    self._failures.update(failures)
                    counter.n_tasks_done += 1

    def _run_here(self, tasks: list[Task], gpus: list[str]) -> Iterator[dict[str, JobFailure]]:
        """Tasks whose model is in this process, or can have a copy on each of these GPUs.

        Workers make the model's input meanwhile, if that pays.
        """
        if not tasks:
            return
        from threadpoolctl import threadpool_limits

        jobs = (job for task in tasks for job in (*task.targets, *task.unstored.values()))
        owners = {job.owner for job in jobs if job.owner and any(o.local for o in job.owners)}
        for key in {owner.key for owner in owners} & self.checks_to_run_here.keys():
            self.checks_to_run_here.pop(key)()
        inputs: Iterable[dict[str, Any]] = ({} for _ in tasks)
        n_clips = sum(job.n_clips for task in tasks for job in task.targets)
        if pays := self.pool.jobs != 1 and len(tasks) > 1 and n_clips >= _CLIPS_WORTH_WORKERS:
            feeds = [self._task(_remote_inputs(task)) for task in tasks]
            ahead = min(self.pool.jobs or os.cpu_count() or 1, _MOST_FEEDS_AHEAD)
            inputs = self.pool.results(partial(compute_inputs, self.cache), feeds, ahead=ahead)
        run, fed = partial(_run_fed, self.cache, self.watch), zip(inputs, tasks, strict=True)
        if pays and gpus:
            yield from self.pool.on_gpus(run, fed, gpus)
            return
        with threadpool_limits(1, "blas"):  # a network keeps its own threads
            yield from map(run, fed)

    def _task(self, targets: list[Job]) -> Task:
        unstored: dict[str, Job] = {}
        pending = [key for job in targets for key in job.inputs]
        while pending:
            if not (job := self._jobs[pending.pop()]).stored and job.key not in unstored:
                unstored[job.key] = job
                pending += job.inputs
        return Task(targets, unstored)


class _Counter:
    """Counts the clips that are done, also within the tasks that are at work."""

    def __init__(self, cache: Cache, tasks: list[Task]) -> None:
        self._cache, self._tasks, self.n_tasks_done = cache, tasks, 0
        self.unit = (
            "clips" if any(job.n_clips for task in tasks for job in task.targets) else "jobs"
        )
        self._before = [0, *accumulate(self._size(task.targets) for task in tasks)]
        self.total = self._before[-1]

    def count(self) -> int:
        n_done = self.n_tasks_done
        jobs = (job for task in self._tasks[n_done:][:_TASKS_WATCHED] for job in task.targets)
        stored = [job for job in jobs if job.n_clips and self._cache.path(job.key).exists()]
        return self._before[n_done] + self._size(stored)

    def _size(self, jobs: list[Job]) -> int:
        return sum(job.n_clips for job in jobs) if self.unit == "clips" else len(jobs)


def _run_fed(cache: Cache, watch: Watch, fed: tuple[dict[str, Any], Task]) -> dict[str, JobFailure]:
    given, task = fed
    return run_task(cache, watch, task, given)


def _remote_inputs(task: Task) -> list[Job]:
    """The jobs that need no model of this process, and that feed one that does."""
    jobs = [*task.targets, *task.unstored.values()]
    local = {job.key for job in jobs if any(owner.local for owner in job.owners)}
    keys = {key for job in jobs if job.key in local for key in job.inputs} - local
    return sorted(
        (task.unstored[key] for key in keys & task.unstored.keys()), key=lambda job: job.order
    )


def _describe(argument: Any, found: list[Any]) -> object:
    """The argument as plain values. The references and keyed values in it are added to `found`."""
    if isinstance(argument, Each):
        return _describe(argument.refs, found)
    if isinstance(argument, list | tuple):
        return [_describe(item, found) for item in argument]
    if isinstance(argument, Keyed) and isinstance(argument.value, JobRef):
        found.append(argument.value)
    if hasattr(argument, "key"):
        found.append(argument)
        return argument.key
    return argument
