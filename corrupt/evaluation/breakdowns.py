"""Groups of test clips, by the columns of the manifest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corrupt.core.checksums import digest
from corrupt.core.errors import unknown
from corrupt.evaluation.audio_plan import AudioPlan


@dataclass(frozen=True)
class Group:
    """The test clips that share a value in a column of the manifest."""

    column: str
    value: str
    members: NDArray[np.bool_]

    @cached_property
    def key(self) -> str:
        return digest(np.flatnonzero(self.members).tolist())


def breakdown_groups(plan: AudioPlan, manifest: pd.DataFrame) -> list[Group]:
    tests = manifest.set_index("id").loc[plan.protocol.trials.tests.tolist()]
    groups = []
    for breakdown in plan.grid.settings.breakdowns:
        columns = breakdown.lower().split("+")
        for column in columns:
            if column not in tests:
                raise unknown("manifest column", column, tests.columns)
        values = tests[columns].astype("str").fillna("").agg("+".join, axis=1).to_numpy()
        groups += [Group(breakdown, value, values == value) for value in np.unique(values)]
    return groups
