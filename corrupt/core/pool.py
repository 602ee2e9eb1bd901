"""One way to spread work: in this process, over local workers, or on a Dask cluster."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from tqdm import tqdm

from corrupt.core.errors import CorruptError, require_extra

T = TypeVar("T")
R = TypeVar("R")

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_TASKS_IN_FLIGHT = 512


@dataclass(frozen=True)
class Pool:
    """`jobs` local workers (all cores if None), or the Dask cluster at `scheduler`."""

    jobs: int | None = None
    scheduler: str | None = None

    def map(self, function: Callable[[T], R], tasks: Sequence[T], label: str) -> Iterator[R]:
        """The results in the order of the tasks, with a progress bar."""
        if tasks:
            results = self._results(function, tasks)
            interval_s = 0.1 if sys.stderr.isatty() else 5  # a log needs few updates
            yield from tqdm(results, label, len(tasks), delay=0.5, mininterval=interval_s)

    def run(self, function: Callable[[T], object], tasks: Sequence[T], label: str) -> None:
        """`map`, for tasks that write their results themselves."""
        deque(self.map(function, tasks, label), maxlen=0)

    def _results(self, function: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
        if not self.scheduler and (self.jobs == 1 or len(tasks) == 1):
            from threadpoolctl import threadpool_limits

            with threadpool_limits(1):
                yield from map(function, tasks)
            return
        with _cluster(self.scheduler) if self.scheduler else _workers(self.jobs) as executor:
            pending: deque[Future[R]] = deque()
            for task in tasks:
                pending.append(executor.submit(function, task))
                if len(pending) == _TASKS_IN_FLIGHT:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


@contextmanager
def _workers(jobs: int | None) -> Iterator[Executor]:
    from joblib.externals import loky

    executor = loky.get_reusable_executor(
        jobs or loky.cpu_count(),
        timeout=300,
        env=_ONE_THREAD,
        initializer=_follow_parent,
        initargs=(os.getpid(), os.getcwd()),  # noqa: PTH109
    )
    try:
        yield executor
    except BaseException as error:
        executor.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise CorruptError("a worker died, perhaps for lack of memory; run again") from error
        raise


def _follow_parent(parent: int, folder: str) -> None:
    """Work in the parent's folder, and end when it does, even by `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    os.chdir(folder)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(scheduler: str) -> Iterator[Executor]:
    require_extra("dask", "distributed")
    from distributed import Client

    with Client(scheduler, set_as_default=False) as client:
        yield client.get_executor(pure=False)
