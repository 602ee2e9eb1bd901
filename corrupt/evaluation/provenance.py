"""run.json: what an evaluation was run on, and with what."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from corrupt import __version__
from corrupt.core.checksums import digest
from corrupt.core.component import Component
from corrupt.core.formats import RESULTS
from corrupt.datasets.blocks import in_blocks
from corrupt.datasets.stand_ins import stand_in_names
from corrupt.engine.code import all_library_versions
from corrupt.evaluation.corpus import Corpus
from corrupt.evaluation.identities import condition_identities, protocol_digest, protocol_table
from corrupt.evaluation.plan import Plan
from corrupt.manifests.trials import trials_digest
from corrupt.manifests.utterance import Utterance

_MOST_NAMED = 5


def provenance(plan: Plan, corpus: Corpus) -> dict[str, Any]:
    protocol, grid, facts, used = (
        plan.protocol,
        plan.grid,
        corpus.manifest.attrs,
        plan.protocol.splits,
    )
    trials = protocol.trials
    bare = [[replace(row, session=None) for row in rows] for rows in used.values()]
    sessions = [{(row.speaker, row.session) for row in used[side]} for side in ("enrol", "test")]
    components = [*grid.enhancers, *grid.features, *grid.classifiers]
    narrow = {
        row.id: row for rows in used.values() for row in rows if row.sample_rate < protocol.rate
    }
    chains = [*(chain for _, chain in grid.conditions), *grid.training_chains]
    return {
        "format": RESULTS.version,
        "versions": {"corrupt": __version__, **all_library_versions()},
        "seed": grid.seed,
        "rate": protocol.rate,
        "corpus": {
            "layout": facts.get("layout"),
            "checksum": _checksum(used.values()),
            "checksum_without_sessions": _checksum(bare),
        },
        "trials": {
            "digest": trials_digest(
                pd.Categorical(trials.models)[trials.model],
                pd.Categorical(trials.tests)[trials.test],
                trials.target,
            ),
            "count": len(trials.target),
            "targets": int(trials.target.sum()),
        },
        "resampled": any(row.sample_rate != protocol.rate for row in used["test"]),
        "protocol": protocol_digest(protocol_table(protocol)),
        "conditions": condition_identities(plan),
        "names": {
            str(named): named.notation for named in components if str(named) != named.notation
        },
        "own_quality": {str(metric): metric.notation for metric in grid.own_metrics},
        "revisions": dict(item for component in components for item in _revisions(component)),
        "settings": grid.settings.model_dump(mode="json"),
        "splits": {
            name: {
                "speakers": len({row.speaker for row in rows}),
                "clips": len(rows),
                "hours": round(sum(row.duration for row in rows) / 3600, 3),
            }
            for name, rows in used.items()
        },
        "split_by": "trial list" if trials.listed else facts.get("split_by"),
        "sessions_unknown": any(session is None for _, session in sessions[1]),
        "speakers_sharing_a_session": len({speaker for speaker, _ in sessions[0] & sessions[1]}),
        "files_skipped": len(facts.get("skipped", [])),
        "clips_below_rate": {
            "count": len(narrow),
            "first": {id: narrow[id].sample_rate for id in sorted(narrow)[:_MOST_NAMED]},
        },
        "synthetic_voices": corpus.synthetic,
        "synthetic_noises": sorted({name for chain in chains for name in stand_in_names(chain)}),
    }


def _checksum(splits: Iterable[list[Utterance]]) -> str:
    """The same however the work is divided into blocks."""
    return digest([block.key for rows in splits for block in in_blocks(rows)])


def _revisions(component: Component) -> Iterator[tuple[str, str]]:
    """Of the models that came from a hub."""
    if component.built_in and (revision := getattr(component, "revision", None)):
        yield component.notation, revision
    for part in component.parts():
        yield from _revisions(part)
