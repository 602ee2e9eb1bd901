"""Processing a folder or a manifest into a folder that mirrors it."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from corrupt.audio.writing import FORMATS
from corrupt.core.errors import CorruptError
from corrupt.core.ownership import OwnedFiles, refuse_overwriting
from corrupt.datasets.batch import Batch, is_collection
from corrupt.datasets.clip_files import unchanged_clips
from corrupt.datasets.naming import copy_name
from corrupt.datasets.record_columns import record_columns
from corrupt.datasets.target_files import possible_names
from corrupt.engine.pool import Pool
from corrupt.manifests.build import ManifestOptions, build_manifest
from corrupt.manifests.history import made_earlier
from corrupt.manifests.names import RECORDS, STRETCH_TAG, safe_name, without_suffix
from corrupt.manifests.stored import read_manifest, stored_facts, target_columns, write_manifest
from corrupt.manifests.tables import is_parquet, read_parquet
from corrupt.manifests.utterance import Utterance, mirrored_paths, plain_rows, utterances

_FILES_IN_A_TASK = 32
_WORTH_WORKERS_S = 600.0
_COPY = re.compile(r"-copy\d+$")


def usable_clips(source: Path) -> tuple[pd.DataFrame, list[str]]:
    """A manifest of what can be read of a folder or a table, and a line on each other file."""
    if not is_collection(source) and source.is_file():
        alone = pd.DataFrame({"id": [source.stem], "path": [str(source.absolute())]})
        return build_manifest(alone, labelled=False, checksums=False), []
    options = ManifestOptions(skip_unreadable=True)
    manifest = build_manifest(source, options, labelled=False, checksums=False)
    stored = source.is_file() and is_parquet(source) and stored_facts(read_parquet(source), source)
    # A stored manifest also names the files that it went without when it was made.
    never_listed = set((stored or {}).get("skipped", []))
    return manifest, [line for line in manifest.attrs["skipped"] if line not in never_listed]


def mirror(
    batch: Batch,
    manifest: pd.DataFrame,
    source: Path,
    out: Path,
    pool: Pool,
    unreadable: Sequence[str] = (),
    copies: int | None = None,
) -> None:
    """Process the rows of a manifest, and write a manifest of the outputs with their records.

    A file that fails does not stop the others. All failures are raised together at the end, with
    the `unreadable` lines that `usable_clips` gave. Each of a row's `copies` has an id, and so
    draws, of its own.
    """
    if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
        raise CorruptError(f"{out}: lies inside the input folder; choose another")
    if out.is_file() or (out.suffix.lower()[1:] in FORMATS and not out.is_dir()):
        raise CorruptError(f"{out}: names a file; the output of many clips is a folder")
    stems = list(map(str, mirrored_paths(manifest)))
    now_failing = _stems_of(unreadable, source, Path(manifest["path"].iloc[0]), stems[0])
    if copies:
        manifest = with_copies(manifest, copies)
        stems = [copy_name(stem, number) for stem in stems for number in range(1, copies + 1)]
    rows = utterances(manifest)
    names = [
        f"{stem}.{_format_for(batch, row.path)}" for stem, row in zip(stems, rows, strict=True)
    ]
    targets = {target for name in names for target in possible_names(batch.targets, name)}
    if clash := targets.intersection(names):
        raise CorruptError(f"{min(clash)}: would be both a clip and a target; rename that folder")
    outputs = [RECORDS, *names, *targets]
    inputs = [source, *batch.protected, *(row.path for row in rows)]
    refuse_overwriting(inputs, (out / name for name in outputs))
    has_stretches = bool(manifest[["start", "channel"]].notna().any(axis=None))
    _refuse_leftovers(out, names, now_failing, copies, has_stretches)

    # Workers may have started in another working folder.
    files = OwnedFiles(out.absolute(), ".corrupt-clips", _unlisted_clips)
    with files.rewriting(outputs, inputs=inputs):
        failures = _write_all(batch, manifest, list(zip(rows, names, strict=True)), files, pool)
    if failures := [*unreadable, *failures]:
        n_asked = len(rows) + len(unreadable)
        rest = f", and the others are in {out}" if len(failures) < n_asked else ""
        summary = f"{len(failures)} of {n_asked} clips could not be made{rest}:"
        raise CorruptError("\n  ".join([summary, *failures]))


def with_copies(manifest: pd.DataFrame, copies: int) -> pd.DataFrame:
    """Each row so many times, with an `id` of its own, its `source_id` and its `copy`."""
    rows = manifest.loc[manifest.index.repeat(copies)].reset_index(drop=True)
    numbers = [*range(1, copies + 1)] * len(manifest)
    ids = list(map(copy_name, rows["id"], numbers))
    return rows.assign(source_id=rows["id"], copy=numbers, id=ids)


def _write_all(
    batch: Batch,
    manifest: pd.DataFrame,
    pairs: list[tuple[Utterance, str]],
    files: OwnedFiles,
    pool: Pool,
) -> list[str]:
    """Write the clips and their records, and give a line on each clip that failed."""
    tasks = [pairs[n : n + _FILES_IN_A_TASK] for n in range(0, len(pairs), _FILES_IN_A_TASK)]
    if pool == Pool() and manifest["duration"].sum() < _WORTH_WORKERS_S:
        pool = Pool(jobs=1)
    by_task = pool.map(partial(batch.write_all, files), tasks, "writing", "clips", len)
    outcomes = [outcome for of_task in by_task for outcome in of_task]

    if written := [outcome for outcome in outcomes if isinstance(outcome, dict)]:
        table = manifest[[isinstance(outcome, dict) for outcome in outcomes]]
        if of_the_input := target_columns(table):
            table = table.drop(columns=[*of_the_input, "response_delay"], errors="ignore")
        if "steps" in (first := written[0]["record"]).get("channels", [first])[0]:
            described = record_columns(cells["record"] for cells in written)
            table = table.assign(**{str(name): described[name].array for name in described})
        earlier = plain_rows(made_earlier(table), "condition", "record")
        written = list(map(_continuing, written, earlier))
        columns = {key: [row[key] for row in written] for key in written[0]}
        table = table.assign(**columns, start=np.nan, end=np.nan, channel=None)
        with files.path(RECORDS) as path:
            write_manifest(table, path)  # its paths are relative already
    return [outcome for outcome in outcomes if isinstance(outcome, str)]


def _format_for(batch: Batch, source: Path) -> str:
    own = source.suffix.lower().removeprefix(".")
    return batch.format or (own if own in FORMATS else "wav")


def _continuing(cells: dict[str, Any], earlier: tuple[Any, ...]) -> dict[str, Any]:
    """A clip's cells, with the condition and record of the run that made its input, if one did."""
    (condition, record), own = earlier, cells["record"]
    labels = [label for label in (condition, cells["condition"]) if label]
    steps = " ".join(label for label in labels if label != "clean")
    return cells | {
        "condition": steps or "".join(labels[:1]),
        "record": json.dumps(own | {"earlier": json.loads(record)} if record else own),
    }


def _recorded_clips(out: Path) -> dict[str, str]:
    """The checksum of each clip that the folder's records name. Any other table names none."""
    try:
        table = read_manifest(out / RECORDS)
    except (OSError, ValueError, KeyError):
        return {}
    if made_earlier(table)["record"].isna().any():
        return {}
    root, clips = out.resolve(), {}
    folders = {name: Path(name).resolve() for name in {p.rpartition("/")[0] for p in table["path"]}}
    for path, checksum in plain_rows(table, "path", "checksum"):
        folder, _, name = path.rpartition("/")
        if not folders[folder].is_relative_to(root):
            return {}
        clips[(folders[folder].relative_to(root) / name).as_posix()] = checksum
    return clips


def _unlisted_clips(out: Path, wanted: Collection[str]) -> Iterator[str]:
    if clips := _recorded_clips(out):
        yield RECORDS
        yield from unchanged_clips(out, clips, clips.values())


def _stems_of(unreadable: Sequence[str], source: Path, file: Path, stem: str) -> list[str]:
    """What the unreadable files' clips would be called, in the tree where `file` gives `stem`."""
    root, base = (
        file.parents[stem.count("/")].resolve(),
        source if source.is_dir() else source.parent,
    )
    paths = (base / line.partition(": ")[0] for line in unreadable)
    placed = (path.parent.resolve() / path.name for path in paths)
    inside = (path.relative_to(root).as_posix() for path in placed if path.is_relative_to(root))
    return [safe_name(without_suffix(name)) for name in inside]


def _refuse_leftovers(
    out: Path,
    names: Collection[str],
    now_failing: Collection[str],
    copies: int | None,
    has_stretches: bool,
) -> None:
    """A finished run's other clips may be all that is left of their input, so they are not removed.

    They cannot stay either, as they would lose their records and pass for clips of this run. Those
    of a file that is `now_failing` go, as this run reports it.
    """
    for name in sorted(_recorded_clips(out).keys() - set(names)):
        stem = _COPY.sub("", without_suffix(name)) if copies else without_suffix(name)
        is_failing = stem in now_failing or (
            has_stretches and STRETCH_TAG.sub("", stem) in now_failing
        )
        if (path := out / name).exists() and not is_failing:
            raise CorruptError(
                f"{out}: holds clips of an earlier run that this one would not replace, such as "
                f"{path.name}; remove them, or choose another folder"
            )
