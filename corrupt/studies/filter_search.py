"""A search of an adaptive filter's parameters, as in the paper on rooms and adaptive filters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from corrupt.audio.clip import Clip, Samples
from corrupt.audio.filters import resample
from corrupt.core.errors import ClipError, CorruptError, error_context
from corrupt.core.notation import Spec
from corrupt.core.seeds import KeyedRng
from corrupt.corruptions.chain import Chain
from corrupt.corruptions.rendering import Renderer
from corrupt.engine.pool import Pool
from corrupt.enhancers.adaptive import AdaptiveFilter
from corrupt.enhancers.enhancer import ENHANCERS, Enhancer
from corrupt.evaluation.audio import reference_for
from corrupt.evaluation.quality import check_metrics, measure_quality, summarise
from corrupt.manifests.utterance import Utterance, utterances

# The paper's grids, from its section V.
_LINEAR_GRID = {"step": (0.1, 0.2, 0.3, 0.4), "order": (16, 32, 64, 128, 256, 512, 1024)}
_WIDTHS = (1e-4, 1e-3, 0.01, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.4, 1.6, 1.8, 2.2, 3, 5, 10, 20, 50, 100)
_KERNEL_GRID = {
    "step": (0.001, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6),
    "order": (16, 32, 64, 128),
    "width": _WIDTHS,
}

_FAILED = "the filter diverged"


def candidates(filter: str, axes: Mapping[str, Sequence[object]]) -> list[AdaptiveFilter]:
    """Every combination. What neither `filter` nor `axes` sets runs over the paper's grid."""
    base = ENHANCERS.build(filter)
    if not isinstance(base, AdaptiveFilter):
        raise CorruptError(f"{base} has no step or order; search lms, nlms, klms or nklms")
    spec = Spec.parse(filter)
    _, fixed = ENHANCERS.resolve(spec)
    if twice := sorted(fixed.keys() & axes.keys()):
        raise CorruptError(f"'{filter}' fixes {twice[0]}, so --{twice[0]} cannot vary it")
    paper = _KERNEL_GRID if "width" in type(base).model_fields else _LINEAR_GRID
    grid = {name: values for name, values in {**paper, **axes}.items() if name not in fixed}
    points = (dict(zip(grid, point, strict=True)) for point in product(*grid.values()))
    built = (ENHANCERS.build(replace(spec, options={**spec.options, **p})) for p in points)
    return list({e.settings: e for e in built if isinstance(e, AdaptiveFilter)}.values())


def tuning_clips(manifest: pd.DataFrame, n_clips: int, seed: int) -> list[Utterance]:
    """A seeded choice of background clips, topped up with enrolment clips, and never test clips."""
    rng = KeyedRng((seed, "search"))
    allowed = [clip for clip in utterances(manifest) if clip.split in ("background", "enrol")]
    if not allowed:
        raise CorruptError("the manifest has only test clips, and a search must not see those")
    return sorted(allowed, key=lambda one: (one.split == "enrol", rng.seed(one.id)))[:n_clips]


@dataclass(frozen=True)
class Search:
    filters: Sequence[AdaptiveFilter]
    chain: Chain
    metrics: Sequence[str]
    seed: int = 0

    def __post_init__(self) -> None:
        check_metrics(self.metrics)

    def run(self, clips: Sequence[Utterance], pool: Pool) -> pd.DataFrame:
        """One row for each filter, best first, and then the unranked row of no enhancer."""
        by_clip = pool.map(self._score_all, clips, "searching", "clips")
        baseline, *scores = zip(*by_clip, strict=True)
        rows = [
            {**self._row(one, own), **one.settings._asdict()}
            for one, own in zip(self.filters, scores, strict=True)
        ]
        rows = [*self._ranked(rows), self._row(ENHANCERS.build("none"), baseline)]
        table = pd.DataFrame(rows).astype({"rank": "Int64", "order": "Int64"})
        return table.astype(dict.fromkeys(self.metrics, float))

    def _score_all(self, utterance: Utterance) -> list[dict[str, float | str]]:
        with error_context(utterance.path):
            samples, rate = utterance.read()
            renderer = Renderer(samples, rate)
            clip = self.chain.render(renderer, utterance.id, self.seed, "train")
        dry = resample(samples, rate, clip.rate)
        needs = self.filters[0].needs
        reference = None if needs == "none" else reference_for(needs, clip, renderer.sound)
        enhancers = [ENHANCERS.build("none"), *self.filters]
        return [self._score(enhancer, clip, reference, dry) for enhancer in enhancers]

    def _score(
        self, enhancer: Enhancer, clip: Clip, reference: Samples | None, dry: Samples
    ) -> dict[str, float | str]:
        try:
            enhanced = enhancer.run(clip, reference)
        except ClipError:
            return dict.fromkeys(self.metrics, _FAILED)
        return measure_quality(enhanced, dry, clip.rate, self.metrics)

    def _row(
        self, enhancer: Enhancer, scores: Sequence[dict[str, float | str]]
    ) -> dict[str, object]:
        return {
            "enhancer": str(enhancer),
            "reference": enhancer.needs,
            "condition": str(self.chain),
            "n_clips": len(scores),
            "n_failed": sum(_FAILED in clip.values() for clip in scores),
            **summarise(scores),
        }

    def _ranked(self, rows: list[dict[str, object]]) -> list[dict[str, object]]:
        """By mean rank over the metrics, after the count of nulls: failing must not lift a mean."""
        table = pd.DataFrame(rows)
        means = table[list(self.metrics)].astype(float)
        mean_rank = means.rank(ascending=False, na_option="bottom").mean(axis=1)
        nulls = table[[f"{name}_null" for name in self.metrics]].sum(axis=1)
        order = np.lexsort((mean_rank, nulls))
        return [{"rank": place, **rows[row]} for place, row in enumerate(order, start=1)]
