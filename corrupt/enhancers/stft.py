"""Short-time spectra that give the clip back exactly, with no delay."""

from dataclasses import dataclass
from functools import cache
from typing import Self, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from corrupt.audio.clip import Samples, to_samples

Spectra: TypeAlias = NDArray[np.complex64]
"""Frames × bins."""

FRAME_S = 0.032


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
        return np.asarray(fft.rfft(frames * _window(size, self.overlap)))

    def synthesise(self, spectra: Spectra, n_samples: int) -> Samples:
        frames = fft.irfft(spectra, self.hop * self.overlap, overwrite_x=True)
        frames *= _window(self.hop * self.overlap, self.overlap)
        hops, last = frames.reshape(len(frames), self.overlap, self.hop), self.overlap - 1
        summed = hops[last:, 0] + hops[last - 1 : -1, 1]
        for part in range(2, self.overlap):
            summed += hops[last - part : -part, part]
        return np.asarray(summed.reshape(-1)[:n_samples])


@cache
def _window(size: int, overlap: int) -> Samples:
    sine = np.sin(np.pi * (np.arange(size) + 0.5) / size)
    return np.asarray(sine * np.sqrt(2 / overlap), np.float32)
