"""Decoding with FFmpeg, through the PyAV extra: M4A, AAC, MP4, WebM, and what libsndfile leaves."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from corrupt.audio.clip import Samples, to_samples
from corrupt.audio.decoding import (
    PRE_ROLL_S,
    Header,
    Segment,
    UnsupportedError,
    check_size,
    damaged,
)
from corrupt.audio.lazy import Signal
from corrupt.core.atomic import is_full_disk
from corrupt.core.errors import CorruptError, error_context, require_extra

# FFmpeg is told the container. Left to guess, it would also follow playlists to other places.
_CONTAINERS = {
    rb"....(ftyp|moov|mdat|free|wide)": ("mov", "M4A or MP4"),
    rb"\x1a\x45\xdf\xa3": ("matroska", "WebM or Matroska"),
    rb"\xff[\xf0\xf1\xf8\xf9]": ("aac", "AAC"),
    rb"#!AMR": ("amr", "AMR"),
    rb"\x30\x26\xb2\x75": ("asf", "WMA"),
    rb"NIST_1A.*shorten": ("nistsphere", "SPHERE with shorten compression"),
    rb"RIFF....WAVE": ("wav", None),
    rb"ID3|\xff[\xe0-\xff]": ("mp3", None),
}
_SIGNATURES_OF_LIBSNDFILE = (b"RIF", b"RF64", b"fLaC", b"OggS", b"FORM", b"caff", b"NIST_1A")
_SLACK_S = 0.15  # codecs' lead-in, which some containers count and others do not


class _Track:
    """The first audio stream of an open container."""

    def __init__(self, container: Any, demuxer: str) -> None:
        if not container.streams.audio:
            raise CorruptError("the file has no audio track")
        self._container, self._stream = container, container.streams.audio[0]
        codec = self._stream.codec_context
        if codec is None:
            cure = "sph2pipe -p -f wav" if demuxer == "nistsphere" else "the program that wrote it"
            raise CorruptError(f"FFmpeg cannot decode this kind; convert it to WAV with {cure}")
        if not (codec.rate and codec.format and codec.layout.nb_channels):
            raise damaged("it holds no audio that can be decoded")
        self.rate, self.channels = codec.rate, codec.layout.nb_channels
        self.bits = 24 if codec.format.name.startswith("s32") else 16
        self.stated: int | None = None
        if demuxer in ("mov", "nistsphere") and self._stream.duration:
            self.stated = round(self._stream.duration * self._stream.time_base * self.rate)
        elif demuxer == "matroska" and container.duration and len(container.streams) == 1:
            self.stated = container.duration * self.rate // 10**6
        # Only MP4 counts time in samples; WebM rounds to milliseconds.
        self.exact = demuxer == "mov" and self.stated is not None

    def blocks_near(self, first: int) -> tuple[int, Iterator[Samples]]:
        """Blocks of frames × channels from `first` or before, and the sample where they begin."""
        stream, start = self._stream, first - to_samples(PRE_ROLL_S, self.rate)
        if not self.exact or start <= 0:
            return 0, self._blocks(self._frames(), 0)
        zero = stream.start_time or 0
        self._container.seek(zero + int(start / stream.time_base / self.rate), stream=stream)
        frames = self._frames()
        if (head := next(frames, None)) is None:
            raise damaged("it ends early")
        at = round((head.pts - zero) * stream.time_base * self.rate)
        return at, self._blocks(itertools.chain([head], frames), at)

    def _frames(self) -> Iterator[Any]:
        import av

        to_float = av.AudioResampler(format="flt")
        for frame in self._container.decode(self._stream):
            if (frame.rate, frame.layout.nb_channels) != (self.rate, self.channels):
                raise CorruptError("the rate or the channels change midway; convert it to WAV")
            for converted in to_float.resample(frame):
                converted.pts = frame.pts
                yield converted

    def _blocks(self, frames: Iterator[Any], at: int) -> Iterator[Samples]:
        for frame in frames:
            block = frame.to_ndarray().reshape(-1, self.channels)
            if self.exact and self.stated:  # the encoder padded its last frame
                block = block[: max(0, self.stated - at)]
            at += len(block)
            yield block
        if self.stated and at < self.stated - _SLACK_S * self.rate:
            raise damaged(f"it ends before the {self.stated / self.rate:.2f} s that it states")


def probe(path: Path, refusal: UnsupportedError) -> Header:
    """The header of a file that libsndfile refused, with its length from the last frames."""
    with _open(path, refusal) as track:
        at, blocks = track.blocks_near(track.stated or 0)
        return Header(track.rate, at + sum(map(len, blocks)), track.channels, track.bits)


def read(path: Path, stretch: Segment, refusal: UnsupportedError) -> tuple[Signal, int]:
    """Frames × channels, and the rate."""
    with _open(path, refusal) as track:
        first, last = stretch.bounds(track.rate, track.stated or 0)
        check_size(last - first, track.rate, track.channels)
        at, blocks = track.blocks_near(first)
        return stretch.cut(blocks, track.rate, track.channels, at), track.rate


@contextmanager
def _open(path: Path, refusal: UnsupportedError) -> Iterator[_Track]:
    with path.open("rb") as file:
        demuxer, kind = _container(file.read(1024), refusal)
        file.seek(0)
        with error_context(kind or refusal):
            require_extra("av", "av")
            import av

            try:
                with av.open(file, format=demuxer, metadata_errors="ignore") as container:
                    yield _Track(container, demuxer)
            except (av.FFmpegError, OSError) as error:
                if is_full_disk(error):  # for a long clip's temporary file
                    raise
                raise damaged(str(error.strerror).lower()) from error


def _container(head: bytes, refusal: UnsupportedError) -> tuple[str, str | None]:
    for signature, container in _CONTAINERS.items():
        if re.match(signature, head, re.S):
            return container
    if head.startswith(_SIGNATURES_OF_LIBSNDFILE):
        raise damaged(str(refusal), "copy it again, or convert it to WAV")
    if head.startswith(b"version https://git-lfs"):
        raise CorruptError("this is a Git LFS pointer, not audio; run: git lfs pull")
    raise CorruptError("this is not audio in a known format; convert it to WAV or FLAC")
