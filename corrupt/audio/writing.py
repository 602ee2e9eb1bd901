"""Encoding audio. Files are made in memory, as soundfile syncs to disk on every close."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import ArrayLike, NDArray

from corrupt.audio.clip import Samples, as_samples
from corrupt.audio.lazy import Signal, parts, pointwise, whole
from corrupt.audio.levels import peak
from corrupt.core.atomic import write_atomically
from corrupt.core.errors import CorruptError, error_context

FORMATS = ("wav", "flac")
"""Lossless only: a lossy file would be a corruption that no label tells of."""


def to_pcm(samples: Signal, bits: int) -> NDArray[Any]:
    """Rounded samples as libsndfile takes them: int16, or 24 bits at the top of int32."""
    return whole(pointwise(lambda some: _rounded(some, bits), samples))


def _rounded(samples: Samples, bits: int) -> NDArray[Any]:
    full_scale = 2.0 ** (bits - 1)
    scaled = samples * np.float32(full_scale)
    np.rint(scaled, out=scaled).clip(-full_scale, full_scale - 1, out=scaled)
    return scaled.astype(np.int16) if bits == 16 else scaled.astype(np.int32) << 8


def encode(pcm: NDArray[Any], rate: int, format: str) -> bytes:
    """A WAV or FLAC file of what `to_pcm` gave: one channel, or frames × channels."""
    if format == "flac" and pcm.ndim == 2 and pcm.shape[1] > 8:
        raise CorruptError(f"FLAC holds at most 8 channels, not {pcm.shape[1]}; write WAV")
    if format == "flac" and rate > 65_535 and rate % 10:
        raise CorruptError(f"FLAC cannot hold a rate of {rate} Hz; write WAV")
    file = io.BytesIO()
    subtype = "PCM_16" if pcm.dtype == np.int16 else "PCM_24"
    level = 0 if format == "flac" else None  # higher levels save 3% at most
    n_channels = 1 if pcm.ndim == 1 else pcm.shape[1]
    with soundfile.SoundFile(
        file, "w", rate, n_channels, subtype, format=format, compression_level=level
    ) as sound:
        for part in parts(pcm):  # soundfile copies all that it is given at once
            sound.write(part)
    return file.getvalue()


def decode(content: bytes) -> tuple[NDArray[Any], int]:
    """The inverse of `encode`."""
    with soundfile.SoundFile(io.BytesIO(content)) as file:
        return file.read(dtype="int16" if file.subtype == "PCM_16" else "int32"), file.samplerate


def format_of(path: Path) -> str:
    """The one of FORMATS that a suffix names."""
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise CorruptError(f"{path}: audio is written as .wav or .flac")
    return format


def write(path: str | Path, samples: ArrayLike, rate: int, bits: int = 16) -> None:
    """Write one channel. Samples beyond full scale are refused, as they would clip.

    Args:
        path: A .wav or .flac file.
        samples: Floats where 1 is full scale, or int16 or int32.
        rate: In Hz.
        bits: 16 or 24.

    >>> write("tone.flac", 0.1 * np.sin(np.arange(8000)), 8000)
    >>> soundfile.info("tone.flac").duration
    1.0
    """
    path = Path(path)
    format = format_of(path)
    with error_context(path):
        if bits not in (16, 24):
            raise CorruptError(f"audio is written in 16 or 24 bits, not {bits}")
        if np.squeeze(samples).ndim > 1:
            raise CorruptError(f"expected one channel, not an array of shape {np.shape(samples)}")
        checked = as_samples(samples, rate)
        if (highest := peak(checked)) > 1:
            raise CorruptError(f"the samples reach {highest:.6g} and would clip; scale them to 1")
        content = encode(to_pcm(checked, bits), int(rate), format)
    write_atomically(path, content)
