"""Comparing a folder of audio with a release, sample by sample."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import soundfile

from corrupt.audio.clip import Samples, from_pcm
from corrupt.audio.levels import amplitude, decibels, rms_level
from corrupt.audio.reading import find_audio
from corrupt.audio.writing import FORMATS, to_pcm
from corrupt.core.errors import CorruptError
from corrupt.corruptions.targets import TARGETS
from corrupt.datasets.exports.owned_files import BUILT_ON
from corrupt.datasets.signatures import samples_checksum, samples_fingerprint
from corrupt.engine.pool import Pool
from corrupt.manifests.history import MANIFEST, is_export
from corrupt.manifests.tables import read_table
from corrupt.manifests.utterance import plain_rows
from corrupt.releases.platforms import this_platform
from corrupt.releases.release import Release
from corrupt.releases.targets import target_rows
from corrupt.releases.traces import TOLERANCE_DB, Trace, difference, read_traces

TOLERANCE_STEPS = 1.0
"""A quiet clip may instead differ by this many steps of its last bit, as an RMS."""

_NEAR = ("close", "equivalent")
_Traces: TypeAlias = tuple[Trace, Trace]
"""Of a clip as it was rebuilt, and as it was released."""


@dataclass(frozen=True, slots=True)
class Finding:
    verdict: Literal["identical", "close", "equivalent", "different", "missing", "extra"]
    name: str
    detail: str = ""

    def passes(self, exact: bool) -> bool:
        return self.verdict == "identical" or (self.verdict in _NEAR and not exact)


@dataclass(frozen=True)
class Verification:
    findings: list[Finding]
    changes: list[str]
    """How the platform that made the audio differs from the release's."""
    has_targets: bool = False

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.passes(not self.changes)]

    def __str__(self) -> str:
        counts = Counter(finding.verdict for finding in self.findings)
        lines = [f"{fail.verdict}: {fail.name}{fail.detail}" for fail in self.failures]
        if self.changes:
            lines += [
                f"Another platform, so close or equivalent clips pass: {'; '.join(self.changes)}."
            ]
        else:
            lines += ["The release's own platform and version, so only identical clips pass."]
        tally = ", ".join(f"{n:,} {verdict}" for verdict, n in counts.most_common())
        return "\n".join([*lines, f"Clips{' and targets' * self.has_targets}: {tally}."])


def verify(release: Release, folder: Path, pool: Pool) -> Verification:
    if not folder.is_dir():
        raise CorruptError(f"{folder}: no such folder; make it with `corrupt rebuild`")
    findings, changes, has_targets = [], list[str](), False
    for place, own in release.with_clips().items():
        own_changes = platform_changes(own, _built_on(folder / place))
        examine = partial(_examine_part, own, folder / place, not own_changes)
        parts = list(_parts(own, folder / place))
        by_part = pool.map(examine, parts, "verifying", "files", lambda part: len(part.paths))
        for finding in (finding for of_part in by_part for finding in of_part):
            findings.append(replace(finding, name=Path(place, finding.name).as_posix()))
        changes += [change for change in own_changes if change not in changes]
        has_targets |= any(map(target_rows, own.clips(0, records=False)))
    expected = {finding.name for finding in findings}
    present = (path.relative_to(folder).as_posix() for path in find_audio(folder))
    findings += [Finding("extra", name) for name in present if name not in expected]
    return Verification(findings, changes, has_targets)


def platform_changes(release: Release, platform: dict[str, str]) -> list[str]:
    if (released := release.header.platform) is None:
        return ["the release does not know where its clips were made"]
    return [
        f"{key} is {platform.get(key)}, not {value}" if key != "code" else "the code or a library"
        for key, value in released.items()
        if platform.get(key) != value
    ]


def _built_on(folder: Path) -> dict[str, str]:
    """Audio that `rebuild` did not write, such as an export, counts as made here."""
    if not (path := folder / BUILT_ON).is_file():
        return this_platform()
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise CorruptError(f"{path}: is damaged; run `corrupt rebuild` again") from None


class _Part(NamedTuple):
    number: int
    paths: dict[str, str]
    """The files that the folder's table gives for the part's clips, by the clips' names."""
    traces: dict[str, _Traces]


def _parts(release: Release, folder: Path) -> Iterator[_Part]:
    """An export mirrors the publisher's folders, so its files need not have the release's names."""
    listed, made = dict[object, str](), read_traces(folder)
    if is_export(folder):
        table = read_table(folder / MANIFEST, ["path"])
        for target in (None, *TARGETS):
            rows = plain_rows(table, "id", "condition", f"{target}_path" if target else "path")
            listed |= {(id, condition, target): path for id, condition, path in rows if path}
    released = read_traces(release.folder) if made else {}
    for part in release.parts():
        paths, traces = {}, {}
        for clip in release.clips(part, records=False):
            for row in (clip, *target_rows(clip)):
                name = row["name"]
                paths[name] = listed.get((row["id"], row["condition"], row.get("target")), "")
                if name in made and clip["name"] in released:
                    traces[name] = made[name], released[clip["name"]]
        yield _Part(part, paths, traces)


def _examine_part(release: Release, folder: Path, exact: bool, part: _Part) -> list[Finding]:
    findings = []
    mixtures = release.clips(part.number, records=False)
    for clip in (row for mixture in mixtures for row in (mixture, *target_rows(mixture))):
        names = [f"{clip['name']}.{format}" for format in FORMATS]
        if path := part.paths[clip["name"]]:
            names.insert(0, path)
        if name := next((name for name in names if (folder / name).is_file()), None):
            content = (folder / name).read_bytes()
            finding = examine(clip, name, content, part.traces.get(clip["name"]))
        else:
            finding = Finding("missing", names[0])
        if exact and finding.verdict in _NEAR:
            finding = Finding("different", finding.name, finding.detail)
        findings.append(finding)
    return findings


def examine(
    clip: dict[str, Any], name: str, content: bytes, traces: _Traces | None = None
) -> Finding:
    """Whether the content of an audio file is the released clip, or target.

    The rebuilt trace speaks only for the samples that were made with it.
    """
    try:
        samples, rate = soundfile.read(io.BytesIO(content), dtype="float32")
    except soundfile.LibsndfileError:
        return Finding("different", name, " (not readable as audio)")
    if (samples.shape, rate) != ((clip["n_samples"],), clip["sample_rate"]):
        shape = f"{'×'.join(map(str, samples.shape))} samples at {rate} Hz"
        released = f"{clip['n_samples']} at {clip['sample_rate']} Hz"
        return Finding("different", name, f" ({shape}, not {released})")
    if not np.isfinite(samples).all():
        return Finding("different", name, " (holds NaN or infinite samples)")
    if "target" in clip:
        checksum = samples_checksum(samples, rate)
    else:
        pcm = to_pcm(samples, clip["bits"])
        checksum = samples_checksum(pcm, rate) if (from_pcm(pcm) == samples).all() else ""
    if checksum == clip["checksum"]:
        return Finding("identical", name)
    finding = _by_fingerprint(clip, name, samples)
    if not traces or traces[0].checksum != checksum:
        return finding
    if cause := difference(*traces, len(samples) / rate):
        return Finding("different", name, f" ({cause})")
    return finding if finding.verdict == "close" else Finding("equivalent", name, finding.detail)


def _by_fingerprint(clip: dict[str, Any], name: str, samples: Samples) -> Finding:
    error = np.subtract(samples_fingerprint(samples), clip["fingerprint"])
    power, level_db = float(np.mean(error**2)), rms_level(samples)
    allowed = max(amplitude(level_db + TOLERANCE_DB), TOLERANCE_STEPS * 2.0 ** (1 - clip["bits"]))
    detail = f" (by about {decibels(power) - level_db:.0f} dB of its level)"
    return Finding("close" if power <= allowed**2 else "different", name, detail)
