"""Processing a file into a file, or a folder or manifest into a folder that mirrors it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from corrupt.audio.clip import Clip, Samples
from corrupt.audio.filters import resample
from corrupt.audio.lazy import Signal, pointwise
from corrupt.audio.levels import decibels, headroom_gain
from corrupt.audio.reading import probe, read
from corrupt.audio.writing import FORMATS, encode, format_of, to_pcm
from corrupt.core.atomic import remove_partials, write_atomically
from corrupt.core.errors import CorruptError, about
from corrupt.core.pool import Pool
from corrupt.manifests.names import RECORDS

if TYPE_CHECKING:
    import pandas as pd

    from corrupt.manifests.utterance import Utterance

_TABLES = {".csv", ".tsv", ".txt", ".parquet", ".json", ".jsonl", ".gz"}
_FILES_IN_A_TASK = 32
_WORTH_WORKERS_S = 600.0


def is_collection(source: Path) -> bool:
    """Whether an input is a folder or a manifest, rather than one audio file."""
    return source.is_dir() or source.suffix.lower() in _TABLES


@dataclass(frozen=True)
class Batch:
    """`work` takes a clip that knows its id, and returns the clip to write, with its record."""

    work: Callable[[Clip], Clip]
    channel: int | Literal["each"] | None = None
    format: str | None = None
    rate: int | None = None
    protected: Sequence[Path] = ()
    """Files that `work` reads, which like the inputs are never overwritten."""

    def file(self, source: Path, out: Path) -> dict[str, Any]:
        """Process one file, and return its record."""
        if out.is_dir():
            raise CorruptError(f"{out}: is a folder; name the file to write")
        if self.format not in (None, format_of(out)):
            raise CorruptError(f"{out}: the suffix does not match --format {self.format}")
        _refuse_overwriting([source, *self.protected], [out])
        return self._write(source, out, source.stem)["record"]  # type: ignore[no-any-return]

    def collection(self, manifest: "pd.DataFrame", source: Path, out: Path, pool: Pool) -> None:
        """Process the rows of a manifest, and write a manifest of the outputs with their records.

        A file that fails does not stop the others. All failures are raised together at the end.
        """
        from corrupt.core.locking import alone_in
        from corrupt.manifests.utterance import mirrored_paths, utterances

        if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
            raise CorruptError(f"{out}: lies inside the input folder; choose another")
        if out.is_file() or (out.suffix.lower()[1:] in FORMATS and not out.is_dir()):
            raise CorruptError(f"{out}: names a file; the output of many clips is a folder")
        rows = utterances(manifest)
        paths = [
            out.absolute() / f"{name}.{self._format_for(row.path)}"
            for name, row in zip(mirrored_paths(manifest), rows, strict=True)
        ]
        inputs = [source, *self.protected, *(row.path for row in rows)]
        _refuse_overwriting(inputs, [out / RECORDS, *paths])

        with alone_in(out):
            _refuse_leftovers(out, paths)
            for folder in {path.parent for path in paths}:
                remove_partials(folder)
            self._mirror(manifest, list(zip(rows, paths, strict=True)), out, pool)

    def _mirror(
        self, manifest: "pd.DataFrame", pairs: list[tuple["Utterance", Path]], out: Path, pool: Pool
    ) -> None:
        from corrupt.manifests.history import made_earlier
        from corrupt.manifests.stored import write_manifest
        from corrupt.manifests.utterance import plain_rows

        tasks = [pairs[n : n + _FILES_IN_A_TASK] for n in range(0, len(pairs), _FILES_IN_A_TASK)]
        if pool == Pool() and manifest["duration"].sum() < _WORTH_WORKERS_S:
            pool = Pool(jobs=1)
        (out / RECORDS).unlink(missing_ok=True)
        outcomes = [one for some in pool.map(self._write_all, tasks, "writing") for one in some]

        if written := [outcome for outcome in outcomes if isinstance(outcome, dict)]:
            table = manifest[[isinstance(outcome, dict) for outcome in outcomes]]
            earlier = plain_rows(made_earlier(table), "condition", "record")
            written = list(map(_continuing, written, earlier))
            columns = {key: [row[key] for row in written] for key in written[0]}
            table = table.assign(**columns, start=np.nan, end=np.nan, channel=None)
            write_manifest(table, out / RECORDS, relative=True)
        if failures := [outcome for outcome in outcomes if isinstance(outcome, str)]:
            summary = f"{len(failures)} of {len(pairs)} clips could not be made"
            raise CorruptError("\n  ".join([f"{summary}:", *failures]))

    def _format_for(self, source: Path) -> str:
        own = source.suffix.lower().removeprefix(".")
        return self.format or (own if own in FORMATS else "wav")

    def _write_all(self, pairs: list[tuple["Utterance", Path]]) -> list[dict[str, Any] | str]:
        outcomes: list[dict[str, Any] | str] = []
        for row, out in pairs:
            try:
                outcomes.append(self._write(row.path, out, row.id, row.start, row.end, row.channel))
            except CorruptError as error:
                out.unlink(missing_ok=True)  # an earlier run's clip would pass for this one's
                outcomes.append(str(error))
        return outcomes

    def _write(
        self,
        source: Path,
        out: Path,
        key: str,
        start_s: float | None = None,
        end_s: float | None = None,
        channel: int | None = None,
    ) -> dict[str, Any]:
        """Write one output, and return its cells in the manifest of outputs."""
        header = probe(source)
        channels: Iterable[int | None] = [channel if self.channel is None else self.channel]  # type: ignore[list-item]
        if self.channel == "each":
            channels = range(header.channels)
        clips = [self._process(source, key, start_s or 0.0, end_s, one) for one in channels]
        rate, condition = clips[0].rate, clips[0].record.get("chain", "")
        bits = max(header.bits, *(clip.record.get("bits", 16) for clip in clips))
        records = [{**clip.record, "bits": bits} for clip in clips]
        pcm = to_pcm(_interleaved([clip.samples for clip in clips]), bits)
        del clips  # a long clip's floats make room for its file
        content = encode(pcm, rate, format_of(out))
        write_atomically(out, content)
        return {
            "path": str(out),
            "duration": len(pcm) / rate,
            "sample_rate": rate,
            "channels": len(records),
            "checksum": hashlib.sha256(content).hexdigest(),
            "condition": condition,
            "record": {"channels": records} if len(records) > 1 else records[0],
        }

    def _process(
        self, source: Path, key: str, start_s: float, end_s: float | None, channel: int | None
    ) -> Clip:
        clip = Clip(*read(source, start_s, end_s, channel), id=key)
        with about(source if channel is None else f"{source}, channel {channel}"):
            # The new rate comes first too, as resampling after a noise would move its SNR.
            clip = self._at_rate(clip)
            clip = self._at_rate(self.work(clip))
        gain = headroom_gain(clip.samples)
        gain_db = clip.record.get("gain_db", 0.0) + decibels(gain**2)
        record = {**clip.record, "rate": clip.rate, "gain_db": gain_db}
        samples = clip.samples if gain == 1 else clip.samples * np.float32(gain)
        return replace(clip, samples=samples, record=record)

    def _at_rate(self, clip: Clip) -> Clip:
        rate = self.rate or clip.rate
        return replace(clip, samples=resample(clip.samples, clip.rate, rate), rate=rate)


def _continuing(cells: dict[str, Any], earlier: tuple[Any, ...]) -> dict[str, Any]:
    """A clip's cells, with the condition and record of the run that made its input, if one did."""
    (condition, record), own = earlier, cells["record"]
    labels = [label for label in (condition, cells["condition"]) if label]
    steps = " ".join(label for label in labels if label != "clean")
    return cells | {
        "condition": steps or "".join(labels[:1]),
        "record": json.dumps(own | {"earlier": json.loads(record)} if record else own),
    }


def _interleaved(channels: Sequence[Samples]) -> Signal:
    if len(channels) == 1:
        return channels[0]
    return pointwise(lambda *some: np.stack(some, axis=1), *channels)


def _refuse_leftovers(out: Path, paths: Sequence[Path]) -> None:
    """Clips of an earlier run would lose their records, and pass for those of this one."""
    from corrupt.manifests.stored import read_manifest

    if not (out / RECORDS).is_file():
        return
    earlier = {Path(name).resolve() for name in read_manifest(out / RECORDS)["path"]}
    if left := sorted(filter(Path.exists, earlier - {path.resolve() for path in paths})):
        raise CorruptError(
            f"{out}: holds clips of an earlier run that this one would not replace, such as "
            f"{left[0].name}; remove them, or choose another folder"
        )


def _refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    if existing := {identity(path): path for path in outputs if path.exists()}:
        for path in inputs:
            if clash := existing.get(identity(path)):
                raise CorruptError(f"{clash}: is an input, and inputs are never overwritten")
