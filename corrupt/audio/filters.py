"""Filters that keep time, and resampling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from corrupt.audio.clip import Samples, fit_length

Response: TypeAlias = Callable[[NDArray[np.float64]], NDArray[Any]]
"""Linear gain, real or complex, as a function of frequency in Hz."""

_MOST_AT_ONCE = 1 << 22  # samples, as a convolution needs five times the memory of its input


@dataclass(frozen=True, eq=False)
class Fir:
    """An impulse response whose tap number `delay` stands for time zero."""

    taps: Samples
    delay: int = 0

    def __call__(self, samples: Samples) -> Samples:
        """Filtered samples, as many as came in and lined up with them."""
        return convolve(samples, self.taps)[self.delay : self.delay + len(samples)]

    def then(self, other: "Fir") -> "Fir":
        """One filter that does the work of two."""
        return Fir(convolve(self.taps, other.taps), self.delay + other.delay)


def design(response: Response, rate: int, seconds: float = 0.032) -> Fir:
    """A filter with this response, resolving about 2 / `seconds` Hz. Real gains give no delay."""
    half = int(seconds * rate / 2)
    size = fft.next_fast_len(8 * half, real=True)
    impulse = np.roll(fft.irfft(response(fft.rfftfreq(size, 1 / rate)), size), half)
    # Flat over the middle half, so that a response that has died out by then is left exact.
    taper = np.sin(np.pi * np.minimum(1 - np.abs(np.arange(-half, half + 1)) / half, 0.5)) ** 2
    return Fir((impulse[: 2 * half + 1] * taper).astype(np.float32), half)


def curve(hz: ArrayLike, gain_db: ArrayLike) -> Response:
    """The response through these points: straight lines in dB, level beyond the ends."""
    return lambda at: 10 ** (np.interp(at, np.asarray(hz), np.asarray(gain_db)) / 20)


def convolve(first: Samples, second: Samples) -> Samples:
    """The full convolution, by overlap and add."""
    long, short = (first, second) if len(first) >= len(second) else (second, first)
    if len(short) == 1:
        return long * short
    n_out, overlap = len(long) + len(short) - 1, len(short) - 1
    if len(long) > max(_MOST_AT_ONCE, 8 * overlap):
        out, step = np.zeros(n_out, np.float32), max(_MOST_AT_ONCE, 8 * overlap)
        for at in range(0, len(long), step):
            out[at : at + step + overlap] += convolve(long[at : at + step], short)
        return out
    # The FFT is fastest on short rows taken four at a time.
    n_blocks = 4 * -(-len(long) // (4 * max(6 * overlap, 2048)))
    hop = max(-(-len(long) // n_blocks), overlap)
    size = fft.next_fast_len(hop + overlap, real=True)
    blocks = fit_length(long, -(-len(long) // hop) * hop).reshape(-1, hop)
    spectra = fft.rfft(blocks, size)
    spectra *= fft.rfft(short, size)
    pieces = fft.irfft(spectra, size, overwrite_x=True)
    out = np.zeros((len(pieces) + 1, hop), np.float32)
    out[:-1] = pieces[:, :hop]
    out[1:, :overlap] += pieces[:, hop : hop + overlap]
    return out.reshape(-1)[:n_out]


def resample(samples: Samples, rate: int, new_rate: int) -> Samples:
    """The same stretch of time at another rate."""
    if rate == new_rate:
        return samples
    n_samples = max(1, (len(samples) * new_rate + rate // 2) // rate)
    return fit_length(soxr.resample(samples, rate, new_rate), n_samples)
