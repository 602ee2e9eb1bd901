"""The audio of a release, from its recipes and the user's copy of the sources."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from corrupt.audio.writing import to_pcm
from corrupt.core.atomic import scratch_folder
from corrupt.core.component import OnlySources
from corrupt.core.errors import CorruptError, error_context
from corrupt.core.ownership import OwnedFiles
from corrupt.corruptions.rendering import Renderer
from corrupt.datasets.clip_files import ClipFile
from corrupt.datasets.exports.audio import export_table
from corrupt.datasets.exports.names import Names
from corrupt.datasets.exports.owned_files import BUILT_ON, TRACES, export_files
from corrupt.datasets.signatures import samples_checksum
from corrupt.datasets.target_files import target_files, target_samples, write_targets
from corrupt.engine.pool import Pool
from corrupt.manifests.history import MANIFEST
from corrupt.manifests.stored import write_manifest
from corrupt.manifests.tables import write_csv
from corrupt.manifests.utterance import Utterance, utterances
from corrupt.pipeline.voices import synthetic_corpus
from corrupt.releases.platforms import this_platform
from corrupt.releases.recipes import Recipes, refuse_outside_code
from corrupt.releases.release import Release
from corrupt.releases.sources import find_sources
from corrupt.releases.targets import target_rows
from corrupt.releases.traces import Trace, first_choice, trace_of, write_traces
from corrupt.releases.verifying import examine, platform_changes

_STEP = re.compile(r'"step": "([^"]*)"')


def rebuild(
    release: Release, out: Path, given: Mapping[str, Path], pool: Pool, *, allow_code: bool = False
) -> str:
    """Check the sources, then write every clip that `out` does not hold yet. Says what was done."""
    for name, path in {"the release": release.folder, **given}.items():
        if path.resolve().is_relative_to(out.resolve()):
            raise CorruptError(f"{out}: holds {name}; choose a folder of its own")
    parts = release.with_clips()
    if not allow_code:
        records = (record for part in parts.values() for record in _Outline.of(part).records)
        refuse_outside_code({entry["step"] for record in records for entry in record["steps"]})
    found = released_sources(parts.values(), given, pool)
    for path in found.values():
        if path.resolve().is_relative_to(out.resolve()):
            raise CorruptError(f"{out}: holds the source {path}; choose a folder of its own")
    lines = []
    for place, part in parts.items():
        n_clips, n_made, moved = write_audio(part, found, out / place, "wav", pool, allow_code)
        kept = f", and kept {n_clips - n_made:,} that were there" if n_made < n_clips else ""
        lines += [f"Moved a clip that had been changed to {path}" for path in moved]
        lines += [f"Wrote {n_made:,} clips to {out / place}{kept}."]
    return "\n".join(lines) + " Check them with `corrupt verify`."


def released_sources(
    releases: Iterable[Release], given: Mapping[str, Path], pool: Pool
) -> dict[str, Path]:
    """The user's copy of each file that the releases need, by its released checksum."""
    rows = (row for release in releases for row in release.needed_sources())
    wanted = {(row["source"], row["checksum"], row["name"]): row for row in rows}
    return find_sources(list(wanted.values()), given, pool)


@dataclass(frozen=True)
class _Outline:
    ids: list[set[str]]
    """The utterances of each part."""
    records: list[dict[str, Any]]
    """One for each condition and series of steps."""
    names: list[list[str]]
    """The files of each part, without their suffix."""
    targets: list[list[str]]
    """Likewise, their targets."""

    @classmethod
    def of(cls, release: Release) -> "_Outline":
        ids, records, names, targets = [], dict[object, str](), [], []
        for part in release.parts():
            clips = release.clips(part)
            ids.append({clip["id"] for clip in clips})
            records |= {(c["condition"], *_STEP.findall(c["record"])): c["record"] for c in clips}
            targets.append([row["name"] for clip in clips for row in target_rows(clip)])
            names.append([clip["name"] for clip in clips])
        return cls(ids, [json.loads(record) for record in records.values()], names, targets)


@dataclass(frozen=True)
class _Task:
    release: Release
    part: int
    utterances: dict[str, Utterance]
    earlier: set[str]
    """The files of this part that an earlier run wrote."""
    sources: OnlySources
    allow_code: bool
    files: OwnedFiles
    format: str
    exact: bool


def write_audio(
    release: Release,
    found: Mapping[str, Path],
    out: Path,
    format: str,
    pool: Pool,
    allow_code: bool,
) -> tuple[int, int, list[Path]]:
    """Lay the clips out as an export, from source files that are `found` by their checksums.

    Gives how many clips there are, how many had to be made, and where changed ones were moved to.
    """
    outline, platform, manifest = _Outline.of(release), this_platform(), release.manifest()
    parts = [
        [f"{name}.{format}" for name in names]
        + [f"{name}.{suffix}" for name in targets for suffix in {format, "wav"}]
        for names, targets in zip(outline.names, outline.targets, strict=True)
    ]
    files, clips = export_files(out), [name for part in parts for name in part]
    with (
        files.rewriting([MANIFEST, BUILT_ON, TRACES, *clips], resume=clips) as moved,
        scratch_folder(files.folder) as scratch,
    ):
        earlier = [{name for name in part if (out / name).exists()} for part in parts]
        located = located_manifest(release, manifest, found, scratch, pool)
        sources = linked_sources(release, located, found, scratch)
        for record in outline.records:
            Recipes(sources, allow_code).steps(record)
        files.write(BUILT_ON, json.dumps(platform, indent=2) + "\n")
        by_id = {utterance.id: utterance for utterance in utterances(located)}
        shared = sources, allow_code, files, format, not platform_changes(release, platform)
        tasks = [
            _Task(release, part, {id: by_id[id] for id in ids}, earlier[part], *shared)
            for part, ids in enumerate(outline.ids)
        ]
        by_part = pool.map(
            _write_part, tasks, "rebuilding", "utterances", lambda t: len(t.utterances)
        )
        done = [clip for part in by_part for clip in part]
        names, rows = export_names(manifest), [clip.cells for clip in done]
        if traces := [trace for clip in done for trace in clip.traces]:
            with files.path(TRACES) as path:
                write_traces(traces, path)
        for cells in rows:
            cells["toolkit_id"] = names.toolkit_id(cells["id"], cells["condition"])
        with files.path(MANIFEST) as path:
            write_csv(export_table(manifest, names, rows), path)
    return len(done), sum(clip.was_made for clip in done), moved


def export_names(manifest: pd.DataFrame) -> Names:
    """What an export calls the clips of a released manifest."""
    return Names(manifest.assign(path="/" + manifest["path"]))


def located_manifest(
    release: Release, manifest: pd.DataFrame, found: Mapping[str, Path], scratch: Path, pool: Pool
) -> pd.DataFrame:
    """The manifest with the paths of this machine."""
    paths = dict(found)
    rows = [row for row in release.sources() if row["checksum"] not in found]
    if rows:
        voices = synthetic_corpus(scratch / "voices", pool).parent
        paths |= {row["checksum"]: voices / row["name"] for row in rows}
    return manifest.assign(path=[str(paths[checksum]) for checksum in manifest["checksum"]])


def linked_sources(
    release: Release, manifest: pd.DataFrame, found: Mapping[str, Path], scratch: Path
) -> OnlySources:
    """Sources in which each file has the name that the records know it by."""
    sources = OnlySources(corpus=scratch / "talkers.parquet")
    write_manifest(manifest, sources["corpus"])
    for row in release.sources():
        if row["source"] != "corpus":
            sources[row["source"]] = scratch / "links" / row["source"]
            link = sources[row["source"]] / row["name"]
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(found[row["checksum"]].absolute())
    return sources


class _Written(NamedTuple):
    cells: dict[str, Any]
    """In manifest.csv."""
    was_made: bool
    traces: list[Trace]
    """Of the clip and its targets, if they came out otherwise."""


def _write_part(task: _Task) -> list[_Written]:
    recipes, done = Recipes(task.sources, task.allow_code), []
    for id, clips in groupby(task.release.clips(task.part), lambda clip: clip["id"]):
        renderer = cache(partial(_renderer, task.utterances[id]))
        for clip in clips:
            name, (kept, is_identical) = f"{clip['name']}.{task.format}", _kept(task, clip)
            with error_context(id), error_context(clip["condition"]):
                if kept and (is_identical or first_choice(json.loads(clip["record"])) is None):
                    of_files, traces = kept, list[Trace]()
                else:
                    of_files, traces = _made(task, clip, recipes, renderer(), kept)
            labels = {"id": id, "condition": clip["condition"], "path": name, "toolkit_id": None}
            done.append(_Written(labels | of_files | {"record": clip["record"]}, not kept, traces))
    return done


def _renderer(utterance: Utterance) -> Renderer:
    return Renderer(*utterance.read())


def _made(
    task: _Task, clip: dict[str, Any], recipes: Recipes, renderer: Renderer, kept: dict[str, Any]
) -> tuple[dict[str, Any], list[Trace]]:
    """Write a clip and its targets, unless they are `kept`. Gives their cells and their traces."""
    record, rows = json.loads(clip["record"]), target_rows(clip)
    name = f"{clip['name']}.{task.format}"
    made = recipes.make(renderer, record, [row["target"] for row in rows])
    pcm = to_pcm(made.samples, clip["bits"])
    targets = target_files(made.targets, pcm, made.rate, name, clip["bits"])
    if not (cells := kept):
        cells = ClipFile.of(pcm, made.rate, task.format).write(task.files, name)
        cells |= write_targets(task.files, targets)
    if first_choice(record) is None:
        return cells, []
    signals = [pcm, *(target_samples(targets[f"{row['target']}_path"][1]) for row in rows)]
    pairs = zip([clip, *rows], (samples_checksum(s, made.rate) for s in signals), strict=True)
    others = {row["name"]: checksum for row, checksum in pairs if checksum != row["checksum"]}
    if not others:
        return cells, []
    trace = trace_of(clip["name"], recipes, renderer, record)
    return cells, [trace._replace(name=name, checksum=other) for name, other in others.items()]


def _kept(task: _Task, clip: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """The cells of an earlier run's files, and whether all are identical to the released ones.

    Unless all would pass `verify`, they are removed and there are no cells.
    """
    rows, folder = [clip, *target_rows(clip)], task.files.folder
    possible = ((row, f"{row['name']}.{suffix}") for row in rows for suffix in {task.format, "wav"})
    there = [
        (row, file, (folder / file).read_bytes()) for row, file in possible if file in task.earlier
    ]
    findings = [examine(*found) for found in there]
    if len(there) == len(rows) and all(finding.passes(task.exact) for finding in findings):
        cells = ClipFile(there[0][2], clip["n_samples"], clip["sample_rate"]).cells()
        cells |= {f"{row['target']}_path": file for row, file, _ in there[1:]}
        return cells, all(finding.passes(exact=True) for finding in findings)
    for _, file, _ in there:
        (folder / file).unlink()
    return {}, False
