"""What well-known corpora keep in codes and side files, and their quirks.

Each function completes the rows that the corpus's pattern gave. A side file that is not there
leaves its column empty.
"""

import re
from pathlib import Path, PurePosixPath

import pandas as pd

from corrupt.manifests.names import without_suffix
from corrupt.manifests.tables import read_text

# From the corpora's own descriptions: Livingstone and Russo (2018), Burkhardt et al. (2005).
_RAVDESS_CODES = {
    "mode": ["speech", "song"],
    "emotion": ["neutral", "calm", "happy", "sad", "angry", "fearful", "disgust", "surprised"],
    "intensity": ["normal", "strong"],
    "text": ["Kids are talking by the door", "Dogs are sitting by the door"],
}
_EMODB_EMOTIONS = {
    **{"W": "anger", "L": "boredom", "E": "disgust", "A": "fear"},
    **{"F": "happiness", "T": "sadness", "N": "neutral"},
}
_EMODB_GENDERS = {
    **dict.fromkeys(["03", "10", "11", "12", "15"], "m"),
    **dict.fromkeys(["08", "09", "13", "14", "16"], "f"),
}


def librispeech(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The chapter is the session."""
    texts: dict[str, str] = {}
    for chapter in {path.rpartition("-")[0] for path in rows["path"].tolist()}:
        texts |= _pairs(folder / f"{chapter}.trans.txt", r"^(\S+) +(.*)$")
    genders = _side_table(folder, "SPEAKERS.TXT", r"^(\d+) *\| *([FM])")
    stems = rows["path"].map(lambda path: without_suffix(path).rpartition("/")[2])
    return rows.assign(gender=rows["speaker"].map(genders), text=stems.map(texts))


def timit(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The text is the sentence's code. One popular copy has both X.WAV and X.WAV.wav."""
    for name in ("dialect", "speaker", "text"):
        rows[name] = rows[name].str.upper()
    return _first_copies(rows.assign(gender=rows["speaker"].str[0]))


def voxceleb(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The video is the session. The first corpus's table has tabs, the second's padded commas."""
    line = r"^(id\d{5})\s*[\t,][^\t,]*[\t,]\s*([fm])\b"
    genders = _side_table(folder, "vox1_meta.csv", line) | _side_table(
        folder, "vox2_meta.csv", line
    )
    return rows.assign(gender=rows["speaker"].map(genders))


def vctk(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Both microphones hold the same `recording`. The older table of speakers omits the p."""
    genders = _side_table(folder, "speaker-info.txt", r"^p?(s?\d+)\s+\d+\s+([FM])")
    texts = []
    for path, speaker, take in rows[["path", "speaker", "recording"]].to_numpy():
        file = (folder / path).parent.parent.parent / "txt" / speaker / f"{speaker}_{take}.txt"
        texts.append(read_text(file) if file.is_file() else "")
    return rows.assign(gender=rows["speaker"].str.removeprefix("p").map(genders), text=texts)


def ravdess(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Odd actors are men. One popular copy holds the whole tree twice."""
    for name, meanings in _RAVDESS_CODES.items():
        rows[name] = [meanings[int(code) - 1] for code in rows[name]]
    return _first_copies(rows.assign(gender=["fm"[int(actor) % 2] for actor in rows["speaker"]]))


def emodb(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The text is the sentence's code, and the emotion the initial of its German name."""
    emotions = rows["emotion"].str.upper().map(_EMODB_EMOTIONS)
    return rows.assign(emotion=emotions, gender=rows["speaker"].map(_EMODB_GENDERS))


def _first_copies(rows: pd.DataFrame) -> pd.DataFrame:
    """Of the files that have the same labels, the one with the shortest path."""
    rows = rows.loc[sorted(rows.index, key=lambda path: (len(PurePosixPath(path).parts), path))]
    return rows.drop_duplicates([name for name in rows if name != "path"])


def _side_table(folder: Path, name: str, line: str) -> dict[str, str]:
    """The pairs in a file that lies in the corpus's folder, or just above or below it."""
    places = [folder / name, *(up / name for up in folder.parents[:2]), *folder.glob(f"*/{name}")]
    return next((_pairs(path, line) for path in places if path.is_file()), {})


def _pairs(path: Path, line: str) -> dict[str, str]:
    return dict(re.findall(line, read_text(path), re.MULTILINE)) if path.is_file() else {}
