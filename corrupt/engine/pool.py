"""One way to spread work: in this process, over local workers, or on any other executor."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import cycle, takewhile
from typing import TYPE_CHECKING, TypeVar

from corrupt.core.errors import CorruptError, require_extra
from corrupt.engine.code import forget_users_keys
from corrupt.engine.pickling import unpickle
from corrupt.engine.progress import counted

if TYPE_CHECKING:
    from corrupt.engine.workers import RunContext

T = TypeVar("T")
R = TypeVar("R")

_TASKS_IN_FLIGHT, _BYTES_IN_FLIGHT = 1024, 256_000_000
_VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


class WorkerDiedError(CorruptError, BrokenExecutor):
    """A worker's process ended while it had a task."""


@dataclass(frozen=True)
class Pool:
    """`jobs` local workers (all cores if None), the Dask cluster at `scheduler`, or `executor`."""

    jobs: int | None = None
    scheduler: str | None = None
    executor: Executor | None = None
    _run: str = field(default_factory=lambda: os.urandom(8).hex(), init=False, compare=False)

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise CorruptError(f"jobs is a number of workers from 1, not {self.jobs}")
        if self.scheduler:
            require_extra("dask", "distributed")
        if self.is_remote:
            forget_users_keys()

    @property
    def is_remote(self) -> bool:
        return bool(self.scheduler or self.executor)

    def map(
        self,
        function: Callable[[T], R],
        tasks: Sequence[T],
        label: str,
        unit: str,
        size: Callable[[T], int] = lambda task: 1,
    ) -> Iterator[R]:
        """The results in the order of the tasks, with a progress bar that counts their sizes."""
        return counted(self.results(function, tasks), [*map(size, tasks)], label, unit)

    def results(
        self,
        function: Callable[[T], R],
        tasks: Sequence[T],
        *,
        isolated: bool = False,
        ahead: int = _TASKS_IN_FLIGHT,
    ) -> Iterator[R]:
        """The results in the order of the tasks, of which at most `ahead` wait to be taken.

        Work that is `isolated` goes to another process even if there is only one worker.
        """
        if not tasks or (not (isolated or self.is_remote) and 1 in (self.jobs, len(tasks))):
            yield from _here(function, tasks)
            return
        from corrupt.engine.workers import RunContext

        context = RunContext.here(self._run, remote=self.is_remote)
        with _reporting_deaths(), self._executor() as executor:
            yield from _served(function, tasks, [(executor, context)], ahead)

    def on_gpus(
        self, function: Callable[[T], R], tasks: Iterable[T], gpus: Sequence[str]
    ) -> Iterator[R]:
        """`results`, from one new process for each GPU, which sees no other.

        They take the tasks in turn, and each has its next one waiting while it works.
        """
        from corrupt.engine.workers import RunContext, new_workers

        here, servers = RunContext.here(self._run, remote=False), []
        with _reporting_deaths(), ExitStack() as stack:
            for gpu in gpus:
                worker = new_workers(1)
                stack.callback(worker.shutdown, kill_workers=True)  # type: ignore[call-arg]
                environment = {**here.environment, _VISIBLE_GPUS: gpu}
                servers.append((worker, replace(here, environment=environment)))
            yield from _served(function, tasks, servers, 2 * len(gpus) - 1)

    def _executor(self) -> AbstractContextManager[Executor]:
        if self.scheduler:
            from corrupt.engine.cluster import dask_executor

            return dask_executor(self.scheduler)
        return nullcontext(self.executor) if self.executor else _local_executor(self.jobs)


def named_gpus() -> list[str]:
    """Those that the user or a batch system has set aside. Others may be a colleague's."""
    names = (name.strip() for name in os.environ.get(_VISIBLE_GPUS, "").split(","))
    # CUDA ends the list at an entry that is no GPU, for which people write -1.
    return list(takewhile(lambda name: name and not name.startswith("-"), names))


def _served(
    function: Callable[[T], R],
    tasks: Iterable[T],
    servers: Sequence[tuple[Executor, "RunContext"]],
    ahead: int,
) -> Iterator[R]:
    import cloudpickle

    from corrupt.engine.workers import serve

    pending: deque[tuple[Future[bytes], int]] = deque()
    n_bytes = 0
    for task, (executor, context) in zip(tasks, cycle(servers)):
        call = cloudpickle.dumps((function, task))
        pending.append((executor.submit(serve, context, call), len(call)))
        n_bytes += len(call)
        while len(pending) > ahead or n_bytes > _BYTES_IN_FLIGHT * len(servers):
            future, size = pending.popleft()
            n_bytes -= size
            yield unpickle(future.result())
    while pending:
        yield unpickle(pending.popleft()[0].result())


@contextmanager
def _reporting_deaths() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise WorkerDiedError("a worker died, perhaps for lack of memory; run again") from error


def _here(function: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1) if tasks else nullcontext():
        yield from map(function, tasks)


@contextmanager
def _local_executor(jobs: int | None) -> Iterator[Executor]:
    from corrupt.engine.workers import local_workers

    workers = local_workers(jobs)
    try:
        yield workers
    except BaseException:
        workers.shutdown(kill_workers=True)  # type: ignore[call-arg]
        raise
