"""Headers, segments, size limits and errors, shared by the libsndfile and FFmpeg decoders."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from corrupt.audio.clip import Samples, to_samples
from corrupt.audio.lazy import Signal, joined
from corrupt.core.errors import CorruptError

MAX_HOURS = 2
"""The most that is read at once. A longer file can be read in stretches."""
PRE_ROLL_S = 0.5
"""How far before a stretch a lossy decoder starts, as each frame builds on earlier ones."""

_MAX_SAMPLES = 2**30  # 4 GiB of float32, over all channels
_OVERSHOOT_S = 0.05  # tables round their times, often upwards


class UnsupportedError(CorruptError):
    """libsndfile cannot read this file, but FFmpeg may."""


@dataclass(frozen=True)
class Header:
    """What a file holds, before it is decoded."""

    rate: int
    n_samples: int
    channels: int
    bits: int
    """16, or 24 for a file that 16 bits cannot hold."""


@dataclass(frozen=True)
class Segment:
    """The part of a file to read. With no end, it runs to the file's."""

    start_s: float = 0.0
    end_s: float | None = None

    def __post_init__(self) -> None:
        last = self.start_s + 1 if self.end_s is None else self.end_s
        if not 0 <= self.start_s < last < math.inf:
            raise CorruptError(f"{self} is no stretch of time: it needs 0 <= start < end")

    def __str__(self) -> str:
        return f"{self.start_s:g} s to {'the end' if self.end_s is None else f'{self.end_s:g} s'}"

    def bounds(self, rate: int, n_samples: int = 2**62) -> tuple[int, int]:
        """The first sample and the one after the last, within a file of this length."""
        last = n_samples if self.end_s is None else min(n_samples, to_samples(self.end_s, rate))
        return min(last, to_samples(self.start_s, rate)), last

    def cut(self, blocks: Iterable[Samples], rate: int, channels: int, at: int = 0) -> Signal:
        """The stretch, from blocks of frames × channels that begin at sample `at`."""
        first, last = self.bounds(rate)

        def inside(at: int) -> Iterator[Samples]:
            yield np.empty((0, channels), np.float32)
            for block in blocks:
                if at + len(block) > first:
                    yield block[max(0, first - at) : last - at]
                at += len(block)
                check_size(min(at, last) - first, rate, channels)
                if at >= last:
                    break

        return joined(inside(at))

    def check_filled(self, n_samples: int, rate: int) -> None:
        """Refuse a stretch that the file was too short for."""
        if self.start_s == 0 and n_samples == 0:
            raise CorruptError("the file holds no samples")
        reached_s = self.start_s + n_samples / rate
        if n_samples == 0 or reached_s + _OVERSHOOT_S < (self.end_s or 0):
            ends = f"at {reached_s:.3f} s" if n_samples else "before that"
            raise CorruptError(f"{self} was asked for, but the audio ends {ends}; mend the times")


def check_size(n_samples: int, rate: int, channels: int) -> None:
    """Refuse more audio than may be held at once."""
    most = min(MAX_HOURS * 3600 * rate, _MAX_SAMPLES // channels)
    if n_samples > most:
        raise CorruptError(
            f"the audio is too long: at most {most / rate / 60:.0f} minutes of it can be read at "
            "once; cut it, or list stretches of it in a manifest with start and end"
        )


def damaged(evidence: str, cure: str = "copy or download it again") -> CorruptError:
    """The error for a file that is not whole."""
    return CorruptError(f"the file is truncated or damaged ({evidence}); {cure}")
