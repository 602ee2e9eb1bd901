"""Reading the clean audio and its recording: two files, or two folders paired by name."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import scipy

from corrupt.audio.clip import Samples
from corrupt.audio.filters import resample
from corrupt.audio.levels import peak, rms_level
from corrupt.audio.reading import audio_names, probe, read
from corrupt.core.errors import CorruptError, first_few

HIGHEST_RATE = 48000
MOST_SECONDS = 120.0
"""Of the audio that is used. More would slow the fit and hardly better it."""

_SILENT_BELOW_DB = -100.0
_CLIPPED_SHARE = 0.001


@dataclass(frozen=True, eq=False)
class Take:
    """Clean audio and a recording that goes with it, at one rate."""

    name: str
    clean: Samples
    recorded: Samples
    rate: int

    def cut(self, clean: slice, recorded: slice | None = None) -> Self:
        """A stretch of both, by default the same one."""
        return replace(self, clean=self.clean[clean], recorded=self.recorded[recorded or clean])

    def at(self, rate: int) -> Self:
        clean, recorded = (resample(side, self.rate, rate) for side in (self.clean, self.recorded))
        return replace(self, clean=clean, recorded=recorded, rate=rate)


def read_takes(clean: Path, recorded: Path, note: Callable[[str], None]) -> list[Take]:
    """The takes at the lowest of their rates. Of many files, a choice spread over all is read."""
    pairs = _pairs(clean, recorded, note)
    seconds = sum((header := probe(path)).n_samples / header.rate for _, path, _ in pairs)
    if (stride := int(seconds // MOST_SECONDS)) > 1 and len(pairs) > 1:
        note(f"Of {len(pairs):,} pairs, {len(pairs[::stride]):,} were read.")
        pairs = pairs[::stride]
    clean_rate, recorded_rate = (min(probe(pair[n]).rate for pair in pairs) for n in (1, 2))
    rate = min(clean_rate, recorded_rate, HIGHEST_RATE)
    if clean_rate < min(recorded_rate, 44100):
        note(f"The clean audio ends at {rate / 2000:.3g} kHz, so the channel passes nothing above.")
    takes, silent = [], []
    for name, *paths in pairs:
        sides = [read(path) for path in paths]
        if _is_clipped(sides[1][0]):
            note("The recording is clipped, which no response explains; record it more quietly.")
        centred = [(side - np.float32(side.mean(dtype=np.float64)), own) for side, own in sides]
        quiet = [rms_level(side) < _SILENT_BELOW_DB for side, _ in centred]
        if any(quiet):
            silent.append(paths[quiet.index(True)])
        else:
            first, second = (_with_whole_band(side, own, rate) for side, own in centred)
            takes.append(Take(name, first, second, rate))
    if not takes:
        raise CorruptError(f"{silent[0]}: is silent, so there is nothing to measure")
    if silent:
        note(f"Left out as silent: {first_few([str(path) for path in silent])}.")
    return takes


def _pairs(
    clean: Path, recorded: Path, note: Callable[[str], None]
) -> list[tuple[str, Path, Path]]:
    for path in (clean, recorded):
        if not path.exists():
            raise CorruptError(f"{path}: no such file or folder")
    if clean.is_dir() != recorded.is_dir():
        raise CorruptError(f"{clean} and {recorded}: give two files, or two folders")
    if not clean.is_dir():
        return [(recorded.name, clean, recorded)]
    played, heard = _by_name(clean), _by_name(recorded)
    if not (shared := sorted(played.keys() & heard.keys())):
        raise CorruptError(
            f"no file has the same name in {clean} and {recorded}, whose first are "
            f"{min(played)} and {min(heard)}; give a recording the name of its clean file"
        )
    if alone := sorted(played.keys() ^ heard.keys()):
        note(f"Left out, as only one folder has them: {first_few(alone)}.")
    return [(name, played[name], heard[name]) for name in shared]


def _by_name(folder: Path) -> dict[str, Path]:
    """The audio files, by their paths within the folder and without their suffixes."""
    files: dict[str, Path] = {}
    for name in audio_names(folder):
        if (other := files.setdefault(name.rpartition(".")[0], folder / name)) != folder / name:
            raise CorruptError(f"{other} and {folder / name} have one name; keep one of them")
    if not files:
        raise CorruptError(f"{folder}: holds no audio files")
    return files


def _is_clipped(samples: Samples) -> bool:
    top = peak(samples)
    return top > 0.9 and float(np.mean(np.abs(samples) > 0.999 * top)) > _CLIPPED_SHARE


def _with_whole_band(samples: Samples, rate: int, new_rate: int) -> Samples:
    """Resampled by the FFT. A resampler's slope at the top would count as the channel's."""
    if rate == new_rate:
        return samples
    if len(samples) > 5 * MOST_SECONDS * rate:  # an FFT of it would take gigabytes
        return resample(samples, rate, new_rate)
    period = rate // math.gcd(rate, new_rate)
    size = period * scipy.fft.next_fast_len((len(samples) + rate // 10) // period + 1, real=True)
    spectrum = scipy.fft.rfft(samples, size, norm="forward")
    resampled = scipy.fft.irfft(spectrum, size * new_rate // rate, norm="forward")
    return np.asarray(resampled[: max(1, len(samples) * new_rate // rate)])
