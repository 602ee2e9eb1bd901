"""Enhancers by name, alone or one after another."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import PrivateAttr, model_validator

from corrupt.audio.clip import Clip, Samples, waiting
from corrupt.core.component import Component, Sources
from corrupt.core.errors import CorruptError
from corrupt.core.notation import split_chain, split_joined
from corrupt.enhancers.enhancer import ENHANCERS, Enhancer, Reference
from corrupt.enhancers.folder import Folder


def enhancer(spec: object, sources: Sources | None = None) -> Enhancer:
    """The enhancer that `spec` stands for. Call it with samples and their rate.

    Args:
        spec: Notation, in which `+` or a space joins enhancers in series; an `Enhancer`; a
            function of `(samples, rate)`; or a `torch.nn.Module`.
        sources: Names for files and folders, which the notation can use in place of paths.

    >>> enhancer(lambda samples, rate: samples / 2)([1.0, -0.5], 16000).tolist()
    [0.5, -0.25]
    """
    if not isinstance(spec, str):
        return ENHANCERS.build(spec, sources)
    steps = [s for word in split_chain(spec) for s in split_joined(word, ENHANCERS.knows) if s]
    if not steps:
        raise CorruptError("no enhancer is named; write 'none' for none")
    if steps == [spec.strip()]:
        return ENHANCERS.build(spec, sources)
    return InSeries.checked({"steps": steps}, {"label": spec.strip(), "sources": sources})


class InSeries(Enhancer):
    """Enhancers applied in the order written. One oracle among them makes the whole an oracle."""

    steps: tuple[str, ...]
    _members: list[Enhancer] = PrivateAttr()

    @model_validator(mode="after")
    def _build(self) -> Self:
        self._members = [ENHANCERS.build(step, self.sources) for step in self.steps]
        if {"clean", "noise"} <= {member.needs for member in self._members}:
            raise CorruptError(f"'{self}' needs both the clean speech and the noise; choose one")
        if any(isinstance(member, Folder) for member in self._members[1:]):
            raise CorruptError(f"in '{self}', the folder would undo what comes before it")
        return self

    @property
    def needs(self) -> Reference:
        return next((member.needs for member in self._members if member.needs != "none"), "none")

    @property
    def learns(self) -> bool:
        return any(member.learns for member in self._members)

    @property
    def single_worker(self) -> bool:
        return any(member.single_worker for member in self._members)

    def parts(self) -> list[Component]:
        return [*self._members]

    def fit(self, clean: Iterable[Clip]) -> Self:
        """Each member learns from the audio as the members before it leave it."""
        clips = list(clean)
        members: list[Enhancer] = []
        for member in self._members:
            heard = (_through(members, deepcopy(clip), self._own_reference(clip)) for clip in clips)
            members.append((member.fit(heard) or member) if member.learns else member)
        fitted = self.model_copy()
        fitted._members = members
        return fitted

    def _own_reference(self, clean: Clip) -> Samples:
        return clean.samples if self.needs == "clean" else np.zeros_like(clean.samples)

    def detect(self, clip: Clip) -> tuple[float, bool] | None:
        """The verdict of the first detector, unless an oracle comes before it."""
        for place, member in enumerate(self._members):
            if type(member).detect is not Enhancer.detect:
                return member.detect(_through(self._members[:place], clip, None))
            if member.needs != "none":
                break
        return None

    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        return _through(self._members, clip, reference).samples


def _through(members: Sequence[Enhancer], clip: Clip, reference: Samples | None) -> Clip:
    for place, member in enumerate(members):
        # The input is the caller's, and a long clip has no room for two more versions.
        if place and (member.in_stretches or (member.only_slices and not member.is_users_class)):
            clip = waiting(clip)
        clip = replace(clip, samples=member.run(clip, reference))
    return clip
