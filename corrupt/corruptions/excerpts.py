"""Cutting a given length out of a noise: never silent, and looped without a click."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np

from corrupt.audio.clip import Samples
from corrupt.audio.filters import resample
from corrupt.audio.lazy import Signal, computed
from corrupt.audio.levels import rms_level
from corrupt.audio.reading import probe, read
from corrupt.core.checksums import file_stamp
from corrupt.core.errors import CorruptError

_KEPT_WHOLE_S = 60.0
_SILENT_BELOW_DB = -120.0
_PAUSE_DB = 30.0
_CROSSFADE_S = 0.05


def cut(noise: Samples, level_db: float, position: float, n_samples: int, rate: int) -> Signal:
    """The excerpt at `position`, from 0 to 1, of a noise whose RMS level is `level_db`.

    One that falls in a pause would be turned up until its hiss met the SNR, so the next one
    within 30 dB of the whole is taken instead. There always is one.
    """
    spare = len(noise) - n_samples
    if spare < 0:
        return _looped(noise, position, n_samples, rate)
    first = int(position * spare)
    for offset in [*range(first, spare, n_samples), spare, *range(0, first, n_samples)]:
        excerpt = noise[offset : offset + n_samples]
        if rms_level(excerpt) > level_db - _PAUSE_DB:
            break
    return excerpt


def _looped(noise: Samples, position: float, n_samples: int, rate: int) -> Signal:
    overlap = min(int(_CROSSFADE_S * rate), len(noise) // 4)
    loop = noise[: len(noise) - overlap].copy()
    angle = np.linspace(0, np.pi / 2, overlap, dtype=np.float32)
    loop[:overlap] = loop[:overlap] * np.sin(angle) + noise[len(loop) :] * np.cos(angle)
    return repeated(loop, int(position * len(loop)), n_samples)


def repeated(loop: Samples, first: int, n_samples: int) -> Signal:
    """Round and round, from sample number `first` on."""

    def stretch(start: int, stop: int) -> Samples:
        head = loop[(first + start) % len(loop) :][: stop - start]
        n_more = stop - start - len(head)
        return np.concatenate([head, *[loop] * (n_more // len(loop)), loop[: n_more % len(loop)]])

    return computed(n_samples, stretch)


def cut_from_file(
    path: Path, stretch: tuple[float, float], position: float, n_samples: int, rate: int
) -> Signal:
    """`cut`, within a share of a file. Of a long file, little more than the excerpt is read."""
    stamp = file_stamp(path)
    start_s, end_s = (share * _duration(path, stamp) for share in stretch)
    window_s = n_samples / rate + 1
    if end_s - start_s <= _KEPT_WHOLE_S:
        windows = iter([_kept(path, stamp, start_s, end_s, rate)])
    else:
        last_s = max(start_s, end_s - window_s)
        starts = np.linspace(start_s, last_s, math.ceil((end_s - start_s) / window_s))
        drawn_s = start_s + position * (last_s - start_s)
        order = [drawn_s, *starts[starts > drawn_s], *starts[starts < drawn_s]]
        windows = (_load(path, at, min(at + window_s, end_s), rate) for at in order)
    for noise, level_db in windows:
        if level_db > _SILENT_BELOW_DB:
            return cut(noise, level_db, position, n_samples, rate)
    where = "" if stretch == (0, 1) else f" from {start_s:.1f} to {end_s:.1f} s"
    raise CorruptError(f"{path}: the noise is silent{where}")


@lru_cache(maxsize=4096)
def _duration(path: Path, stamp: str) -> float:
    header = probe(path)
    return header.n_samples / header.rate


@lru_cache(maxsize=24)
def _kept(path: Path, stamp: str, start_s: float, end_s: float, rate: int) -> tuple[Samples, float]:
    return _load(path, start_s, end_s, rate)


def _load(path: Path, start_s: float, end_s: float, rate: int) -> tuple[Samples, float]:
    samples, own_rate = read(path, start_s, end_s)
    # An offset is not a sound, and must not count towards the SNR.
    noise = resample(samples - np.float32(samples.mean(dtype=np.float64)), own_rate, rate)
    return noise, rms_level(noise)
