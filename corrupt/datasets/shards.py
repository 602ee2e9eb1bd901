"""Clips in a Parquet file, which the `datasets` library loads as audio."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corrupt.audio.clip import Clip, from_pcm
from corrupt.audio.writing import decode, encode, to_pcm
from corrupt.core.errors import CorruptError
from corrupt.core.formats import SHARD
from corrupt.datasets.signatures import N_PROJECTIONS, samples_checksum, samples_fingerprint

_ROWS_IN_A_GROUP = 16  # so that one clip can be read without the rest

_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("speaker", pa.string()),
        ("condition", pa.string()),
        ("enhancer", pa.string()),
        ("audio", pa.struct([("bytes", pa.binary()), ("path", pa.string())])),
        ("sample_rate", pa.int32()),
        ("n_samples", pa.int64()),
        ("record", pa.string()),
        ("checksum", pa.string()),
        ("fingerprint", pa.list_(pa.float32(), N_PROJECTIONS)),
        ("failure", pa.string()),
    ],
    metadata={
        **SHARD.label,
        b"huggingface": json.dumps({"info": {"features": {"audio": {"_type": "Audio"}}}}),
    },
)


@dataclass(frozen=True)
class Failure:
    """Stands in for a clip that a system could not process."""

    id: str
    condition: str
    reason: str


def shard_bytes(
    clips: Sequence[Clip | Failure],
    speakers: Sequence[str | None],
    enhancer: str = "none",
    *,
    audio: bool = True,
) -> bytes:
    """A shard of FLAC clips with their records or, without `audio`, of the records alone."""
    rows = [
        {"id": clip.id, "speaker": speaker, "condition": clip.condition, "enhancer": enhancer}
        | ({"failure": clip.reason} if isinstance(clip, Failure) else _cells(clip, audio))
        for clip, speaker in zip(clips, speakers, strict=True)
    ]
    file = pa.BufferOutputStream()
    pq.write_table(
        pa.Table.from_pylist(rows, _SCHEMA),
        file,
        row_group_size=_ROWS_IN_A_GROUP,
        compression={"record": "zstd"},
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )
    return bytes(file.getvalue())


def _cells(clip: Clip, audio: bool) -> dict[str, Any]:
    pcm = to_pcm(clip.samples, clip.record["bits"])
    return {
        "audio": {"bytes": encode(pcm, clip.rate, "flac"), "path": None} if audio else None,
        "sample_rate": clip.rate,
        "n_samples": len(pcm),
        "record": json.dumps(clip.record),
        "checksum": samples_checksum(pcm, clip.rate),
        "fingerprint": samples_fingerprint(clip.samples),
    }


def read_rows(path: Path, *, audio: bool = True) -> pa.Table:
    """A shard as a table, with or without its audio column."""
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        SHARD.check_label(file.schema_arrow.metadata, path)
        columns = [name for name in _SCHEMA.names if audio or name != "audio"]
        return file.read(columns, use_threads=False)


def is_whole(path: Path) -> bool:
    """Whether a shard can be read, and its pages match their checksums."""
    try:
        read_rows(path)
    except (OSError, ValueError):
        return False
    return True


def read_shard(path: Path) -> Iterator[Clip | Failure]:
    """The clips of a shard that holds audio."""
    for row in read_rows(path).to_pylist():
        if row["failure"] is not None:
            yield Failure(row["id"], row["condition"], row["failure"])
        elif row["audio"] is None:
            raise CorruptError(f"{path}: holds recipes and no audio; use `corrupt export`")
        else:
            pcm, rate = decode(row["audio"]["bytes"])
            yield Clip(from_pcm(pcm), rate, json.loads(row["record"]), row["id"], row["condition"])
