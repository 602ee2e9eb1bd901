"""What corruptions, enhancers, features and classifiers have in common."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import PrivateAttr

from corrupt.core.errors import CorruptError, unknown
from corrupt.core.validation import Parameters

Sources: TypeAlias = Mapping[str, Path]
"""Outside files and folders by name, so that records need not hold a machine's paths."""


class OnlySources(dict[str, Path]):
    """Sources beside which no path may be used, as in a project or a release."""


class Component(Parameters):
    """A frozen set of parameters with behaviour.

    The fields give the validation, the help text and the record. The first field that a class
    declares is the one that `name:value` sets.
    """

    _label: str = PrivateAttr("")
    _sources: Sources = PrivateAttr(default_factory=dict)

    def model_post_init(self, context: Any, /) -> None:
        context = context or {}
        self._label = context.get("label", type(self).__module__.rpartition(".")[2])
        if (sources := context.get("sources")) is not None:  # an empty OnlySources still refuses
            self._sources = sources

    def __str__(self) -> str:
        return self._label

    @classmethod
    def main_parameter(cls) -> str | None:
        """The field that `name:value` sets."""
        declared = (name for base in cls.__mro__ for name in inspect.get_annotations(base))
        return next((name for name in declared if name in cls.model_fields), None)

    @property
    def sources(self) -> Sources:
        return self._sources

    @property
    def single_worker(self) -> bool:
        """Whether all work must go through one process, as for a model on a GPU."""
        return False

    def locate(self, name: str, built_in: tuple[str, ...] = ()) -> Path:
        """The file or folder that a parameter names: a source, or else a path."""
        path = self._sources.get(name) or Path(name).expanduser()
        named = name in self._sources
        refused = isinstance(self._sources, OnlySources) and not named
        if path.exists() and not refused:
            return path
        if name.isidentifier() and not named and not path.exists() and (built_in or self._sources):
            raise unknown("name", name, dict.fromkeys([*built_in, *self._sources]))
        if refused:
            raise CorruptError(f"{name}: give this path a name under sources, and use the name")
        raise CorruptError(f"{path}: no such file or folder")

    def files(self) -> list[Path]:
        """The outside files and folders that it reads. A change in them recomputes its results."""
        return []

    def code(self) -> list[str]:
        """The modules that hold its code. What they import is followed."""
        return [type(self).__module__]

    def parts(self) -> list["Component"]:
        """The components that it is made of, whose parameters, code and files count as its own."""
        return []
