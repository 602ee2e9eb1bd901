"""Lists of verification trials, and the clips that their models are enrolled on."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrupt.core.errors import CorruptError, error_context
from corrupt.core.text_columns import TEXT
from corrupt.manifests.enrolment import Enrolment, mapped_clips
from corrupt.manifests.lookup import candidates, positions_of
from corrupt.manifests.names import without_audio_suffix
from corrupt.manifests.splits import plain_texts
from corrupt.manifests.tables import place_of, refuse_cells
from corrupt.manifests.trial_columns import Columns
from corrupt.manifests.trial_files import read_trial_file


def read_trials(
    path: Path | pd.DataFrame,
    manifest: pd.DataFrame,
    columns: Columns | None = None,
    enrolment: Enrolment | None = None,
) -> pd.DataFrame:
    """The trials in their order: `enrol` is a model, `test` an id of the manifest, and `target`.

    A model is one that the map `enrolment` lists, a speaker, or the id of one clip. `columns`
    says which column is which, where the content does not. Labels must agree with the manifest's
    speakers, which decide where there are no labels. Spoofed trials are left out.

    >>> clips = pd.DataFrame({"id": ["a1", "a2", "b1"], "path": "", "speaker": ["a", "a", "b"]})
    >>> trials = read_trials(pd.DataFrame({"enrol": "a", "test": ["a2.wav", "b1.wav"]}), clips)
    >>> trials.to_dict("list")
    {'enrol': ['a', 'a'], 'test': ['a2', 'b1'], 'target': [True, False]}
    >>> enrolment_of(trials, clips).to_dict("list")
    {'model': ['a'], 'id': ['a1']}
    """
    listed = read_trial_file(path, columns).trials
    models = listed["enrol"].unique().tolist()
    mapped = set() if enrolment is None else {*mapped_clips(enrolment, models, manifest)["model"]}
    with error_context(place_of(path)):
        kept = mapped | _speaker_models([m for m in models if m not in mapped], manifest)
        clips = list(
            dict.fromkeys([*(m for m in models if m not in kept), *listed["test"].unique()])
        )
        ids = dict(
            zip(clips, manifest["id"].array.take(positions_of(clips, manifest)), strict=True)
        )
        trials = listed.assign(
            enrol=listed["enrol"].map(ids | {model: model for model in kept}),
            test=listed["test"].map(ids),
        )
        trials["target"] = _targets(trials, enrolment_of(trials, manifest, enrolment), manifest)
    return trials.reset_index(drop=True)


def enrolment_of(
    trials: pd.DataFrame, manifest: pd.DataFrame, enrolment: Enrolment | None = None
) -> pd.DataFrame:
    """`model` and `id`: a row for each clip of each model of what `read_trials` gave, sorted.

    The map `enrolment` comes first. A speaker is enrolled on their clips of the split `enrol` or,
    if they have none, on those that are not tested.
    """
    models = {*trials["enrol"].unique()}
    parts = [] if enrolment is None else [mapped_clips(enrolment, models, manifest)]
    models -= {model for part in parts for model in part["model"]}
    rows = manifest.reindex(columns=["id", "speaker", "split"])
    single = rows.loc[rows["id"].isin(models), "id"]
    models -= {*single}
    rows = rows[rows["speaker"].isin(models)]
    enrolled = rows["split"] == "enrol"
    spare = ~rows["id"].isin(trials["test"].unique()) & (rows["split"] != "test")
    rows = rows[enrolled | (spare & ~rows["speaker"].isin(rows["speaker"][enrolled]))]
    if lacking := models - {*rows["speaker"]}:
        raise CorruptError(
            f"the model {min(lacking)} has no clip that is not tested; list its clips in an "
            "enrolment map"
        )
    parts.append(pd.DataFrame({"model": single, "id": single}))
    parts.append(pd.DataFrame({"model": rows["speaker"], "id": rows["id"]}))
    return pd.concat(part.astype(TEXT) for part in parts).sort_values(
        ["model", "id"], ignore_index=True
    )


def trials_digest(
    enrol: "pd.Categorical[str]", test: "pd.Categorical[str]", target: ArrayLike
) -> str:
    """A short name for a list of trials, whatever their order and the suffixes of their files.

    >>> ab, ba, xy, yx = map(pd.Categorical, (["a", "b"], ["b", "a"], ["x", "y"], ["y.wav", "x"]))
    >>> trials_digest(ab, xy, [1, 0]) == trials_digest(ba, yx, [False, True])
    True
    """
    checksum = hashlib.sha256()
    numbers = np.zeros(1, np.int64)
    for names in (enrol, test):
        codes, distinct = pd.factorize(names)
        stems = np.array([without_audio_suffix(str(name)) for name in distinct], object)
        ranks, ordered = pd.factorize(stems, sort=True)
        checksum.update("\n".join(ordered).encode() + b"\0")
        numbers = numbers * len(ordered) + ranks[codes]
    checksum.update(np.sort(2 * numbers + np.asarray(target, bool)).astype("<i8").tobytes())
    return checksum.hexdigest()[:16]


def same_text_trials(manifest: pd.DataFrame) -> pd.DataFrame:
    """Text-dependent trials: each test clip against every enrolment clip of the same text."""
    rows = manifest.reindex(columns=["id", "speaker", "split", "text"]).dropna()
    rows["text"] = plain_texts(rows["text"].astype(TEXT))
    enrol, test = (rows[rows["split"] == split] for split in ("enrol", "test"))
    pairs = enrol.merge(test, on="text")
    target = pairs["speaker_x"] == pairs["speaker_y"]
    if not target.any():
        raise CorruptError(
            "same_text trials need speakers who repeat a text in enrolment and test, and the "
            "corpus has none; give it a text column, or set `trials: all` under evaluation"
        )
    return pd.DataFrame({"enrol": pairs["id_x"], "test": pairs["id_y"], "target": target})


def _speaker_models(names: list[str], manifest: pd.DataFrame) -> set[str]:
    """The names that are speakers, unless one names a clip of that speaker, as `ann.wav` does."""
    speakers = manifest["speaker"].tolist()
    named = sorted({*names} & {*speakers} - {*manifest["id"].tolist()})
    return {
        name
        for name, fitting in zip(named, candidates(named, manifest), strict=True)
        if [speakers[position] for position in fitting] != [name]
    }


def _targets(trials: pd.DataFrame, clips: pd.DataFrame, manifest: pd.DataFrame) -> pd.Series:
    """The labels, checked against the speakers. Kaldi gives an unknown one the utterance's id."""
    speakers = manifest.set_index("id")["speaker"]
    if "target" in trials:
        speakers = speakers.mask(speakers == speakers.index)
    by_model = clips["id"].map(speakers).groupby(clips["model"])
    if (mixed := by_model.nunique() > 1).any():
        raise CorruptError(f"the model {mixed.idxmax()} is enrolled on clips of several speakers")
    enrolled, tested = trials["enrol"].map(by_model.first()), trials["test"].map(speakers)
    known = enrolled.notna() & tested.notna()
    if "target" not in trials:
        if not known.all():
            raise CorruptError("has no labels, and the manifest no speakers; add a label column")
        return enrolled == tested
    wrong = known & (trials["target"] != (enrolled == tested))
    if wrong.any():
        row = int(wrong.argmax())
        label = "target" if trials["target"].iloc[row] else "non-target"
        refuse_cells(
            (trials["enrol"] + " " + trials["test"]).rename("the trial"),
            wrong,
            f"is labelled {label}, but its speakers are {enrolled.iloc[row]} and "
            f"{tested.iloc[row]}; mend the label, or the corpus's layout",
        )
    return trials["target"]
