"""Exporting clips as audio, with the listing that a toolkit reads."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd
from tqdm import tqdm

from corrupt.audio.clip import Clip
from corrupt.audio.writing import encode, to_pcm
from corrupt.core.atomic import write_atomically
from corrupt.core.errors import CorruptError
from corrupt.datasets.condition import mask_of
from corrupt.datasets.exports import hugging_face, toolkits
from corrupt.datasets.exports.names import Names
from corrupt.datasets.shards import Failure
from corrupt.manifests.history import MANIFEST as MANIFEST
from corrupt.manifests.history import is_export
from corrupt.manifests.tables import write_csv

Form: TypeAlias = Literal["wav", "flac", "kaldi", "lhotse", "nemo", "audiofolder", "shards"]

FAILURES = "failures.csv"

_LISTINGS = {
    "kaldi": toolkits.write_kaldi,
    "lhotse": toolkits.write_lhotse,
    "nemo": toolkits.write_nemo,
    "audiofolder": hugging_face.write_metadata,
}
_MAIN_FILES = {
    "kaldi": "wav.scp",
    "lhotse": "*.jsonl.gz",
    "nemo": "manifest.json",
    "audiofolder": "metadata.parquet",
}
_SHARD_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Tally:
    n_written: int
    n_failed: int


def export_clips(
    manifest: pd.DataFrame, clips: Iterable[Clip | Failure], out: Path, form: Form
) -> Tally:
    """Write clips of the manifest's utterances. Those that an enhancer failed on are listed."""
    _refuse_covering(manifest, out)
    _refuse_foreign_listing(out, form)
    for name in (MANIFEST, FAILURES):
        (out / name).unlink(missing_ok=True)
    failures: list[Failure] = []
    names, format = Names(manifest), "flac" if form in ("flac", "shards") else "wav"
    encoded = (_encoded(clip, names, format) for clip in _sound(clips, failures))
    if form == "shards":
        n_written = _write_shards(manifest, names, encoded, out)
    else:
        n_written = _write_files(manifest, names, encoded, out, form)
    if failures:
        write_csv(pd.DataFrame(failures), out / FAILURES)
    return Tally(n_written, len(failures))


def _refuse_covering(manifest: pd.DataFrame, out: Path) -> None:
    """An export around its own sources could overwrite them."""
    around = out.resolve()
    for folder in {Path(path).parent for path in manifest["path"]}:
        if folder.resolve().is_relative_to(around):
            raise CorruptError(f"{out}: holds the source audio; choose another folder")


def _refuse_foreign_listing(out: Path, form: Form) -> None:
    """A corpus's own table or data directory may lie apart from its audio."""
    if is_export(out):
        return
    if found := [*out.glob(MANIFEST), *out.glob(_MAIN_FILES.get(form, MANIFEST))]:
        raise CorruptError(f"{found[0]}: would be overwritten; remove it, or choose another folder")


def _sound(clips: Iterable[Clip | Failure], failures: list[Failure]) -> Iterator[Clip]:
    for clip in tqdm(clips, "exporting", unit=" clips", delay=0.5, leave=False):
        if isinstance(clip, Failure):
            failures.append(clip)
        else:
            yield clip


_Encoded: TypeAlias = tuple[dict[str, Any], bytes]


def _encoded(clip: Clip, names: Names, format: str) -> _Encoded:
    """A clip's own cells in the table, and its file."""
    pcm = to_pcm(clip.samples, clip.record.get("bits", 16))
    content = encode(pcm, clip.rate, format)
    cells = {
        "id": clip.id,
        "condition": clip.condition,
        "path": names.path(clip.id, clip.condition, format),
        "toolkit_id": names.toolkit_id(clip.id, clip.condition),
        "duration": len(pcm) / clip.rate,
        "sample_rate": clip.rate,
        "channels": pcm.size // len(pcm),
        "checksum": hashlib.sha256(content).hexdigest(),
        "record": json.dumps(clip.record),
    }
    return cells, content


def listing(manifest: pd.DataFrame, names: Names, cells: list[dict[str, Any]]) -> pd.DataFrame:
    """The manifest's rows for these clips, describing the new audio and not its source."""
    own = pd.DataFrame(cells)
    source = manifest.drop(columns=[*own, "start", "end", "channel"], errors="ignore")
    labels = source.iloc[[names.row[id] for id in own["id"]]].reset_index(drop=True)
    masks = own["condition"].map({label: mask_of(label) for label in own["condition"].unique()})
    if masks.notna().any():
        labels["mask"] = masks.fillna(labels.get("mask", "none")).fillna("none")
    return pd.concat([own.iloc[:, :3], labels, own.iloc[:, 3:]], axis=1)


def _write_files(
    manifest: pd.DataFrame, names: Names, encoded: Iterable[_Encoded], out: Path, form: Form
) -> int:
    rows = []
    for cells, content in encoded:
        if form == "audiofolder":
            cells["path"] = hugging_face.without_split_words(cells["path"])
        write_atomically(out / cells["path"], content)
        rows.append(cells)
    if rows:
        table = listing(manifest, names, rows)
        if form in _LISTINGS:
            _LISTINGS[form](table, out.absolute())
        write_csv(table, out / MANIFEST)
    return len(rows)


def _write_shards(
    manifest: pd.DataFrame, names: Names, encoded: Iterable[_Encoded], out: Path
) -> int:
    for stale in out.glob("shard-[0-9][0-9][0-9][0-9][0-9].parquet"):
        stale.unlink()
    n_written = 0
    for number, batch in enumerate(_batches(encoded)):
        table = listing(manifest, names, [cells for cells, _ in batch])
        contents = [content for _, content in batch]
        hugging_face.write_shard(table, contents, out / f"shard-{number:05}.parquet")
        n_written += len(batch)
    return n_written


def _batches(encoded: Iterable[_Encoded]) -> Iterator[list[_Encoded]]:
    batch, n_bytes = [], 0
    for one in encoded:
        batch.append(one)
        if (n_bytes := n_bytes + len(one[1])) >= _SHARD_BYTES:
            yield batch
            batch, n_bytes = [], 0
    if batch:
        yield batch
