"""Short-time spectra that give the clip back exactly, with no delay."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any, Self, TypeAlias

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from corrupt.audio.clip import Samples, to_samples
from corrupt.audio.filters import zero_padded

Spectra: TypeAlias = NDArray[np.complex64]
"""Frames × bins."""

FRAME_S = 0.032
_FRAMES_AT_ONCE = 2048  # so that a long clip is not held again as frames


@dataclass(frozen=True)
class Stft:
    """Frames of `overlap` hops under a sine window, for analysis and for synthesis."""

    hop: int
    overlap: int

    @classmethod
    def at(cls, rate: int, overlap: int = 2) -> Self:
        return cls(scipy.fft.next_fast_len(to_samples(FRAME_S / overlap, rate), real=True), overlap)

    def analyse(self, samples: Samples) -> Spectra:
        return _joined(self.analyse_in_parts(samples), self._n_frames(len(samples)))

    def analyse_in_parts(self, samples: Samples) -> Iterator[Spectra]:
        size, n_frames = self.hop * self.overlap, self._n_frames(len(samples))
        lead = size - self.hop
        for first in range(0, n_frames, _FRAMES_AT_ONCE):
            n_hops = min(_FRAMES_AT_ONCE, n_frames - first)
            padded = zero_padded(samples, first * self.hop - lead, lead + n_hops * self.hop)
            frames = sliding_window_view(padded, size)[:: self.hop]
            yield scipy.fft.rfft(frames * _window(size, self.overlap))

    def synthesise(self, spectra: Spectra, n_samples: int) -> Samples:
        firsts = range(0, len(spectra), _FRAMES_AT_ONCE)
        return self.synthesise_parts((spectra[n : n + _FRAMES_AT_ONCE] for n in firsts), n_samples)

    def synthesise_parts(self, parts: Iterable[Spectra], n_samples: int) -> Samples:
        def carrying(before: Spectra, part: Spectra) -> Spectra:
            return np.concatenate([before[1 - self.overlap :], part])

        hops = map(self._hops, accumulate(parts, carrying))
        return _joined(hops, -(-n_samples // self.hop)).reshape(-1)[:n_samples]

    def _n_frames(self, n_samples: int) -> int:
        return -(-n_samples // self.hop) + self.overlap - 1

    def _hops(self, spectra: Spectra) -> Samples:
        """Overlap and add. A row is a hop in which `overlap` frames meet."""
        frames = scipy.fft.irfft(spectra, self.hop * self.overlap)
        frames *= _window(self.hop * self.overlap, self.overlap)
        hops, last = frames.reshape(len(frames), self.overlap, self.hop), self.overlap - 1
        summed = hops[last:, 0] + hops[last - 1 : -1, 1]
        for part in range(2, self.overlap):
            summed += hops[last - part : -part, part]
        return np.asarray(summed)


def _joined(parts: Iterator[NDArray[Any]], n_rows: int) -> NDArray[Any]:
    """`np.concatenate`, without holding the parts beside the result."""
    first = next(parts)
    if (at := len(first)) == n_rows:
        return first
    joined = np.empty((n_rows, first.shape[1]), first.dtype)
    joined[:at] = first
    for part in parts:
        joined[at : at + len(part)] = part
        at += len(part)
    return joined


@cache
def _window(size: int, overlap: int) -> Samples:
    sine = np.sin(np.pi * (np.arange(size) + 0.5) / size)
    return np.asarray(sine * np.sqrt(2 / overlap), np.float32)
