"""Reading audio files."""

import os
from dataclasses import dataclass
from pathlib import Path

import soundfile

from corrupt.audio.clip import Samples, as_samples, loudest_channel, to_samples
from corrupt.core.errors import CorruptError, about

SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".sph", ".aiff", ".m4a"}


@dataclass(frozen=True)
class Header:
    rate: int
    n_samples: int
    channels: int
    bits: int
    """16, or 24 for a file that 16 bits cannot hold."""


def find_audio(folder: Path) -> list[Path]:
    """The audio files under a folder, sorted. Hidden files and other bystanders are left out."""
    return sorted(
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES
    )


def probe(path: Path) -> Header:
    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise CorruptError(f"{path}: {error.error_string}") from error
    deep = info.subtype in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE")
    return Header(info.samplerate, info.frames, info.channels, 24 if deep else 16)


def read(
    path: Path, start_s: float = 0.0, end_s: float | None = None, channel: int | None = None
) -> tuple[Samples, int]:
    """One channel of a file or of a stretch of it, and its rate. By default, the loudest."""
    with about(path), soundfile.SoundFile(path) as file:
        rate, first = file.samplerate, to_samples(start_s, file.samplerate)
        file.seek(first)
        count = -1 if end_s is None else to_samples(end_s, rate) - first
        frames = file.read(count, dtype="float32", always_2d=True)
        samples = loudest_channel(frames) if channel is None else frames[:, channel]
        return as_samples(samples, rate), rate
