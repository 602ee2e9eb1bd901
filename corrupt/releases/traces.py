"""Recognising a clip whose samples rest on a codec's or a pitch shift's discrete choices.

A change in the last bit of such a step's input gives other, equally valid audio. So a trace holds
the fingerprint of that input, and for the steps from there on only what the choices leave alone:
the bit rate, and in each band the level of the output and of what the step changed.
"""

import json
import math
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy

from corrupt.audio.clip import Clip, Samples
from corrupt.audio.lazy import parts
from corrupt.audio.levels import amplitude, rms_level
from corrupt.core.component import OnlySources
from corrupt.core.errors import CorruptError
from corrupt.corruptions.rendering import Renderer
from corrupt.datasets.exports.owned_files import TRACES
from corrupt.datasets.signatures import samples_fingerprint
from corrupt.engine.pool import Pool
from corrupt.manifests.tables import read_parquet
from corrupt.manifests.utterance import Utterance
from corrupt.releases.recipes import Recipes
from corrupt.releases.release import LABEL, Release

TOLERANCE_DB = -60.0
"""How far below a signal's level its difference from the released one must stay."""
_LEAST_ALLOWED = 2.0**-23

_EDGES_HZ = (0, 300, 700, 1300, 2200, 3400, 5500, math.inf)
_FRAME = 512
# Floors, so that a band which is all but empty counts for nothing. They lie below the level of
# the clip, that of the change, and that of the clip for a change that is all but none.
_OUTPUT_FLOOR_DB, _CHANGE_FLOOR_DB, _NO_CHANGE_DB = -40.0, -20.0, -80.0

_SCHEMA = pa.schema(
    [
        ("name", pa.string()),
        ("checksum", pa.string()),
        ("entering", pa.list_(pa.float32())),
        ("kbps", pa.list_(pa.float32())),
        ("output_db", pa.list_(pa.float32())),
        ("change_db", pa.list_(pa.float32())),
    ],
    metadata=LABEL,
)


class Trace(NamedTuple):
    name: str
    """The clip's, without a suffix."""
    checksum: str | None
    """Of the samples that a rebuild made. A release has it in its table of clips."""
    entering: list[float]
    """The fingerprint of what enters the first step that chooses, then its RMS amplitude."""
    kbps: list[float]
    output_db: list[float]
    change_db: list[float]


def first_choice(record: Mapping[str, Any]) -> int | None:
    """The number of the first step that makes discrete choices."""
    for n, entry in enumerate(record["steps"]):
        parameters = entry["parameters"]
        if entry["step"] == "microphone" and parameters.get("device"):  # which may hold a codec
            return n
        if entry["step"] in ("codec", "pitch") and parameters.get("kind") != "none":
            return n
    return None


def trace_of(
    name: str,
    recipes: Recipes,
    renderer: Renderer,
    record: dict[str, Any],
    checksum: str | None = None,
) -> Trace:
    """The trace of a record that has a `first_choice`, as this machine makes it."""

    def after(n_steps: int) -> Clip:
        clip = recipes.make(
            renderer, record | {"steps": record["steps"][:n_steps], "out_rate": None}
        )
        np.divide(clip.samples, amplitude(clip.record["gain_db"]), out=clip.samples)
        return clip

    before = after(first := first_choice(record) or 0)
    entering = [*samples_fingerprint(before.samples), amplitude(rms_level(before.samples))]
    trace = Trace(name, checksum, entering, [], [], [])
    for n in range(first, len(record["steps"])):
        clip = after(n + 1)
        level_db = max(rms_level(clip.samples), -150)
        is_aligned = (clip.rate, len(clip.samples)) == (before.rate, len(before.samples))
        change = clip.samples - before.samples if is_aligned else clip.samples
        trace.kbps.append(clip.record["steps"][n]["measured"].get("kbps", 0))
        trace.output_db.extend(_band_levels(clip.samples, clip.rate, level_db + _OUTPUT_FLOOR_DB))
        floor_db = max(rms_level(change) + _CHANGE_FLOOR_DB, level_db + _NO_CHANGE_DB)
        trace.change_db.extend(_band_levels(change, clip.rate, floor_db))
        before = clip
    return trace


def _band_levels(samples: Samples, rate: int, floor_db: float) -> list[float]:
    """In dBov, to a sixteenth of a decibel, which compresses well."""
    window, power = np.hanning(_FRAME).astype(np.float32), np.zeros(_FRAME // 2 + 1)
    for part in parts(samples):
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(part, _FRAME), _FRAME)
        power += (np.abs(scipy.fft.rfft(frames[:: _FRAME // 2] * window)) ** 2).sum(axis=0)
    bands, _ = np.histogram(scipy.fft.rfftfreq(_FRAME, 1 / rate), _EDGES_HZ, weights=power)
    levels = 10 * np.log10(bands / (window @ window) / len(samples) + 10 ** (floor_db / 10))
    return list(map(float, np.round(16 * levels) / 16))


def difference(made: Trace, released: Trace, seconds: float) -> str | None:
    """Why two traces are not of the same recipe, or None if choices alone explain them."""
    if [len(values) for values in made[2:]] != [len(values) for values in released[2:]]:
        return "it has other steps"
    *error, _ = np.subtract(made.entering, released.entering)
    allowed = max(released.entering[-1] * amplitude(TOLERANCE_DB), _LEAST_ALLOWED)
    if not np.sqrt(np.mean(np.square(error))) <= allowed:
        return "the signal that enters its codec or pitch shift differs"
    # The choices of a short clip have less time to even out.
    scatter = 1 / math.sqrt(seconds)
    for ours, theirs in zip(made.kbps, released.kbps, strict=True):
        if not abs(ours - theirs) <= theirs * (0.02 + 0.04 * scatter):
            return f"its codec spends {ours:.3g} kbit/s, not {theirs:.3g}"
    for what, ours_db, theirs_db in (
        ("gives", made.output_db, released.output_db),
        ("changes", made.change_db, released.change_db),
    ):
        errors = np.subtract(ours_db, theirs_db).reshape(len(made.kbps), -1)
        if not (worst_db := np.sqrt(np.mean(errors**2, axis=1)).max()) <= 0.5 + 3 * scatter:
            return f"what a step {what} is {worst_db:.1f} dB off in its bands"
    return None


def release_traces(
    release: Release, utterances: Iterable[Utterance], sources: OnlySources, pool: Pool
) -> list[Trace]:
    """Of every clip that has a `first_choice`. They are made again for this."""
    by_id, tasks = {utterance.id: utterance for utterance in utterances}, []
    for part in release.parts():
        if ids := {clip["id"] for clip in _with_choices(release, part)}:
            tasks.append((part, {id: by_id[id] for id in ids}))
    trace_part = partial(_trace_part, release, sources)
    traced = pool.map(trace_part, tasks, "tracing", "utterances", lambda task: len(task[1]))
    return [trace for of_part in traced for trace in of_part]


def _with_choices(release: Release, part: int) -> list[dict[str, Any]]:
    clips = (clip | {"record": json.loads(clip["record"])} for clip in release.clips(part))
    return [clip for clip in clips if first_choice(clip["record"]) is not None]


def _trace_part(
    release: Release, sources: OnlySources, task: tuple[int, dict[str, Utterance]]
) -> list[Trace]:
    (part, by_id), recipes, traces = task, Recipes(sources, allow_code=True), []
    for id, clips in groupby(_with_choices(release, part), lambda clip: clip["id"]):
        renderer = Renderer(*by_id[id].read())
        traces += [trace_of(clip["name"], recipes, renderer, clip["record"]) for clip in clips]
    return traces


def write_traces(traces: Iterable[Trace], path: Path) -> None:
    table = pa.Table.from_pylist([trace._asdict() for trace in traces], _SCHEMA)
    pq.write_table(table, path, compression="zstd", write_statistics=False)


def read_traces(folder: Path) -> dict[str, Trace]:
    """The traces in a folder by their clips' names, if it has any."""
    if not (path := folder / TRACES).is_file():
        return {}
    if (table := read_parquet(path)).schema.names != _SCHEMA.names:
        raise CorruptError(f"{path}: is not a table of traces")
    return {row["name"]: Trace(**row) for row in table.to_pylist()}
