"""Short-time spectra that give the clip back exactly, with no delay."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from corrupt.audio.clip import Samples, to_samples

Spectra: TypeAlias = NDArray[np.complex64]
"""Frames × bins."""

FRAME_S = 0.032
_FRAMES_AT_ONCE = 8192  # so that a long clip is not held again as frames


@dataclass(frozen=True)
class Stft:
    """Frames of `overlap` hops under a sine window, for analysis and for synthesis."""

    hop: int
    overlap: int

    @classmethod
    def at(cls, rate: int, overlap: int = 2) -> Self:
        return cls(fft.next_fast_len(to_samples(FRAME_S / overlap, rate), real=True), overlap)

    def analyse(self, samples: Samples) -> Spectra:
        size = self.hop * self.overlap
        lead = size - self.hop
        padded = np.zeros(lead + len(samples) + size - 1, np.float32)
        padded[lead : lead + len(samples)] = samples
        frames = sliding_window_view(padded, size)[:: self.hop]
        window = _window(size, self.overlap)
        return _in_parts(lambda part: fft.rfft(part * window), frames, lookahead=0)

    def synthesise(self, spectra: Spectra, n_samples: int) -> Samples:
        return _in_parts(self._hops, spectra, self.overlap - 1).reshape(-1)[:n_samples]

    def _hops(self, spectra: Spectra) -> Samples:
        """Overlap and add. A row is a hop in which `overlap` frames meet."""
        frames = fft.irfft(spectra, self.hop * self.overlap)
        frames *= _window(self.hop * self.overlap, self.overlap)
        hops, last = frames.reshape(len(frames), self.overlap, self.hop), self.overlap - 1
        summed = hops[last:, 0] + hops[last - 1 : -1, 1]
        for part in range(2, self.overlap):
            summed += hops[last - part : -part, part]
        return np.asarray(summed)


def _in_parts(
    transform: Callable[[NDArray[Any]], NDArray[Any]], rows: NDArray[Any], lookahead: int
) -> NDArray[Any]:
    """`transform(rows)`, where a row of the result comes from its own and `lookahead` more."""
    first, n_rows = transform(rows[: _FRAMES_AT_ONCE + lookahead]), len(rows) - lookahead
    if n_rows <= _FRAMES_AT_ONCE:
        return first
    whole = np.empty((n_rows, first.shape[1]), first.dtype)
    whole[:_FRAMES_AT_ONCE] = first
    for at in range(_FRAMES_AT_ONCE, n_rows, _FRAMES_AT_ONCE):
        whole[at : at + _FRAMES_AT_ONCE] = transform(rows[at : at + _FRAMES_AT_ONCE + lookahead])
    return whole


@cache
def _window(size: int, overlap: int) -> Samples:
    sine = np.sin(np.pi * (np.arange(size) + 0.5) / size)
    return np.asarray(sine * np.sqrt(2 / overlap), np.float32)
