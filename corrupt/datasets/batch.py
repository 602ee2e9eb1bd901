"""Processing a file into a file, or a folder or manifest into a folder that mirrors it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from corrupt.audio.clip import Clip
from corrupt.audio.filters import resample
from corrupt.audio.levels import decibels, headroom_gain
from corrupt.audio.reading import probe, read
from corrupt.audio.writing import FORMATS, encode, format_of, to_pcm
from corrupt.core.atomic import remove_partials, write_atomically
from corrupt.core.errors import CorruptError, about
from corrupt.core.pool import Pool

if TYPE_CHECKING:
    import pandas as pd

    from corrupt.manifests.utterance import Utterance

RECORDS = "records.parquet"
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
        from corrupt.manifests.stored import write_manifest

        tasks = [pairs[n : n + _FILES_IN_A_TASK] for n in range(0, len(pairs), _FILES_IN_A_TASK)]
        if pool == Pool() and manifest["duration"].sum() < _WORTH_WORKERS_S:
            pool = Pool(jobs=1)
        (out / RECORDS).unlink(missing_ok=True)
        outcomes = [one for some in pool.map(self._write_all, tasks, "writing") for one in some]

        if written := [outcome for outcome in outcomes if isinstance(outcome, dict)]:
            columns = {key: [row[key] for row in written] for key in written[0]}
            columns["record"] = [json.dumps(record) for record in columns["record"]]
            table = manifest[[isinstance(outcome, dict) for outcome in outcomes]]
            if "record" in table:  # made by an earlier run, whose steps are in the audio too
                both = zip(table["condition"], columns["condition"], strict=True)
                labels = (" ".join(one for one in pair if one != "clean") for pair in both)
                columns["condition"] = [label or "clean" for label in labels]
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
        clips = []
        for one in channels:
            clip = Clip(*read(source, start_s or 0.0, end_s, one), id=key)
            with about(source if one is None else f"{source}, channel {one}"):
                clips.append(self._process(clip))
        first, several = clips[0], len(clips) > 1
        bits = max(header.bits, *(clip.record.get("bits", 16) for clip in clips))
        records = [{**clip.record, "bits": bits} for clip in clips]
        samples = np.stack([clip.samples for clip in clips], axis=1) if several else first.samples
        content = encode(to_pcm(samples, bits), first.rate, format_of(out))
        write_atomically(out, content)
        return {
            "path": str(out),
            "duration": len(samples) / first.rate,
            "sample_rate": first.rate,
            "channels": len(clips),
            "checksum": hashlib.sha256(content).hexdigest(),
            "condition": first.condition,
            "record": {"channels": records} if several else records[0],
        }

    def _process(self, clip: Clip) -> Clip:
        # The new rate comes first too, as resampling after a noise would move its SNR.
        clip = self._at_rate(self.work(self._at_rate(clip)))
        gain = headroom_gain(clip.samples)
        gain_db = clip.record.get("gain_db", 0.0) + decibels(gain**2)
        record = {**clip.record, "rate": clip.rate, "gain_db": gain_db}
        return replace(clip, samples=clip.samples * np.float32(gain), record=record)

    def _at_rate(self, clip: Clip) -> Clip:
        rate = self.rate or clip.rate
        return replace(clip, samples=resample(clip.samples, clip.rate, rate), rate=rate)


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
