"""Audio in memory: one channel of float32 samples, where 1 is full scale."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corrupt.audio.lazy import Signal, parts, set_aside
from corrupt.core.errors import CorruptError

Samples: TypeAlias = NDArray[np.float32]

MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 64
_COMPARED, _LONGEST_LAG = 1 << 15, 256  # samples

# glibc hands the memory of each freed clip back to the system, and faults it in again for the
# next, at a third of the cost of a chain. Once a block this large has been freed, it stops.
np.empty(30 << 20, np.uint8)


@dataclass(frozen=True)
class Clip:
    """One channel of audio and, if it was corrupted, the record of how.

    Args:
        samples, rate: Float32 samples where 1 is full scale, and their rate in Hz.
        record: Plain values from which `replay` makes the same samples again.
        id, condition: The utterance's key, and the label of its chain.
        targets: Those of "dry", "speech", "noise" and "response" that were asked for. The first
            three line up with `samples` and share their gain, and speech plus noise is `samples`.
        response_delay: The tap of the response that stands for time zero.

    >>> import corrupt
    >>> tone = 0.1 * np.sin(np.arange(16000) / 5)
    >>> clip = corrupt.Chain("noise:pink,snr=5")(tone, 16000, targets=["speech", "noise"])
    >>> np.allclose(clip.targets["speech"] + clip.targets["noise"], clip.samples)
    True
    """

    samples: Samples
    rate: int
    record: dict[str, Any] = field(default_factory=dict)
    id: str = ""
    condition: str = "clean"
    targets: dict[str, Samples] = field(default_factory=dict)
    response_delay: int | None = None


def waiting(clip: Clip) -> Clip:
    """The clip for code that only slices it. If it is long, its samples leave the memory."""
    return replace(clip, samples=cast(Samples, set_aside(clip.samples)))


def check_rate(rate: float) -> int:
    """A sample rate that can be used, as a whole number."""
    if not MIN_RATE <= rate <= MAX_RATE or rate != int(rate):
        raise CorruptError(f"the rate must be whole and {MIN_RATE} to {MAX_RATE} Hz, not {rate}")
    return int(rate)


def as_samples(samples: ArrayLike, rate: int) -> Samples:
    """A user's array as checked samples.

    Integers are scaled by their type's range. Of several channels, on whichever axis is
    shorter, the loudest is taken. What looks like a batch of clips is refused.
    """
    array = np.asarray(samples)
    check_rate(rate)
    if array.size == 0:
        raise CorruptError("the audio is empty")
    if array.dtype in (np.int16, np.int32):
        array = from_pcm(array)
    elif array.dtype.kind != "f":
        raise CorruptError(f"samples must be floats, int16 or int32, not {array.dtype}")
    if not is_finite(array):
        raise CorruptError("the audio holds NaN or infinite samples")
    if array.ndim == 2 and min(array.shape) <= MAX_CHANNELS:
        frames = array if array.shape[0] >= array.shape[1] else array.T
        loudest = loudest_channel(frames)
        _refuse_batch(array.shape, frames, loudest)
        array = frames[:, loudest]
    if array.ndim != 1:
        raise _not_one_clip(array.shape)
    return np.ascontiguousarray(array, dtype=np.float32)


def _not_one_clip(shape: tuple[int, ...]) -> CorruptError:
    return CorruptError(
        f"expected one clip at a time, not an array of shape {shape}; pass each clip of a batch "
        "by itself, as corrupt.Augment does, or choose one channel"
    )


def _refuse_batch(shape: tuple[int, ...], frames: NDArray[Any], loudest: int) -> None:
    """No shape tells channels from clips. One sign of a batch is a warning, and two an error."""
    if (n_channels := frames.shape[1]) == 1:
        return
    signs = [2 < shape[0] < shape[1], n_channels > 8, not _hear_the_same(frames, loudest)]
    if sum(signs) > 1:
        raise _not_one_clip(shape)
    if any(signs):
        warnings.warn(
            f"an array of shape {shape} is taken as {n_channels} channels of one clip, and only "
            "the loudest is used; pass each clip of a batch by itself",
            stacklevel=4,
        )


def _hear_the_same(frames: NDArray[Any], loudest: int) -> bool:
    """Whether each channel that is not nearly silent follows the loudest, but for a small delay."""
    start = max(int(frames[:, loudest].argmax()) - _COMPARED // 2, 0)
    spectra = np.fft.rfft(frames[start : start + _COMPARED].astype(np.float64), 2 * _COMPARED, 0)
    products = np.abs(np.fft.irfft(spectra * spectra[:, [loudest]].conj(), axis=0))
    likeness = np.roll(products, _LONGEST_LAG, 0)[: 2 * _LONGEST_LAG].max(0)
    energies = (np.abs(spectra) ** 2).sum(0) / _COMPARED
    follows = likeness >= 0.4 * np.sqrt(energies * energies[loudest])
    totals = sum(np.einsum("fc,fc->c", part, part) for part in parts(frames))
    return bool(np.all(follows | (totals < np.max(totals) / 1e4)))


def from_pcm(pcm: NDArray[Any]) -> Samples:
    return np.asarray(np.multiply(pcm, 2.0 ** (1 - 8 * pcm.itemsize), dtype=np.float32))


def is_finite(samples: NDArray[Any]) -> bool:
    return all(np.isfinite(part).all() for part in parts(np.atleast_1d(samples)))


def loudest_channel(frames: Signal) -> int:
    """A column of frames × channels. Unlike a mix of them, it cannot cancel the signal."""
    if frames[:1].shape[1] == 1:
        return 0
    return int(np.argmax(sum(np.einsum("fc,fc->c", part, part) for part in parts(frames))))


def to_samples(seconds: float, rate: int) -> int:
    """The one rule for turning seconds into samples: round half up."""
    return int(seconds * rate + 0.5)


def fit_length(samples: Samples, n_samples: int) -> Samples:
    """Cut the end, or pad it with silence."""
    if (missing := n_samples - len(samples)) <= 0:
        return samples[:n_samples]
    return np.concatenate([samples, np.zeros(missing, samples.dtype)])
