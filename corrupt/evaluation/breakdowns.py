"""Groups of test clips, by the columns of the manifest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corrupt.core.checksums import digest
from corrupt.core.errors import CorruptError, unknown
from corrupt.datasets.condition import refuse_second_mask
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


def checked_groups(plan: AudioPlan, manifest: pd.DataFrame) -> list[Group]:
    """The groups of the breakdowns, once the grid is known to suit the manifest."""
    tests = manifest.set_index("id").loc[plan.protocol.trials.tests.tolist()]
    refuse_second_mask((chain for _, chain in plan.grid.conditions), tests.reset_index())
    _refuse_unfit_training(plan, manifest)
    groups = []
    for breakdown in plan.grid.settings.breakdowns:
        columns = breakdown.lower().split("+")
        for column in columns:
            if column not in tests:
                raise unknown("manifest column", column, tests.columns)
        values = tests[columns].astype("str").fillna("").agg("+".join, axis=1).to_numpy()
        groups += [Group(breakdown, value, values == value) for value in np.unique(values)]
    return groups


def _refuse_unfit_training(plan: AudioPlan, manifest: pd.DataFrame) -> None:
    protocol, chains = plan.protocol, plan.grid.training_chains
    trained = [row.id for block in protocol.background + protocol.enrol for row in block.utterances]
    refuse_second_mask(chains, manifest[manifest["id"].isin(trained)])
    mixed_in = {file: chain for chain in chains for file in chain.files()}
    tested = {row.path.resolve() for block in protocol.test if mixed_in for row in block.utterances}
    for file, chain in mixed_in.items():
        if file.resolve() in tested:
            raise CorruptError(
                f"{file} is a test recording, and training under '{chain}' would hear it; "
                "use a folder without test audio, or a manifest with a background split"
            )
