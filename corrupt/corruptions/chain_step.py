"""A step as it stands in a chain: with ranges, a probability, or as one of several."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Self, TypeAlias, get_args

from pydantic import PrivateAttr

from corrupt.core.component import Component, Sources
from corrupt.core.errors import CorruptError, error_context
from corrupt.core.notation import ONE_OF, Spec, parse_range, parse_set, several, split_joined
from corrupt.core.seeds import KeyedRng
from corrupt.corruptions.sound import Sound
from corrupt.corruptions.step import STEPS, Drawn, Step
from corrupt.corruptions.users_steps import (
    FunctionStep,
    names_of,
    plain_parameters,
    resolve_step,
    state_digest,
)

CLEAN = "clean"

DrawnStep: TypeAlias = tuple[Step, dict[str, Any]]
"""A step with no ranges left, and its entry in the record."""


def parse_step(text: str) -> Spec:
    """One step's text, which may offer several steps with `|`.

    >>> [option.name for option in parse_step("room:random|codec:gsm|clean").value]
    ['room', 'codec', 'clean']
    """
    if any(STEPS.knows(name) for name in re.findall(r"[^\s|]\s+(\w+):", text)):
        raise several("step", text)
    options = split_joined(text, lambda name: name.lower() == CLEAN or STEPS.knows(name), "|")
    specs = tuple(map(Spec.parse, options))
    return Spec(ONE_OF, specs) if len(specs) > 1 else specs[0]


def one_of(steps: Sequence[str | Spec], weights: Sequence[float] | None = None) -> Spec:
    """One of `steps` for each utterance, in proportion to `weights` or else evenly.

    >>> print(one_of(["room:random", "clean"], [3, 1]))
    room:random,weight=3|clean
    """
    specs = [parse_step(step) if isinstance(step, str) else step for step in steps]
    if not specs or any(spec.name == ONE_OF for spec in specs):
        raise CorruptError(f"{ONE_OF} takes a list of single steps")
    weighted = (
        spec if weight == 1 else replace(spec, options={**spec.options, "weight": weight})
        for spec, weight in zip(specs, weights or [1] * len(specs), strict=True)
    )
    return Spec(ONE_OF, tuple(weighted))


@dataclass(frozen=True)
class ChainStep:
    spec: Spec
    name: str
    """What finds the step's class again."""
    component: Step
    """The step with each range at its low end."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    typed: tuple[str, ...] = ()
    """The parameters that the spec sets."""
    p: float = 1.0
    """The probability that an utterance gets the step."""
    sets: Mapping[str, list[float]] = field(default_factory=dict)
    """For a parameter among `ranges`, the only values that it takes."""

    @classmethod
    def build(cls, spec: Spec, sources: Sources, listings: dict[Any, Any] | None = None) -> Self:
        """A step whose ranges are valid at both ends. Steps with the same `listings` share them."""
        if spec.name != ONE_OF and "|" in str(spec):
            spec = choice if (choice := parse_step(str(spec))).name == ONE_OF else spec
        if spec.name == ONE_OF:
            return cls(spec, ONE_OF, Choice.of(spec, sources, listings))
        name = f"python:{spec.value}" if spec.name.lower() == "python" else spec.name.lower()
        options = dict(spec.options)
        p = 1 if "p" in resolve_step(spec)[0].model_fields else options.pop("p", 1)
        kind, values = resolve_step(replace(spec, options=options))
        with error_context(spec.name):
            p = _number("p", p, 1)
            numeric = [key for key in values if _number_type(kind, key)]
            ranges = {key: ends for key in numeric if (ends := parse_range(values[key]))}
            sets = {key: items for key in numeric if (items := parse_set(values[key]))}
            ranges |= {key: (min(items), max(items)) for key, items in sets.items()}
            listings = {} if listings is None else listings
            context = {"label": str(spec), "sources": sources, "listings": listings}
            steps = [
                kind.checked({**values, **{key: ranges[key][end] for key in ranges}}, context)
                for end in ((0, 1) if ranges else (0,))
            ]
        return cls(spec, name, steps[0], ranges, tuple(values), p, sets)

    @classmethod
    def of_object(cls, step: Step, sources: Sources) -> Self:
        """A step that was made in Python. It gets the label that its notation would have."""
        kind, dumped = type(step), plain_parameters(step)
        values = {key: dumped[key] for key in dumped if key in step.model_fields_set}
        if step.built_in:
            main = values.pop(kind.main_parameter() or "", None)
            spec = Spec(kind.__module__.rpartition(".")[2], main, values)
            return cls.build(spec, step.sources or sources)
        name, label = names_of(kind)
        spec, own = Spec("python", label, values), step.model_copy()
        own._label, own._sources = str(spec), step.sources or sources
        return cls(spec, f"python:{name}", own, typed=tuple(values))

    @classmethod
    def of_function(cls, function: Callable[..., Any]) -> Self:
        name, label = names_of(function)
        spec = Spec("python", label)
        context = {"label": str(spec), "object": function}
        return cls(spec, f"python:{name}", FunctionStep.checked({"function": name}, context))

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """All of them, as a record holds them."""
        return plain_parameters(self.component)

    @cached_property
    def alternatives(self) -> list["ChainStep | None"]:
        """What an utterance can get here, where None is nothing."""
        if isinstance(self.component, Choice):
            offered = (option for option, weight in self.component.options if weight)
            return [
                step for option in offered for step in (option.alternatives if option else [None])
            ]
        return [*([self] if self.p > 0 else []), *([None] if self.p < 1 else [])]

    @cached_property
    def identity(self) -> object:
        """Plain values that are equal for equal steps, however they were written."""
        step = self.component
        if isinstance(step, Choice):
            return [(option and option.identity, weight) for option, weight in step.options]
        code = step.target if isinstance(step, FunctionStep) else type(step)
        values = self.parameters | dict(self.ranges) | {f"{k} in": v for k, v in self.sets.items()}
        return [self.name, values, self.p, None if step.built_in else state_digest(code)]

    def draw(self, rng: KeyedRng, uses: Counter[str]) -> DrawnStep | None:
        """The step for one utterance and its entry in the record, or None if it gets none.

        `uses` counts the places before this one in which each name stands.
        """
        own = rng.under(self.name, uses[self.name])
        if isinstance(self.component, Choice):
            option = self.component.choose(own)
            return option.draw(rng, uses) if option else None
        if self.p < 1 and own.under("p").uniform("applied") >= self.p:
            return None
        return self.drawn_with(own)

    def drawn_with(self, rng: KeyedRng) -> DrawnStep:
        """The step with its ranges drawn, and its entry in the record."""
        values = {key: self._draw_value(key, rng) for key in self.ranges}
        step, parameters = self.component, {**self.parameters, **values}
        if values:
            with error_context(self.name):
                step = step.with_values(parameters)
        entry = {"step": self.name, "version": step.version, "parameters": parameters}
        return step, {**entry, "drawn": step.draw(rng)}

    def mapped(self, change: Callable[["ChainStep"], "ChainStep"]) -> "ChainStep":
        """`change` of this step or, if it is a choice, of each of its steps."""
        if not isinstance(self.component, Choice):
            return change(self)
        choice = self.component.model_copy()
        choice._options = [(step and change(step), weight) for step, weight in choice.options]
        return replace(self, component=choice)

    @cached_property
    def names(self) -> set[str]:
        """Its own, and those of the steps that it chooses from."""
        options = self.component.options if isinstance(self.component, Choice) else []
        return {self.name, *(option.name for option, _ in options if option)}

    def _draw_value(self, key: str, rng: KeyedRng) -> float:
        if key in self.sets:
            value = rng.under("range").choice(key, self.sets[key])
            return int(value) if value.is_integer() else value
        low, high = self.ranges[key]
        if _number_type(type(self.component), key) is int:
            return rng.under("range").integer(key, int(low), int(high))
        return rng.under("range").uniform(key, low, high)


class Choice(Step):
    """One of several steps, drawn for each utterance. The chosen one is applied and recorded."""

    steps: str
    _options: list[tuple[ChainStep | None, float]] = PrivateAttr()

    @classmethod
    def of(cls, spec: Spec, sources: Sources, listings: dict[Any, Any] | None) -> Self:
        if not isinstance(spec.value, tuple):
            raise CorruptError("write a choice of steps with |, as in room:random|clean")
        choice = cls.checked({"steps": str(spec)}, {"label": str(spec), "sources": sources})
        choice._options = [_weighted(option, sources, listings) for option in spec.value]
        if not any(weight for _, weight in choice.options):
            raise CorruptError(f"{spec}: every weight is 0")
        return choice

    @property
    def options(self) -> list[tuple[ChainStep | None, float]]:
        """Each step with its weight. None stands for `clean`."""
        return self._options

    def choose(self, rng: KeyedRng) -> ChainStep | None:
        options = self.options
        ends = list(accumulate(weight for _, weight in options))
        at = rng.uniform("step", 0, ends[-1])
        return options[sum(end <= at for end in ends)][0]

    def apply(self, sound: Sound, drawn: Drawn) -> Sound:
        raise TypeError("a choice is drawn, and the chosen step is applied")

    def parts(self) -> list[Component]:
        return list(self._components())

    def files(self) -> list[Path]:
        return [file for step in self._components() for file in step.files()]

    def layout(self) -> object:
        return [step.layout() for step in self._components()]

    @property
    def synthetic(self) -> bool:
        return any(step.synthetic for step in self._components())

    def _components(self) -> list[Step]:
        return [option.component for option, _ in self.options if option]


def _weighted(
    spec: Spec, sources: Sources, listings: dict[Any, Any] | None
) -> tuple[ChainStep | None, float]:
    options = dict(spec.options)
    with error_context(spec.name):
        weight = _number("weight", options.pop("weight", 1), math.inf)
    if (spec := replace(spec, options=options)) == Spec(CLEAN):
        return None, weight
    return ChainStep.build(spec, sources, listings), weight


def _number(name: str, value: object, highest: float) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(str(value))) <= highest and math.isfinite(number):
            return number
    allowed = "from 0 to 1" if highest == 1 else "of 0 or more"
    raise CorruptError(f"{name}: should be a number {allowed}, not {value}")


def _number_type(kind: type[Step], key: str) -> type | None:
    if key not in kind.model_fields:
        return None
    annotation = kind.model_fields[key].annotation
    return next((t for t in (float, int) if t is annotation or t in get_args(annotation)), None)
