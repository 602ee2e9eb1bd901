"""Measuring the scores of other systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corrupt.core.errors import CorruptError, error_context
from corrupt.evaluation.metrics import Trials, cost_columns, measure
from corrupt.manifests.enrolment import Enrolment, mapped_clips
from corrupt.manifests.lookup import positions_of, split_side
from corrupt.manifests.names import stretch_names
from corrupt.manifests.sources import read_source
from corrupt.manifests.tables import refuse_cells
from corrupt.manifests.trial_columns import Columns
from corrupt.manifests.trial_files import read_trial_file
from corrupt.manifests.trials import trials_digest
from corrupt.manifests.utterance import plain_rows
from corrupt.metrics.calibration import Calibration
from corrupt.metrics.costs import Costs
from corrupt.metrics.thresholds import DEFAULT_FALSE_ALARM, Decisions

_PAIR = ["enrol", "test"]
_OF_EACH_COST = ("p_target", *cost_columns())


@dataclass(frozen=True)
class ScoreFile:
    """A file of scores, and what labels them.

    Labels come from `trials`, or else from the file, or else from the speakers of `manifest`. A
    trial list also selects, and all of its trials must have a score. `enrolment` gives the clips,
    and so the speakers, of models. `columns` and `trial_columns` say which column is which.
    """

    path: Path
    trials: Path | None = None
    manifest: Path | None = None
    enrolment: Enrolment | None = None
    columns: Columns | None = None
    trial_columns: Columns | None = None

    def measure(
        self,
        costs: Sequence[Costs],
        threshold: float | None = None,
        seed: int = 0,
        false_alarm: float = DEFAULT_FALSE_ALARM,
        calibration: "ScoreFile | Calibration | None" = None,
    ) -> dict[str, Any]:
        """The figures at the first of the costs, with the DCF at each in `operating_points`.

        `calibration` is the system's scores of other speakers, on which it is fitted and the
        threshold for `false_alarm` is set, or one that is known.
        """
        if not 0 < false_alarm < 1:
            raise CorruptError(
                f"the false-alarm rate is a fraction, such as 0.01, not {false_alarm:g}"
            )
        trials, facts = self.read()
        if isinstance(calibration, ScoreFile):
            decisions = calibration._decisions_for(self, false_alarm)
        else:
            decisions = Decisions(calibration)
        given = partial(measure, trials, false_alarm=false_alarm, decisions=decisions)
        measured = [given(cost, threshold, seed).values for cost in costs]
        values: dict[str, Any] = measured[0] | facts
        if self.manifest is None:
            values["n_speakers"] = None
            if values["eer"] is not None:
                values["reason"] = "accuracy and intervals need the speakers; give --manifest"
        points = [{name: figures[name] for name in _OF_EACH_COST} for figures in measured]
        return values | {"operating_points": points}

    def read(self) -> tuple[Trials, dict[str, Any]]:
        """The scored trials, and `n_failed`, `n_spoof` and `trials_digest`."""
        table, n_spoof, _ = self._table
        trials = self._labelled(table)
        enrol, test = map(pd.Categorical, (table["enrol"], table["test"].str.removesuffix(":a")))
        return trials, {
            "n_failed": int(np.isnan(trials.scores).sum()),
            "n_spoof": n_spoof,
            "trials_digest": trials_digest(enrol, test, trials.target),
        }

    def _decisions_for(self, tested: "ScoreFile", false_alarm: float) -> Decisions:
        (ours, _, is_named), (theirs, _, are_named) = self._table, tested._table
        shared = {*ours["enrol"], *ours["test"]} & {*theirs["enrol"], *theirs["test"]}
        if (is_named and are_named and shared) or (
            self.path.samefile(tested.path) and not self.trials
        ):
            what = min(shared) if is_named else "every trial"
            raise CorruptError(
                f"{self.path}: {what} is tested too; calibrate on other speakers' trials"
            )
        if "target" not in ours:
            raise CorruptError(f"{self.path}: has no labels; give --calibration-trials")
        decisions = Decisions.fit(ours["score"].to_numpy(), ours["target"].to_numpy(), false_alarm)
        if decisions.calibration is None:
            raise CorruptError(
                f"{self.path}: a calibration needs target trials that score above non-target ones"
            )
        return decisions

    @cached_property
    def _table(self) -> tuple[pd.DataFrame, int, bool]:
        """The trials with their scores, how many were spoofs, and whether they have names."""
        table, n_spoof = read_trial_file(self.path, self.columns, scored=True)
        if not (is_named := "test" in table):
            if self.trials or self.manifest:
                raise CorruptError(f"{self.path}: names no utterances, so it is scored on its own")
            table["enrol"] = table["test"] = np.arange(len(table)).astype(str)
        with error_context(self.path):
            _refuse_two_scores(table)
        if self.trials is not None:
            listed, n_spoof = read_trial_file(
                self.trials, self.trial_columns, option="--trial-columns"
            )
            with error_context(self.trials):
                table = _with_scores(listed, table, self.path)
        return table, n_spoof, is_named

    def _labelled(self, table: pd.DataFrame) -> Trials:
        (enrol, models), (test, tests) = (pd.factorize(table[side]) for side in _PAIR)
        scores = table["score"].to_numpy()
        if self.manifest is None:
            if "target" not in table:
                raise CorruptError(f"{self.path}: has no labels; give --trials or --manifest")
            nobody = np.zeros(len(table), np.intp)
            return Trials(scores, table["target"].to_numpy(), test, nobody, nobody, 1, False)
        speakers = _speakers(models.tolist(), tests.tolist(), self.manifest, self.enrolment)
        enrolled, tested = speakers[enrol], speakers[len(models) + test]
        if "target" in table:
            with error_context(self.trials or self.path):
                wrong = table["target"] != (enrolled == tested)
                _refuse(table, wrong, f"has a label that the speakers of {self.manifest} deny")
        crossed = (
            len(models) == len(np.unique(enrolled))
            and len(table) == len(models) * len(tests)
            and not table.duplicated(_PAIR).any()
        )
        n_speakers = int(speakers.max()) + 1
        return Trials(scores, enrolled == tested, test, tested, enrolled, n_speakers, crossed)


def _refuse_two_scores(table: pd.DataFrame) -> None:
    """A list may repeat a trial, whose scores then differ at most by rounding."""
    repeated = table[table.duplicated(_PAIR, keep=False)]
    first = repeated.groupby(_PAIR)["score"].transform("first")
    same = np.isclose(repeated["score"], first, rtol=1e-4, atol=1e-5, equal_nan=True)
    _refuse(repeated, ~same, "is scored twice, with different scores; keep one system's")
    _refuse_two_labels(repeated, repeated)


def _refuse_two_labels(table: pd.DataFrame, keys: pd.DataFrame) -> None:
    if "target" in keys:
        other = keys.duplicated(_PAIR) & ~keys.duplicated([*_PAIR, "target"])
        _refuse(table, other, "is both a target and a non-target")


def _with_scores(listed: pd.DataFrame, scored: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The listed trials under their own names, with the scores, whose names may differ."""
    keys, own = listed.filter([*_PAIR, "target"]), scored.drop(columns=_PAIR)
    for side in _PAIR:
        own[side], names = pd.factorize(scored[side])
        files = pd.DataFrame(map(split_side, names), columns=["path", "channel"])
        codes, wanted = pd.factorize(listed[side])
        keys[side] = positions_of(wanted.tolist(), files.assign(id=names), path)[codes]
    joined = keys[_PAIR].merge(own.drop_duplicates(_PAIR), "left", _PAIR, indicator=True)
    joined.index = listed.index
    _refuse(listed, joined["_merge"] != "both", f"has no score in {path}; write nan for a failure")
    _refuse_two_labels(listed, keys)
    return listed.join(joined.filter(["score"] if "target" in listed else ["score", "target"]))


def _speakers(
    models: list[str], tests: list[str], manifest: Path, enrolment: Enrolment | None
) -> NDArray[np.intp]:
    """A number for the speaker of each model and then of each test."""
    with error_context(manifest):
        rows = read_source(manifest, "auto", None, labelled=True)[0].dropna(subset="speaker")
        if rows.empty:
            raise CorruptError("names no speakers")
        channels = rows.assign(channel=rows["channel"].astype("Int64"))
        made = stretch_names(
            rows[".name"].tolist(), plain_rows(channels, "start", "end", "channel")
        )
        rows["id"] = rows["id"].fillna(pd.Series(made, rows.index))
    known: dict[str, str] = {}
    for column in rows.filter(["speaker", "toolkit_id", ".name", "id"]):
        named = rows.drop_duplicates([column, "speaker"]).drop_duplicates(column, keep=False)
        known.update(zip(named[column].tolist(), named["speaker"].tolist(), strict=True))
    rows = rows.drop_duplicates("id")
    mapped: dict[str, str] = {}
    if enrolment is not None:
        for model, clip in plain_rows(mapped_clips(enrolment, models, rows), "model", "id"):
            if mapped.setdefault(model, known[clip]) != known[clip]:
                raise CorruptError(f"the model {model} is enrolled on clips of several speakers")
    rest = [name for name in [m for m in models if m not in mapped] + tests if name not in known]
    with error_context(manifest):
        known.update(zip(rest, rows["speaker"].to_numpy()[positions_of(rest, rows)], strict=True))
    speakers = [mapped.get(name) or known[name] for name in models] + [known[t] for t in tests]
    return pd.factorize(pd.Series(speakers), sort=True)[0]


def _refuse(table: pd.DataFrame, wrong: "pd.Series[bool] | NDArray[np.bool_]", why: str) -> None:
    pairs = (table["enrol"][wrong] + " " + table["test"][wrong]).rename("the trial")
    refuse_cells(pairs, pairs.notna(), why)
