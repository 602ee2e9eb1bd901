"""Finding the same recording on two sides of an evaluation, under any name and in any form."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corrupt.core.errors import CorruptError
from corrupt.engine.file_memo import FileMemo, remembering
from corrupt.engine.pool import Pool
from corrupt.manifests.copies import MIN_SECONDS, alike, hashes_of, lag_of
from corrupt.manifests.utterance import plain_rows

Apart: TypeAlias = Callable[[NDArray[np.intp], NDArray[np.intp]], NDArray[np.bool_]]
"""Which of these pairs of rows must not share any audio."""

_SAME_SAMPLES = ["checksum", "start", "duration", "channel"]
_TOUCHING_S, _TOUCHING_COPY_S = 1e-6, 0.01
_MOST_COMPARED = 3  # for each clip, as a jingle or a fixed noise makes all of them look alike
_SHOWN = 20


def refuse_leaks(rows: pd.DataFrame, memo: FileMemo | None) -> None:
    """Refuse audio that is in two splits. Without a memo nothing is decoded: `checksum` tells."""
    split = pd.factorize(rows["split"])[0]
    if split.any():
        pairs = _shared(rows, lambda first, second: split[first] != split[second], memo)
        _refuse(rows, pairs, "the same audio is in two splits; remove one of each pair")


def refuse_shared_audio(
    evaluated: pd.DataFrame,
    background: pd.DataFrame | None = None,
    trials: pd.DataFrame | None = None,
    clips: pd.DataFrame | None = None,
    *,
    memo: Path | None = None,
    pool: Pool = Pool(),  # noqa: B008
) -> None:
    """Refuse an evaluated recording that is also in the background, or on both sides of a trial.

    `evaluated` and `background` are the rows of manifests that are in use. `trials` and `clips`
    are what `read_trials` and `enrolment_of` gave. `memo` is a file that spares the next call from
    decoding unchanged audio.
    """
    if trials is not None and clips is None:
        clips = pd.DataFrame({"model": trials["enrol"].unique(), "id": trials["enrol"].unique()})
    sides = [evaluated.assign(split="evaluated")]
    sides += [] if background is None else [background.assign(split="background")]
    rows = pd.concat(sides, ignore_index=True).assign(**{".name": lambda rows: rows["path"]})
    ids = rows["id"].where(rows["split"] == "evaluated").to_numpy()

    def in_a_trial(enrolled: NDArray[np.intp], tested: NDArray[np.intp]) -> NDArray[np.bool_]:
        if trials is None or clips is None:
            return np.zeros(len(enrolled), bool)
        pairs = pd.DataFrame({"id": ids[enrolled], "test": ids[tested]}).dropna().reset_index()
        found = pairs.merge(clips, on="id").merge(trials.rename(columns={"enrol": "model"}))
        return np.isin(np.arange(len(enrolled)), found["index"])

    def apart(first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.bool_]:
        across = (first < len(evaluated)) != (second < len(evaluated))
        return across | in_a_trial(first, second) | in_a_trial(second, first)  # type: ignore[no-any-return]

    with remembering(memo, pool) as known:
        pairs = _shared(rows, apart, known)
    across = {pair for pair in pairs if max(pair) >= len(evaluated)}
    _refuse(rows, across, "the same audio is in the background; remove it from there")
    every = np.arange(len(evaluated))
    pairs |= {(row, row) for row in every[in_a_trial(every, every)].tolist()}
    _refuse(rows, pairs, "the same audio is on both sides of a trial; remove those trials")


def _refuse(rows: pd.DataFrame, pairs: set[tuple[int, int]], complaint: str) -> None:
    if pairs:
        lines = [
            " and ".join(_describe(rows.iloc[row]) for row in p) for p in sorted(pairs)[:_SHOWN]
        ]
        more = [f"and {len(pairs) - _SHOWN} more"] * (len(pairs) > _SHOWN)
        raise CorruptError(f"{complaint}: " + "\n  ".join(lines + more))


def _describe(row: pd.Series) -> str:
    stretch = "" if pd.isna(row["start"]) else f", {row['start']:g} to {row['end']:g} s"
    return f"{row['.name']} ({row['split']}{stretch})"


def _shared(rows: pd.DataFrame, apart: Apart, memo: FileMemo | None) -> set[tuple[int, int]]:
    """The positions of the rows that share audio and must not."""
    rows = rows[["path", *_SAME_SAMPLES]].reset_index(drop=True)
    pairs = _overlaps(rows.fillna({"start": 0.0}))
    pairs = pairs[apart(pairs[:, 0], pairs[:, 1])]
    if memo:
        pairs = np.concatenate([pairs, _copies(rows, apart, memo)])
    return {(min(pair), max(pair)) for pair in pairs.tolist()}


def _overlaps(rows: pd.DataFrame) -> NDArray[np.intp]:
    """Pairs of rows that share the bytes of a file, some time, and perhaps a channel."""
    rows = rows[rows["checksum"].duplicated(keep=False)].sort_values(["checksum", "start"])
    file, start = pd.factorize(rows["checksum"])[0], rows["start"].to_numpy()
    end = start + rows["duration"].to_numpy() - _TOUCHING_S
    channel = rows["channel"].fillna(-1).to_numpy(int)
    found, first = [np.empty((0, 2), np.intp)], np.arange(len(rows))
    for step in count(1):
        first = first[first + step < len(rows)]
        first = first[(file[first] == file[first + step]) & (start[first + step] < end[first])]
        if not len(first):
            break
        pairs = np.column_stack([first, first + step])
        heard = (channel[first] == channel[first + step]) | (channel[pairs] < 0).any(axis=1)
        found.append(rows.index.to_numpy()[pairs[heard]])
    return np.concatenate(found)


def _copies(rows: pd.DataFrame, apart: Apart, memo: FileMemo) -> NDArray[np.intp]:
    """Pairs of rows that are copies, or that overlap in files that are."""
    rows = rows.assign(row=rows.index, offset=0.0, length=rows["duration"])
    stretches = rows[rows["start"].notna()]
    ends = (stretches["start"] + stretches["duration"]).groupby(stretches["checksum"])
    files = stretches.assign(offset=stretches["start"], start=0.0, duration=ends.transform("max"))
    parts = pd.concat([rows.fillna({"start": 0.0}), files])
    parts = parts[parts["duration"] >= MIN_SECONDS]
    parts["source"], keys = pd.factorize(pd.Series(map(str, plain_rows(parts, *_SAME_SAMPLES))))
    sources = plain_rows(parts.drop_duplicates("source"), "path", *_SAME_SAMPLES[1:])
    hashes = memo.recall("hashes", hashes_of, dict(zip(keys, sources, strict=True)), threads=True)

    parts = parts[["source", "row", "checksum", "offset", "length"]]
    pairs = pd.DataFrame(alike(hashes), columns=["source_x", "source_y"]).reset_index(names="rank")
    for side in ("_x", "_y"):
        pairs = pairs.merge(parts.add_suffix(side))
    pairs = pairs[pairs["checksum_x"] != pairs["checksum_y"]]
    pairs = pairs[apart(pairs["row_x"].to_numpy(), pairs["row_y"].to_numpy())]
    suspects = pairs.drop_duplicates("rank").sort_values("rank")[["source_x", "source_y"]]
    seen = pd.Series(suspects.to_numpy().ravel())
    places = seen.groupby(seen).cumcount().to_numpy().reshape(-1, 2)
    suspects = suspects[places.min(axis=1) < _MOST_COMPARED]
    tasks = {keys[x] + keys[y]: (sources[x], sources[y]) for x, y in suspects.to_numpy().tolist()}
    lags = np.array(memo.recall("lags", lag_of, tasks, threads=True, unit="pairs"), float)

    pairs = pairs.merge(suspects.assign(lag=lags).dropna())
    later = pairs["offset_y"] - pairs["offset_x"] - pairs["lag"]
    shared = np.minimum(pairs["length_x"] - later, pairs["length_y"] + later)
    return pairs.loc[shared > _TOUCHING_COPY_S, ["row_x", "row_y"]].to_numpy(np.intp)
