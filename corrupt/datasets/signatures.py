"""Recognising a clip: exactly by a checksum, and within a tolerance by a fingerprint."""

import hashlib
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.clip import Samples, fit_length
from corrupt.audio.lazy import parts
from corrupt.core.seeds import uniforms

N_PROJECTIONS = 8
_ROW = 1024


def samples_checksum(pcm: NDArray[Any], rate: int) -> str:
    """Of the samples as little-endian integers, and so the same in any container."""
    checksum = hashlib.sha256(f"{rate} {pcm.itemsize}\n".encode())
    checksum.update(pcm.astype(pcm.dtype.newbyteorder("<"), copy=False).data)
    return checksum.hexdigest()[:32]


def samples_fingerprint(samples: Samples) -> list[float]:
    """Projections on fixed patterns of ±1, divided by the root of the length.

    The RMS difference of two fingerprints estimates the RMS difference of the two clips.
    """
    rows = (fit_length(part, -(-len(part) // _ROW) * _ROW) for part in parts(samples))
    projections = np.concatenate([some.reshape(-1, _ROW) @ _signs(0, _ROW) for some in rows])
    projections *= _signs(1, 1 << (len(projections) - 1).bit_length())[: len(projections)]
    return list(map(float, projections.sum(axis=0, dtype=np.float64) / np.sqrt(len(samples))))


@cache
def _signs(seed: int, n_rows: int) -> NDArray[np.float32]:
    heads = uniforms(seed, n_rows * N_PROJECTIONS).reshape(n_rows, N_PROJECTIONS) > 0.5
    return np.where(heads, 1, -1).astype(np.float32)
