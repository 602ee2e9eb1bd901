"""The outside files that a release needs, which are known by their content and not by name."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from corrupt.audio.reading import SUFFIXES, find_audio, probe, read
from corrupt.core.checksums import file_checksum
from corrupt.core.errors import CorruptError
from corrupt.engine.pool import Pool
from corrupt.manifests.build import ManifestOptions, build_manifest
from corrupt.manifests.names import without_suffix

SPEECH = ("corpus", "background")
_FILES_IN_A_TASK = 64

_Row = Mapping[str, Any]


def signatures(paths: Sequence[Path], pool: Pool) -> list[dict[str, Any]]:
    """Of each file: its size and checksum and, if it is audio, its shape and decoded samples."""
    tasks = [paths[n : n + _FILES_IN_A_TASK] for n in range(0, len(paths), _FILES_IN_A_TASK)]
    by_task = pool.map(_signatures, tasks, "reading sources", "files", len)
    return [row for rows in by_task for row in rows]


def _signatures(paths: Sequence[Path]) -> list[dict[str, Any]]:
    return [
        {
            "n_bytes": path.stat().st_size,
            "checksum": file_checksum(path),
            "shape": _shape(path),
            "samples": _samples_checksum(path),
        }
        for path in paths
    ]


def _shape(path: Path) -> str | None:
    with suppress(CorruptError):
        header = probe(path)
        return f"{header.n_samples}x{header.channels}@{header.rate}"
    return None


def _samples_checksum(path: Path) -> str | None:
    with suppress(CorruptError):
        checksum = hashlib.sha256()
        for channel in range(probe(path).channels):
            checksum.update(read(path, channel=channel)[0].astype("<f4", copy=False).data)
        return checksum.hexdigest()[:32]
    return None


def find_sources(wanted: Sequence[_Row], given: Mapping[str, Path], pool: Pool) -> dict[str, Path]:
    """The user's copy of each file, by its released checksum, or an error that lists the rest."""
    found: dict[str, Path] = {}
    problems = []
    for source in dict.fromkeys(row["source"] for row in wanted):
        rows = [row for row in wanted if row["source"] == source]
        option = "--corpus PATH" if source == "corpus" else f"--source {source}=PATH"
        if source not in given:
            such_as = f", such as {rows[0]['name']}" if rows[0]["name"] else ""
            problems.append(f"{source}: not given; add {option} ({len(rows):,} files{such_as})")
        elif not given[source].exists():
            problems.append(f"{source}: {given[source]}: no such file or folder")
        else:
            offered = _offered(source, given[source])
            found |= _matches(rows, offered, pool)
            lacking = [row for row in rows if row["checksum"] not in found]
            problems += _complaints(lacking, given[source], offered)
    if problems:
        listed = "\n  ".join(problems)
        raise CorruptError(f"these sources are missing, or not the released ones:\n  {listed}")
    return found


def files_in(root: Path) -> list[Path]:
    """A file, or those in a folder: audio even behind links, and all else that is not hidden."""
    if not root.is_dir():
        return [root]
    others = [path for path in root.rglob("*") if path.is_file()]
    shown = [path for path in others if "/." not in f"/{path.relative_to(root).as_posix()}"]
    return sorted({*filter(Path.is_file, find_audio(root)), *shown})


def _offered(source: str, root: Path) -> list[Path]:
    is_table = root.is_file() and root.suffix.lower() not in SUFFIXES
    if source in SPEECH and (is_table or (root / "wav.scp").is_file()):
        options = ManifestOptions(skip_unreadable=True)
        listed = build_manifest(root, options, labelled=False, checksums=False)["path"]
        return [Path(path) for path in listed.unique()]
    return files_in(root.absolute())


def _matches(rows: Sequence[_Row], offered: Sequence[Path], pool: Pool) -> dict[str, Path]:
    """By the same bytes, or else by the same samples. Sizes and headers spare most reading."""
    sizes = {row["n_bytes"] for row in rows}
    by_bytes = {file_checksum(path): path for path in offered if path.stat().st_size in sizes}
    found = {row["checksum"]: by_bytes.get(row["checksum"]) for row in rows}
    if rest := [row for row in rows if not found[row["checksum"]] and row["samples"]]:
        shapes = {row["shape"] for row in rest}
        alike = [path for path in offered if _shape(path) in shapes]
        by_samples = {
            (signature["shape"], signature["samples"]): path
            for path, signature in zip(alike, signatures(alike, pool), strict=True)
        }
        found |= {row["checksum"]: by_samples.get((row["shape"], row["samples"])) for row in rest}
    return {checksum: path for checksum, path in found.items() if path}


def _complaints(lacking: Sequence[_Row], root: Path, offered: Sequence[Path]) -> Iterator[str]:
    present = {without_suffix(path.as_posix()) for path in offered}
    for row in lacking:
        source, name = row["source"], row["name"]
        if not name:
            yield f"{source}: {root} is not the released file"
        elif without_suffix((root.absolute() / name).as_posix()) in present:
            yield f"{source}: {name} differs from the released file"
        else:
            yield f"{source}: {name} is not in {root}, under any name"
