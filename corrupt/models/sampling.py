"""Seeded samples, which bound the memory and time of training."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from corrupt.core.errors import IncompatibleError
from corrupt.core.seeds import uniforms


def shuffled(n: int, seed: int) -> NDArray[np.intp]:
    """The numbers below `n`, in a random order."""
    return np.argsort(uniforms(seed, n), kind="stable")


def sample_rows(blocks: Iterable[NDArray[np.float32]], limit: int) -> NDArray[np.float32]:
    """At most `limit` of the blocks' rows, in random order, holding about twice that at a time."""
    rows: list[NDArray[np.float32]] = []
    lots: list[NDArray[np.float32]] = []

    def keep_lowest_lots() -> None:
        drawn = np.concatenate(lots)
        kept = np.argsort(drawn, kind="stable")[:limit]
        rows[:], lots[:] = [np.concatenate(rows)[kept]], [drawn[kept]]

    held = 0
    for seed, block in enumerate(blocks):
        rows.append(block)
        lots.append(uniforms(seed, len(block)))
        held += len(block)
        if held > 2 * limit:
            keep_lowest_lots()
            held = limit
    if not held:
        raise IncompatibleError("there are no clips to learn from")
    keep_lowest_lots()
    return rows[0]
