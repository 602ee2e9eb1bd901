"""Worker processes, which see what the run that they serve sees, and never outlive their parent."""

import faulthandler
import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from socket import gethostname
from typing import Self, cast

import cloudpickle
import psutil

from corrupt.core.errors import CorruptError
from corrupt.core.garbage import collect_garbage_seldom
from corrupt.engine.code import code_key, keys_in_use, users_modules
from corrupt.engine.pickling import unpickle

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_IDLE_S = 300
_PROCESS = os.urandom(8).hex()
_one_call_at_a_time = threading.Lock()  # a user's component may keep its state in its module
_serving: list["RunContext"] = []  # in a worker, the context that it is in
_own_path: list[str] = []  # and its import path before it entered any
_workers: dict[int, Executor] = {}  # in the calling process, its workers by their number


@dataclass(frozen=True)
class RunContext:
    """What a worker takes over from the run that it serves."""

    run: str
    process: tuple[str, int]
    folder: str
    import_paths: tuple[str, ...]
    environment: Mapping[str, str]
    """Only local workers get it."""
    code: Mapping[tuple[str, ...], str]
    """The keys of the run's code, which only a remote worker has to match."""

    @classmethod
    def here(cls, run: str, *, remote: bool) -> Self:
        folder, installed = str(Path.cwd()), (sys.prefix, sys.base_prefix)
        own = [os.path.realpath(p) for p in sys.path if not (remote and p.startswith(installed))]
        paths = tuple(dict.fromkeys([*own, folder]))
        environment, code = ({}, keys_in_use()) if remote else (os.environ | _ONE_THREAD, {})
        return cls(run, (_PROCESS, os.getpid()), folder, paths, environment, code)

    def enter(self) -> None:
        """Go to the run's folder, and forget the user's modules as an earlier run loaded them."""
        if not Path(self.folder).is_dir():
            raise CorruptError(
                f"{self.folder}: the worker on {gethostname()} has no such folder; "
                "all machines must see the files under the same paths"
            )
        os.chdir(self.folder)
        if not _serving:
            _serving.append(self)
            _own_path[:] = sys.path
        # A local worker's own path is that of the run which started it, and may be outdated.
        sys.path[:] = dict.fromkeys([*([] if self.environment else _own_path), *self.import_paths])
        if self.environment:
            os.environ.clear()
            os.environ.update(self.environment)
        if _serving[0].run != self.run:
            forget_users_modules()
        if any(code_key(*modules) != key for modules, key in self.code.items()):
            raise CorruptError(
                f"the worker on {gethostname()} has other code than this run; give it the same "
                "versions of corrupt, its libraries and your own modules, and restart it"
            )
        _serving[0] = self


def serve(context: RunContext, call: bytes) -> bytes:
    """Make a pickled call. It travels as bytes, as its classes can be imported only in context."""
    from threadpoolctl import threadpool_limits

    with _one_call_at_a_time:
        if context.process != (_PROCESS, os.getpid()) and _serving != [context]:
            context.enter()
        function, task = unpickle(call)
        with nullcontext() if context.environment else threadpool_limits(1):
            return cast(bytes, cloudpickle.dumps(function(task)))


def forget_users_modules() -> None:
    """In a worker, have the next import of a user's module run its code again."""
    if _serving:
        for name in users_modules(sys.modules.keys() - {"__main__", "__mp_main__"}):
            del sys.modules[name]
        importlib.invalidate_caches()


def local_workers(n_workers: int | None) -> Executor:
    """This process's workers, by default one a core. They stay for its next piece of work.

    They are not loky's reusable executor, which joblib, and so scikit-learn, takes for its own.
    """
    from joblib.externals import loky

    if (n_workers := n_workers or loky.cpu_count()) in _workers:
        with suppress(RuntimeError):  # one has died, or they were shut down
            _workers[n_workers].submit(int).result()
            return _workers[n_workers]
    while _workers:
        _workers.popitem()[1].shutdown()
    _workers[n_workers] = new_workers(n_workers)
    return _workers[n_workers]


def new_workers(n_workers: int) -> Executor:
    """Workers that the caller must shut down."""
    from joblib.externals import loky

    workers = loky.ProcessPoolExecutor(
        n_workers,
        timeout=_IDLE_S,
        env=_ONE_THREAD,
        initializer=_start_worker,
        initargs=(os.getpid(),),
    )
    return cast(Executor, workers)


def _start_worker(parent: int) -> None:
    # Ctrl-C reaches the whole process group, and the parent answers it for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.disable()  # the parent reports a crash in one line
    end_with(parent)
    collect_garbage_seldom()


def end_with(ancestor: int) -> None:
    """End this process when one that it descends from ends, even by `kill -9`."""

    def watch() -> None:
        while any(process.pid == ancestor for process in _ancestors()):
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def end_with_dvc() -> None:
    """DVC starts a stage through a shell. Some, such as dash, stay between the two."""
    if stage := os.environ.get("DVC_STAGE"):
        for process in _ancestors():
            with suppress(psutil.Error):
                if process.environ().get("DVC_STAGE") != stage:
                    end_with(process.pid)
                    return


def _ancestors() -> Iterator[psutil.Process]:
    process: psutil.Process | None = psutil.Process()
    with suppress(psutil.NoSuchProcess):
        while process and (process := process.parent()):
            yield process
