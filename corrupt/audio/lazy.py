"""Long audio that is computed a stretch at a time, so that its many versions take no memory.

Short audio is computed at once and is a plain array. Code that only slices serves both.
"""

import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corrupt.core.atomic import naming_full_disk

LONG_CLIP_SAMPLES = 10_000_000
"""Beyond this, no version of a clip is kept in memory in the hope of using it again."""

_PART = 1 << 21


@dataclass(frozen=True)
class Lazy:
    """Slices like an array, and computes `stretch(start, stop)` anew for each slice."""

    n_samples: int
    stretch: Callable[[int, int], NDArray[Any]]

    def __len__(self) -> int:
        return self.n_samples

    def __getitem__(self, span: slice) -> NDArray[Any]:
        start, stop, _ = span.indices(len(self))
        if start >= stop:
            return self.stretch(0, 1)[:0]
        if stop - start <= 2 * _PART:
            return self.stretch(start, stop)
        like = self[:0]
        out = np.empty((stop - start, *like.shape[1:]), like.dtype)
        for part in spans(len(out)):
            out[part] = self.stretch(start + part.start, start + part.stop)
        return out


Signal: TypeAlias = NDArray[Any] | Lazy


class _Forgetful(dict[Any, Any]):
    def __setitem__(self, key: Any, value: Any) -> None:
        pass


def is_long(n_samples: int) -> bool:
    return n_samples > LONG_CLIP_SAMPLES


def memo_for(n_samples: int) -> dict[Any, Any]:
    """A place for versions of a clip that may be used again. For a long clip it stays empty."""
    return _Forgetful() if is_long(n_samples) else {}


def held_length(n_samples: int) -> int:
    """How much of a signal may be made at once."""
    return min(n_samples, LONG_CLIP_SAMPLES)


def computed(n_samples: int, stretch: Callable[[int, int], NDArray[Any]]) -> Signal:
    return Lazy(n_samples, stretch) if n_samples > LONG_CLIP_SAMPLES else stretch(0, n_samples)


def pointwise(function: Callable[..., NDArray[Any]], *signals: Signal) -> Signal:
    """`function(*signals)`, where each sample of the result comes from those at the same time."""
    if (n_samples := len(signals[0])) <= LONG_CLIP_SAMPLES:
        return function(*signals)
    return Lazy(n_samples, lambda start, stop: function(*(each[start:stop] for each in signals)))


def times(signal: Signal, gain: float) -> Signal:
    return pointwise(lambda samples: samples * np.float32(gain), signal)


def whole(signal: Signal) -> NDArray[Any]:
    return signal[:] if isinstance(signal, Lazy) else signal


def spans(n_samples: int, size: int = 0) -> Iterator[slice]:
    """Consecutive stretches, each small enough to copy."""
    size = size or _PART
    return (slice(at, min(at + size, n_samples)) for at in range(0, n_samples, size))


def parts(signal: Signal, size: int = 0) -> Iterator[NDArray[Any]]:
    return (signal[span] for span in spans(len(signal), size))


def joined(blocks: Iterable[NDArray[Any]]) -> Signal:
    """One or more consecutive blocks as a signal. A long one lies in a temporary file."""
    held, n_samples, rest = [], 0, iter(blocks)
    for block in rest:
        held.append(block)
        if is_long(n_samples := n_samples + len(block)):
            return _on_disk(chain(held, rest), like=block[:1].copy())
    return np.concatenate(held)


def set_aside(samples: NDArray[Any]) -> Signal:
    """Samples that must wait while others are made. Long ones wait in a temporary file."""
    return joined(parts(samples)) if is_long(len(samples)) else samples


def _on_disk(blocks: Iterable[NDArray[Any]], like: NDArray[Any]) -> Lazy:
    file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the signal)

    def stretch(start: int, stop: int) -> NDArray[Any]:
        file.seek(start * like.nbytes)
        values = np.fromfile(file, like.dtype, (stop - start) * like.size)
        return values.reshape(-1, *like.shape[1:])

    weakref.finalize(stretch, file.raw.close)  # on a full disk, a last flush would fail again
    with naming_full_disk(tempfile.gettempdir()):
        file.writelines(block.tobytes() for block in blocks)
        file.flush()
    return Lazy(file.tell() // like.nbytes, stretch)


def overlapping(
    compute: Callable[[slice], NDArray[Any]], n_samples: int, overlap: int
) -> NDArray[np.float32]:
    """A process with a memory, run on one stretch at a time.

    Each stretch starts two overlaps early: one to settle in, and one to fade over from the last.
    """
    out = np.empty(n_samples, np.float32)
    for span in spans(n_samples):
        start, fading = (max(0, span.start - n * overlap) for n in (2, 1))
        made = compute(slice(start, span.stop))
        fade = np.linspace(0, 1, span.start - fading, dtype=np.float32)
        out[fading : span.start] *= 1 - fade
        out[fading : span.start] += fade * made[fading - start : span.start - start]
        out[span] = made[span.start - start :]
    return out
