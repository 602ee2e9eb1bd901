"""Telling whether a file holds what its header says. libsndfile reads what is there in silence."""

import os
import re
from pathlib import Path

import soundfile

from corrupt.audio.decoding import UnsupportedError, damaged

# Lines of libsndfile's log. Writers often miscount the outer chunk by a header or so.
_WRONG_SIZE = re.compile(
    r"^ *(?:(data|SSND|Data Size)|RIFF|RIFX|riff|Riff size|FORM) *: (\d+) \(should be (\d+)\)", re.M
)
_OUTER_SLACK = 64
_NO_CHUNK_AFTER_DATA = re.compile(
    r"^data : (\d+)\n(?:Have 0 marker|\*\*\* Unknown chunk"
    r"|.*unknown marker\)\n(?:Request.*\n)?\*\*\* Chunk size)",
    re.M,
)
_MAX_STRAY_BYTES = 4096
_MAX_OGG_PAGE = 65307


def check_complete(file: soundfile.SoundFile, name: str) -> None:
    """Refuse a file that ends early, or whose audio runs on past its stated end."""
    match file.format:
        case "FLAC":
            pass  # its length comes from the header, so decoding comes up short
        case "MP3":
            path = Path(name)
            if (missing := (mp3_stated_bytes(path) or 0) - path.stat().st_size) > 0:
                raise damaged(f"{missing} bytes are missing")
        case "NIST":
            _check_sphere(file, Path(name))
        case "OGG":
            _check_last_page(Path(name))
        case _:
            _check_chunks(file.extra_info, name)


def mp3_stated_bytes(path: Path) -> int | None:
    """The size in an MP3's Xing or Info tag. Without that tag, its length is only a guess."""
    with path.open("rb") as file:
        head = file.read(10)
        if head.startswith(b"ID3"):
            file.seek(10 + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1])))
        # The two lowest flags say that the counts of frames and of bytes follow.
        tag = re.search(rb"\0(?:Xing|Info)\0{3}[\x03\x07\x0b\x0f].{4}(.{4})", file.read(2048), re.S)
    return int.from_bytes(tag[1]) if tag else None


def _check_chunks(log: str, name: str) -> None:
    for audio_chunk, stated, found in _WRONG_SIZE.findall(log) if "(should be" in log else ():
        missing = int(stated) - int(found)
        if missing > (1 if audio_chunk else _OUTER_SLACK) and not _is_placeholder(int(stated)):
            raise damaged(f"{missing} bytes are missing")
    if " marker" in log and (data := _NO_CHUNK_AFTER_DATA.search(log)):
        _check_after_data(Path(name), int(data[1]))


def _check_after_data(path: Path, size: int) -> None:
    """A recorder that is stopped short leaves an old size in the header. Tags and padding pass."""
    if size == 0:
        raise UnsupportedError("the header gives no length, as when WAV is written to a pipe")
    with path.open("rb") as file:
        file.seek(file.read(2**20).find(b"data" + size.to_bytes(4, "little")) + 8 + size)
        rest = file.read(2**20).rstrip(b"\0")
    if len(rest) > _MAX_STRAY_BYTES and not re.search(rb"ID3|APETAGEX", rest[:32]):
        raise damaged(
            "audio goes on past the length in the header",
            "mend it with: ffmpeg -ignore_length 1 -i FILE mended.wav",
        )


def _is_placeholder(size: int) -> bool:
    """Programs that write to a pipe state a size just under 2 or 4 GiB."""
    return 0x7F000000 <= size <= 0x80000100 or 0xFFFFFF00 <= size <= 0xFFFFFFFF


def _check_sphere(file: soundfile.SoundFile, path: Path) -> None:
    with path.open("rb") as raw:
        stated = re.search(rb"\nsample_count -i (\d+)", raw.read(1024))
    # Some corpora count the samples of all channels together.
    if stated and file.frames < int(stated[1]) != file.frames * file.channels:
        raise damaged(f"it holds {file.frames} of {int(stated[1])} samples")


def _check_last_page(path: Path) -> None:
    """Recorders often leave out the end-of-stream flag, so go by whether the last page is whole."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _MAX_OGG_PAGE))
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
        raise damaged("it ends in the middle of a page")
