"""Showing how far a run is, and how long the rest will take."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

R = TypeVar("R")

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {n:,}/{total:,} {unit}, {remaining} left"
_DELAY_S = 0.5


@contextmanager
def progress_bar(label: str, total: int, unit: str, count: Callable[[], int]) -> Iterator[None]:
    """A bar that asks `count` how much is done, and so moves while a long task is at work."""
    interval_s = 0.25 if sys.stderr.isatty() or "ipykernel" in sys.modules else 5  # a log needs few
    ended = threading.Event()

    def follow() -> None:
        if ended.wait(_DELAY_S):
            return
        # The time left is judged from the first work that is done, and so without start-up.
        while not (first := count()) and not ended.wait(0.1):
            pass
        with tqdm(
            None,
            label,
            total,
            unit=unit,
            initial=first,
            bar_format=_FORMAT,
            smoothing=0,
            delay=min(interval_s, 2) / 2,
        ) as bar:
            wait_s = min(interval_s, 2)
            while not ended.wait(wait_s):
                bar.update(count() - bar.n)
                wait_s = interval_s
            bar.update(count() - bar.n)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        ended.set()
        follower.join()


def counted(results: Iterable[R], sizes: Sequence[int], label: str, unit: str) -> Iterator[R]:
    """The results under a bar, on which each counts for its size."""
    n_done = 0
    with progress_bar(label, sum(sizes), unit, lambda: n_done):
        for result, size in zip(results, sizes, strict=True):
            n_done += size
            yield result
