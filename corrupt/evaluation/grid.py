"""What an evaluation crosses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import Literal

from pydantic import Field

from corrupt.classifiers.classifier import Classifier
from corrupt.core.errors import CorruptError
from corrupt.core.validation import Parameters
from corrupt.corruptions.chain import Chain
from corrupt.enhancers.enhancer import Enhancer
from corrupt.evaluation.costs import Costs
from corrupt.evaluation.quality import DEFAULT_METRICS, check_metrics
from corrupt.evaluation.score_fusion import ScoreFusion
from corrupt.evaluation.training import Training
from corrupt.features.feature import Feature

MAX_ROWS = 200_000


class Settings(Parameters):
    """How systems are trained and measured: the `evaluation` section of params.yaml."""

    enrol_enhanced: bool = Field(True, description="Whether training audio is enhanced too.")
    sides: Literal["test", "both"] = Field(
        "test", description="Whether enrolment audio is under the tested condition too."
    )
    background_hours: float = Field(
        5, gt=0, description="At most this much background speech is drawn for training."
    )
    costs: Costs = Field(Costs(), description="The prior and costs of minDCF.")
    breakdowns: tuple[str, ...] = Field(
        (), description="Manifest columns to break results down by."
    )
    quality: tuple[str, ...] = Field(DEFAULT_METRICS, description="Quality metrics.")
    quality_clips: int = Field(8, ge=0, description="How many test clips they are measured on.")


@dataclass(frozen=True)
class Grid:
    suites: Mapping[str, Sequence[Chain]]
    enhancers: Sequence[Enhancer]
    features: Sequence[Feature]
    classifiers: Sequence[Classifier]
    trainings: Sequence[Training]
    fusions: Sequence[ScoreFusion]
    settings: Settings
    seed: int
    environments: Mapping[str, str] = field(default_factory=dict)
    """The name of the scene that a condition belongs to, by the condition's label."""

    def __post_init__(self) -> None:
        axes = [self.enhancers, self.features, self.classifiers, self.trainings, self.fusions]
        for axis in (*axes, *self.suites.values()):
            for label, following in pairwise(sorted(map(str, axis))):
                if label == following:
                    raise CorruptError(f"{label} is listed twice")
        check_metrics(self.settings.quality)
        if self.fusions and not self.feature_pairs:
            raise CorruptError("fusing scores needs two features of different kinds")
        if self.n_rows > MAX_ROWS:
            raise CorruptError(f"the grid has {self.n_rows:,} rows; the limit is {MAX_ROWS:,}")

    @property
    def conditions(self) -> list[tuple[str, Chain]]:
        return [(suite, chain) for suite, chains in self.suites.items() for chain in chains]

    @property
    def feature_pairs(self) -> list[tuple[Feature, Feature]]:
        """The pairs whose scores are fused: any two features of different kinds."""
        return [(a, b) for a, b in combinations(self.features, 2) if _kind(a) != _kind(b)]

    @property
    def n_rows(self) -> int:
        n_scored = len(self.features) + len(self.fusions) * len(self.feature_pairs)
        n_systems = len(self.enhancers) * n_scored * len(self.classifiers) * len(self.trainings)
        return len(self.conditions) * n_systems


def _kind(feature: Feature) -> object:
    """Variants of one frame feature are of one kind. Each embedding is a kind of its own."""
    return str(feature).partition(":")[0] if feature.framewise else str(feature)
