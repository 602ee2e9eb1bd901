"""Folders of noises and of impulse responses, with the quirks of the public ones.

MUSAN has music, noise and speech, and no responses. A DEMAND scene is one recording on sixteen
channels, which are not sixteen noises. RIRS_NOISES keeps responses and noises side by side.
"""

import re
from pathlib import Path
from typing import Literal, TypeAlias

from corrupt.audio.reading import find_audio
from corrupt.core.errors import CorruptError

Role: TypeAlias = Literal["noise", "response"]

_ARCHIVE_FOLDERS = {"musan", "demand", "rirs_noises"}
_MUSAN_FILE = re.compile(r"(music|noise|speech)-[a-z-]+-\d{4}")
_DEMAND_CHANNEL = re.compile(r"ch(0[1-9]|1[0-6])")
_DEMAND_SCENE = re.compile(
    r"(D(?:KITCHEN|LIVING|WASHING)|N(?:FIELD|PARK|RIVER)|O(?:HALLWAY|MEETING|OFFICE)"
    r"|P(?:CAFETER|RESTO|STATION)|S(?:CAFE|PSQUARE|TRAFFIC)|T(?:BUS|CAR|METRO))(?:_\d\dK)?"
)


def collection_files(root: Path, role: Role) -> dict[str, list[Path]]:
    """The sorted files that can play this role, by kind: the first folder under `root`.

    Files that lie in `root` itself, or a `root` that is one file, are of the kind "".
    """
    if not root.is_dir():
        return {"": [root]}
    found = find_audio(root)
    if not found:
        raise CorruptError(f"{root}: there are no audio files in this folder")
    files = [path for path in found if _known_role(path) in (role, None)]
    if not files:
        other = "impulse responses" if role == "noise" else "noises"
        raise CorruptError(f"{root}: this folder holds {other}, and no {role}")
    if role == "noise":
        files = _one_channel_a_scene(files)
    depth = len(root.parts)
    tops = {path.parts[depth].lower() for path in files}
    if len(tops) == 1 and tops <= _ARCHIVE_FOLDERS:
        depth += 1
    kinds: dict[str, list[Path]] = {}
    for path in files:
        kinds.setdefault(path.parts[depth] if len(path.parts) > depth + 1 else "", []).append(path)
    return kinds


def _known_role(path: Path) -> Role | None:
    """What a file of a public collection is. A user's own files may be either."""
    if "real_rirs_isotropic_noises" in path.parts:
        return "noise" if "_noise_" in path.name else "response"
    if "simulated_rirs" in path.parts:
        return "response"
    if "pointsource_noises" in path.parts or _MUSAN_FILE.fullmatch(path.stem) or _scene(path):
        return "noise"
    return None


def _scene(path: Path) -> str | None:
    """The DEMAND scene that a file is a channel of, at either of its rates."""
    match = _DEMAND_CHANNEL.fullmatch(path.stem) and _DEMAND_SCENE.fullmatch(
        path.parent.name.upper()
    )
    return match[1] if match else None


def _one_channel_a_scene(files: list[Path]) -> list[Path]:
    # A scene in a renamed folder is known by its sixteenth channel.
    arrays = {path.parent for path in files if path.stem == "ch16"}
    first: dict[object, Path] = {}
    for path in files:
        in_array = _DEMAND_CHANNEL.fullmatch(path.stem) and path.parent in arrays
        first.setdefault(_scene(path) or (path.parent if in_array else path), path)
    return list(first.values())
