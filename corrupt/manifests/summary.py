"""A manifest in a few lines of text."""

import pandas as pd

from corrupt.core.errors import first_few
from corrupt.manifests.columns import SPLITS

_FILES_NAMED = 5


def describe(frame: pd.DataFrame) -> str:
    """Speakers, hours, rates, the split, and whatever weakens it or was left out."""
    facts = frame.attrs
    rates = ", ".join(f"{rate} Hz" for rate in sorted(frame["sample_rate"].unique()))
    layout = f" (layout: {facts['layout']})" if "layout" in facts else ""
    lines = [f"{_size(frame)}, at {rates}{layout}"]
    if basis := facts.get("split_by"):
        lines.append("Split as given:" if basis == "given" else f"Split by {_basis(frame, basis)}:")
    present = [split for split in SPLITS if (frame["split"] == split).any()]
    lines += [f"  {split:<10}  {_size(frame[frame['split'] == split])}" for split in present]
    lines += caveats(frame) + _odd_rates(frame)
    if left_out := facts.get("left_out"):
        lines.append(f"Left out, as they fit neither side of the split: {left_out} utterances.")
    if n_seconds := facts.get("second_formats"):
        lines.append(f"Left out, as they are also there in another format: {n_seconds:,} files.")
    if skipped := facts.get("skipped"):
        lines += [f"Skipped {len(skipped)}:", *(f"  {line}" for line in skipped)]
    return "\n".join(lines)


def caveats(frame: pd.DataFrame) -> list[str]:
    """A sentence for each way in which the split may make recognition look better than it is."""
    background, enrol, test = (frame[frame["split"] == split] for split in SPLITS)
    n_tested = test["speaker"].nunique()
    evaluated = pd.concat([enrol, test])
    unknown = evaluated.loc[evaluated["session"].isna(), "speaker"].nunique()
    sessions = [side[["speaker", "session"]].dropna().drop_duplicates() for side in (enrol, test)]
    shared = sessions[0].merge(sessions[1])["speaker"].nunique()
    seen = len({*background["speaker"].unique()} & {*test["speaker"].unique()})
    sentences = {
        f"Sessions are unknown for {unknown} of {evaluated['speaker'].nunique()} evaluated "
        "speakers, so enrolment and test may share one.": unknown,
        f"{shared} of {n_tested} speakers are enrolled and tested in the same session.": shared,
        f"{seen} of {n_tested} test speakers are also in the background.": seen,
    }
    if evaluated.empty and frame["session"].isna().all():
        return ["Sessions are unknown."]
    return [sentence for sentence, count in sentences.items() if count]


def _odd_rates(frame: pd.DataFrame) -> list[str]:
    """A sentence for each rate but that of most files."""
    files = frame.drop_duplicates("path")
    rates = sorted(map(int, files["sample_rate"].unique()))
    by_rate = {rate: files["path"][files["sample_rate"] == rate].tolist() for rate in rates}
    prevailing = max(reversed(by_rate), key=lambda rate: len(by_rate[rate]))
    lines = []
    for rate, paths in by_rate.items():
        if rate != prevailing:
            named = first_few(paths, _FILES_NAMED)
            lines.append(f"At {rate} Hz, where most files are at {prevailing} Hz: {named}")
    return lines


def _basis(frame: pd.DataFrame, basis: str) -> str:
    if basis == "session" and frame["session"].isna().all():
        return "recording"
    return basis.replace("_", " ")


def _size(rows: pd.DataFrame) -> str:
    counts = {"speaker": rows["speaker"].nunique(), "utterance": len(rows)}
    sizes = [f"{n:,} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n]
    return ", ".join([*sizes, f"{rows['duration'].sum() / 3600:.2f} hours"])
