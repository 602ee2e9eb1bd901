"""Reading speakers and other labels from where files lie in a folder."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from corrupt.audio.reading import audio_names
from corrupt.core.errors import CorruptError
from corrupt.manifests import corpora
from corrupt.manifests.names import without_suffix

_TOKEN = re.compile(r"\{(\w*)(?::((?:[^{}]|\{[^{}]*\})*))?\}|\*\*/|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*"}
_OUR_SPLITS = r"background|enroll?(?:ment)?|test"
_NOT_A_SPEAKER = (
    r"wavs?|flac|audio|data|speech|recordings|speakers|train(ing)?|dev|val(id)?|eval|test(ing)?"
)
_FILES_TO_DETECT = 200


@dataclass(frozen=True)
class Layout:
    pattern: str
    complete: Callable[[pd.DataFrame, Path], pd.DataFrame] | None = None
    """Adds what the corpus keeps in codes and side files."""


LAYOUTS = {
    "librispeech": Layout(
        r"**/{speaker:\d+}/{session:\d+}/{speaker}-{session}-{:\d+}", corpora.librispeech
    ),
    "timit": Layout(
        r"**/{dialect:dr[1-8]}/{speaker:[fm][a-z]{3}\d}/{text:s[aix]\d+}{:(\.wav)?}", corpora.timit
    ),
    "voxceleb": Layout(r"**/{speaker:id\d{5}}/{session}/{:\d{5}}", corpora.voxceleb),
    "vctk": Layout(
        r"**/{speaker:[ps]\d+}/{speaker}_{recording:\d{3}}{:_?}{microphone:(mic[12])?}",
        corpora.vctk,
    ),
    "ravdess": Layout(
        r"**/{:0[13]}-{mode:0[12]}-{emotion:0[1-8]}-{intensity:0[12]}-{text:0[12]}"
        r"-{repetition:0[12]}-{speaker:\d\d}",
        corpora.ravdess,
    ),
    "emodb": Layout(r"**/{speaker:\d\d}{text:[ab]\d\d}{emotion:[WLEAFTN]}{:[a-z]}", corpora.emodb),
}


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`{name}` takes part of one file or folder name, and `{name:regex}` what the regex does.

    `*` skips part of a name and `**/` any folders. A name used twice must take the same text.
    """
    seen = set()

    def translate(token: re.Match[str]) -> str:
        if token[1] is None:
            return _WILDCARDS.get(token[0]) or re.escape(token[0].replace("\\", "/"))
        name, regex = token[1].lower(), token[2] or "[^/]+?"
        if name in seen:
            return f"(?P={name})"
        if not name:
            return f"(?:{regex})"
        seen.add(name)
        return f"(?P<{name}>{regex})"

    try:
        return re.compile(_TOKEN.sub(translate, pattern), re.IGNORECASE)
    except re.error as error:
        raise CorruptError(f"cannot read the pattern {pattern}: {error.msg}") from None


def list_folder(folder: Path) -> list[str]:
    """The audio files under a folder, relative to it."""
    names = audio_names(folder)
    if not names:
        raise CorruptError("holds no audio files")
    if garbled := [
        name for name in names if not name.isascii() and re.search("[\ud800-\udfff]", name)
    ]:
        raise CorruptError(f"rename these files, whose names are not UTF-8: {garbled!a}")
    return names


def read_folder(folder: Path, layout: str) -> tuple[pd.DataFrame, str]:
    """A row for each audio file, and the layout's name. It may be "auto", or a pattern."""
    names = list_folder(folder)
    stems = [without_suffix(name) for name in names]
    if layout == "auto":
        layout = _detect(stems)
    known = LAYOUTS.get(layout, Layout(_speaker_folders(stems) if layout == "speakers" else layout))
    pattern, suffix = re.split(r"(\.\w+|\.\*|)$", known.pattern, maxsplit=1)[:2]
    regex = compile_pattern(pattern)
    wanted = "" if suffix == ".*" else suffix.lower()
    matches = {
        name: regex.fullmatch(stem)
        for name, stem in zip(names, stems, strict=True)
        if name.lower().endswith(wanted)
    }
    fitting = {name: match.groupdict() for name, match in matches.items() if match}
    if not fitting:
        raise CorruptError(
            f"files such as {names[0]} do not fit the layout '{layout}'; give each speaker a "
            "folder, or give a pattern such as --layout '{speaker}_{take}.wav'"
        )
    rows = pd.DataFrame(list(fitting.values()), list(fitting), dtype="str").assign(
        path=list(fitting)
    )
    if known.complete:
        rows = known.complete(rows, folder)
    if strays := [name for name, match in matches.items() if not match]:
        problem = f"does not fit the layout '{layout}'; move it, or give another --layout"
        rows = pd.concat([rows, pd.DataFrame({"path": strays, ".problem": problem}, strays)])
    return rows, layout


def _detect(stems: list[str]) -> str:
    sample = stems[:: max(1, len(stems) // _FILES_TO_DETECT)]
    for name, layout in LAYOUTS.items():
        regex = compile_pattern(layout.pattern)
        if 2 * sum(bool(regex.fullmatch(stem)) for stem in sample) > len(sample):
            return name
    return "speakers"


def _speaker_folders(stems: list[str]) -> str:
    """The pattern for speaker/file and speaker/session/file, below folders such as `wav`."""
    folders = {
        tuple(folder.split("/")) for folder in {s.rpartition("/")[0] for s in stems} if folder
    }
    above = []
    while folders and min(map(len, folders)) > 1:
        top = {folder[0].lower() for folder in folders}
        if len(top) > 1 and all(re.fullmatch(_OUR_SPLITS, name) for name in top):
            above.append("{split}/")
        elif all(re.fullmatch(_NOT_A_SPEAKER, name) for name in top):
            above.append("*/")
        else:
            break
        folders = {folder[1:] for folder in folders}
    return "".join(above) + "{speaker}/{session:([^/]+(?=/))?}{:.*}"
