"""Decoding with libsndfile: WAV, FLAC, SPHERE, AIFF, Ogg, MP3 and their kin."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import soundfile

from corrupt.audio.clip import Samples, from_pcm, to_samples
from corrupt.audio.completeness import check_complete, mp3_stated_bytes
from corrupt.audio.decoding import (
    PRE_ROLL_S,
    Header,
    Segment,
    UnsupportedError,
    check_size,
    damaged,
)
from corrupt.audio.lazy import Lazy, Signal, is_long, joined, spans
from corrupt.core.errors import CorruptError

_DEEP = {"PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAC_20", "ALAC_24", "ALAC_32"}
_LOSSY = ("MP3", "OGG")
_UNKNOWN_LENGTH = 2**63 - 1
_BLOCK = 2**16


class _File(soundfile.SoundFile):  # type: ignore[misc]
    """A read-only SoundFile, without soundfile's slow attribute lookups, seeks and syncs."""

    __setattr__ = object.__setattr__  # no tags are written
    format = ""  # looked up once, not on each use

    def __init__(self, file: str | bytes | BinaryIO) -> None:
        super().__init__(file)
        self.format = super().format

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
        if isinstance(error, soundfile.LibsndfileError):
            raise damaged("it cannot be decoded to its end") from error

    def seekable(self) -> bool:
        """Always False, as soundfile would seek after each read, which is slow or fails in FLAC."""
        return False

    def flush(self) -> None:
        """Do nothing, as soundfile would sync a file that was only read when it closes it."""

    def can_seek(self) -> bool:
        return bool(super().seekable())

    def take(self, n_samples: int) -> Samples:
        if self.subtype == "PCM_16":  # which NumPy converts three times as fast
            return from_pcm(self.read(n_samples, dtype="int16", always_2d=True))
        return self.read(n_samples, dtype="float32", always_2d=True)  # type: ignore[no-any-return]


def probe(path: str) -> Header:
    """The header, after a check that the audio reaches the stated end."""
    with _open(path) as file:
        n_samples = file.frames
        if not _states_length(file, path):
            n_samples = sum(map(len, _blocks(file, path)))
        elif file.format == "FLAC" and n_samples:
            _exactly(file, n_samples - 1, n_samples)
        return Header(
            file.samplerate, n_samples, file.channels, 24 if file.subtype in _DEEP else 16
        )


def read(path: str, stretch: Segment) -> tuple[Signal, int]:
    """Frames × channels, and the rate. A long file is read as its frames are asked for."""
    with _open(path) as file:
        rate = file.samplerate
        if not _states_length(file, path) or not file.can_seek():
            return stretch.cut(_blocks(file, path), rate, file.channels), rate
        first, last = stretch.bounds(rate, file.frames)
        check_size(last - first, rate, file.channels)
        if not is_long(last - first):
            return _exactly(file, first, last), rate
        if file.format in _LOSSY:  # whose samples depend on where the decoder started
            _go_to(file, first)
            return joined(_next(file, s.stop - s.start) for s in spans(last - first)), rate

    def frames(start: int, stop: int) -> Samples:
        with _open(path) as again:
            return _exactly(again, first + start, first + stop)

    return Lazy(last - first, frames), rate


def _open(path: str) -> _File:
    try:
        # As bytes, a name need not be valid UTF-8.
        file = _File(os.fsencode(path) if os.name == "posix" else path)
    except soundfile.LibsndfileError as error:
        if not os.access(path, os.R_OK):
            raise CorruptError("permission denied") from error
        raise UnsupportedError(error.error_string.rstrip(".").lower()) from error
    except TypeError as error:  # soundfile wants to be told the rate of a .raw file
        raise UnsupportedError("it has no header") from error
    try:
        if file.format == "RAW":  # a guess from the suffix
            raise UnsupportedError("it has no header")
        check_complete(file, path)
    except BaseException:
        file.close()
        raise
    return file


def _states_length(file: _File, path: str) -> bool:
    return bool(
        mp3_stated_bytes(Path(path)) if file.format == "MP3" else file.frames != _UNKNOWN_LENGTH
    )


def _exactly(file: _File, first: int, last: int) -> Samples:
    if first < last:
        _go_to(file, first)
    return _next(file, last - first)


def _go_to(file: _File, first: int) -> None:
    lossy = file.format in _LOSSY
    if start := max(0, first - to_samples(PRE_ROLL_S, file.samplerate)) if lossy else first:
        file.seek(start)
    if start < first:
        file.take(first - start)


def _next(file: _File, n_samples: int) -> Samples:
    if len(frames := file.take(n_samples)) < n_samples:
        raise damaged(f"it ends before the {file.frames / file.samplerate:.2f} s that it states")
    return frames


def _blocks(file: _File, path: str) -> Iterator[Samples]:
    """Everything from the start, for a file that states no length or cannot seek."""
    if file.format != "MP3":
        while len(block := file.take(_BLOCK)):
            yield block
        return
    # libsndfile stops at its guess of an MP3's length, which shows as bytes left unread.
    with Path(path).open("rb") as raw, _File(raw) as again:
        while len(block := again.take(_BLOCK)):
            yield block
        rest = raw.read(8)
        if rest and not rest.startswith((b"TAG", b"APETAGEX", b"LYRICS", b"ID3", b"\0\0")):
            raise UnsupportedError("this MP3 has a variable bit rate, and states no length")
