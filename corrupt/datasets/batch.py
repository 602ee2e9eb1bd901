"""Processing an audio file into another."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from corrupt.audio.clip import Clip, waiting
from corrupt.audio.lazy import Signal, pointwise, set_aside
from corrupt.audio.levels import decibels, headroom_gain
from corrupt.audio.reading import probe, read
from corrupt.audio.writing import format_of, to_pcm
from corrupt.core.atomic import is_full_disk, write_atomically
from corrupt.core.errors import CorruptError, error_context
from corrupt.core.ownership import OwnedFiles, refuse_overwriting
from corrupt.datasets.clip_files import ClipFile
from corrupt.datasets.target_files import TargetFiles, target_files, write_targets
from corrupt.manifests.utterance import Utterance

_TABLES = {".csv", ".tsv", ".txt", ".parquet", ".json", ".jsonl", ".gz"}


def is_collection(source: Path) -> bool:
    """Whether an input is a folder or a manifest, rather than one audio file."""
    return source.is_dir() or source.suffix.lower() in _TABLES


class _Made(NamedTuple):
    file: ClipFile
    targets: TargetFiles
    cells: dict[str, Any]
    record: dict[str, Any]


@dataclass(frozen=True)
class Batch:
    """What `apply` or `enhance` does to each file.

    `work` takes a clip with its id, and returns the clip to write, with its record. `channel`
    and `format` are the command's options of those names.
    """

    work: Callable[[Clip], Clip]
    channel: int | Literal["each"] | None = None
    format: str | None = None
    protected: Sequence[Path] = ()
    """Files that `work` reads, which like the inputs are never overwritten."""
    targets: Sequence[str] = ()
    """The targets that `work` gives."""

    def file(self, source: Path, out: Path) -> dict[str, Any]:
        """Process one file, and return its record."""
        if out.is_dir():
            raise CorruptError(f"{out}: is a folder; name the file to write")
        if self.format not in (None, format_of(out)):
            raise CorruptError(f"{out}: the suffix does not match --format {self.format}")
        refuse_overwriting([source, *self.protected], [out])
        made = self._make(source, f"{out.stem}.{format_of(out)}", source.stem)
        write_atomically(out, made.file.content)
        return made.record

    def write_all(
        self, files: OwnedFiles, pairs: list[tuple[Utterance, str]]
    ) -> list[dict[str, Any] | str]:
        """Write each utterance under its name. Gives its cells, or why it could not be made."""
        outcomes: list[dict[str, Any] | str] = []
        for row, name in pairs:
            try:
                made = self._make(row.path, name, row.id, row.start, row.end, row.channel)
            except CorruptError as error:
                is_named = str(error).startswith(str(row.path))
                outcomes.append(str(error) if is_named else f"{row.path}: {error}")
            except Exception as error:  # such as a user's function that this clip does not suit
                if is_full_disk(error) or os.environ.get("CORRUPT_DEBUG"):
                    raise
                outcomes.append(f"{row.path}: {type(error).__name__}: {error}")
            else:
                cells = {"path": name, **made.file.write(files, name), **made.cells}
                outcomes.append(
                    cells | write_targets(files, made.targets) | {"record": made.record}
                )
        return outcomes

    def _make(
        self,
        source: Path,
        name: str,
        key: str,
        start_s: float | None = None,
        end_s: float | None = None,
        channel: int | None = None,
    ) -> _Made:
        header = probe(source)
        chosen = channel if self.channel is None else self.channel
        channels = range(header.channels) if chosen == "each" else [chosen]
        clips: list[Clip] = []
        for index in channels:
            if clips:
                clips[-1] = waiting(clips[-1])
            clips.append(self._process(source, key, start_s or 0.0, end_s, index))
        rate, cells = clips[0].rate, {"condition": clips[0].record.get("chain", "")}
        if "response" in self.targets:
            cells["response_delay"] = clips[0].response_delay
        bits = max(header.bits, *(clip.record.get("bits", 16) for clip in clips))
        records = [{**clip.record, "bits": bits} for clip in clips]
        pcm = to_pcm(_interleaved([clip.samples for clip in clips]), bits)
        targets = {
            target: _interleaved([set_aside(clip.targets[target]) for clip in clips])
            for target in self.targets
        }
        del clips  # a long clip's floats make room for its file
        record = {"channels": records} if len(records) > 1 else records[0]
        file = ClipFile.of(pcm, rate, name.rpartition(".")[2])
        return _Made(file, target_files(targets, pcm, rate, name, bits), cells, record)

    def _process(
        self, source: Path, key: str, start_s: float, end_s: float | None, channel: int | None
    ) -> Clip:
        clip = Clip(*read(source, start_s, end_s, channel), id=key)
        with error_context(source if channel is None else f"{source}, channel {channel}"):
            clip = self.work(clip)
        gain = headroom_gain(clip.samples)
        gain_db = clip.record.get("gain_db", 0.0) + decibels(gain**2)
        record = {**clip.record, "rate": clip.rate, "gain_db": gain_db}
        samples = clip.samples if gain == 1 else clip.samples * np.float32(gain)
        return replace(clip, samples=samples, record=record)


def _interleaved(channels: Sequence[Signal]) -> Signal:
    if len(channels) == 1:
        return channels[0]
    return pointwise(lambda *pieces: np.stack(pieces, axis=1), *channels)
