"""Looking components up by name. A module is imported only when it is named."""

import importlib
import importlib.util
import inspect
import pkgutil
import re
import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Generic, TypeVar

from corrupt.core.component import Component, Sources
from corrupt.core.errors import CorruptError, describe_error, error_context, unknown
from corrupt.core.notation import Spec, several

C = TypeVar("C", bound=Component)

_working_folders: list[str] = []  # those that were added to the import path, the latest first


@dataclass(frozen=True)
class Registry(Generic[C]):
    """The components of one package, where `peak_norm` is the class PeakNorm in peak_norm.py.

    A user's own is `python:package.module.name`, or an entry point in the group named after the
    package. It is a subclass of `base` or, where the package has a `python` component to wrap
    it, a plain function.
    """

    noun: str
    package: str
    base: Any

    def built_in(self, name: str) -> type[C] | None:
        if not name.isidentifier() or not importlib.util.find_spec(f"{self.package}.{name}"):
            return None
        for key, member in vars(importlib.import_module(f"{self.package}.{name}")).items():
            if key.lower() == name.replace("_", "") and self._is_component(member):
                return member  # type: ignore[no-any-return]
        return None

    def names(self) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(self.package).__path__)
        built_in = [module.name for module in modules if self.built_in(module.name)]
        return sorted({*built_in, *self._entry_points()})

    def classes(self) -> dict[str, type[C]]:
        return {name: self.built_in(name) or self.resolve(Spec(name))[0] for name in self.names()}

    def knows(self, name: str) -> bool:
        name = name.lower()
        return name == "python" or bool(self.built_in(name)) or name in self._entry_points()

    def resolve(self, spec: Spec) -> tuple[type[C], dict[str, object]]:
        """The class that a spec names, and the values that it gives to the fields."""
        name, value = spec.name.lower(), spec.value
        kind = None if name == "python" else self.built_in(name)
        if kind is None:
            kind, value = self._users_own(name, value)
        values = dict(spec.options)
        if value is not None:
            main = kind.main_parameter()
            if main is None:
                raise CorruptError(f"{spec.name} takes no value, but was given '{value}'")
            if main in values:
                raise CorruptError(f"'{spec}' gives {main} twice")
            values = {main: value, **values}
        return kind, kind.sorted_values(values)

    def build(self, spec: object, sources: Sources | None = None) -> C:
        """The component that some notation names, or that an object, class or callable is."""
        if not isinstance(spec, Spec | str):
            return self._of_object(spec, sources)
        spec = Spec.parse(spec) if isinstance(spec, str) else spec
        kind, values = self.resolve(spec)
        with error_context(spec.name):
            return kind.checked(values, {"label": str(spec), "sources": sources})

    def _of_object(self, given: Any, sources: Sources | None) -> C:
        given = given() if self._is_component(given) else given
        if isinstance(given, self.base):
            return given  # type: ignore[no-any-return]
        wrapper: Any = self.built_in("python")
        if wrapper and callable(given) and not isinstance(given, Component | type):
            return wrapper.wrapping(given, sources)  # type: ignore[no-any-return]
        kinds = f"a corrupt.{self.base.__name__}" + " or a function of (samples, rate)" * bool(
            wrapper
        )
        raise CorruptError(f"{given!r:.80} is no {self.noun}; give its notation, {kinds}")

    def _users_own(self, name: str, value: object) -> tuple[type[C], object]:
        if name == "python":
            if value is None:
                raise CorruptError("python needs a dotted path, as in python:package.module.name")
            target, value = str(value), None
        elif (target := self._entry_points().get(name, "")) == "":
            if " " in name and all(map(self.knows, name.split())):
                raise several(self.noun, name)
            raise unknown(self.noun, name, self.names())
        found = import_object(target)
        if self._is_component(found):
            return found, value
        if callable(found) and not inspect.isclass(found) and (wrapper := self.built_in("python")):
            return wrapper, target
        raise CorruptError(f"{target} is not a complete subclass of corrupt.{self.base.__name__}")

    def _is_component(self, member: object) -> bool:
        is_subclass = inspect.isclass(member) and issubclass(member, self.base)
        return is_subclass and member is not self.base and not inspect.isabstract(member)

    def _entry_points(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {point.name.lower(): point.value for point in entry_points(group=self.package)}


def import_object(dotted: str) -> Any:
    """The object at `package.module.name`, which may also lie in the working folder."""
    _import_from(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(dotted)
    except (Exception, SystemExit) as error:
        reason = describe_error(error) + _cure(dotted, error)
        raise CorruptError(f"cannot import {dotted}: {reason}") from error


def _cure(dotted: str, error: BaseException) -> str:
    if re.search(r"\.py\b|/", dotted):
        return "; the function embed in models/sv.py is written models.sv.embed"
    top = re.split("[.:]", dotted)[0]
    is_missing = isinstance(error, ModuleNotFoundError) and error.name == top
    return f"; put {top}.py in {Path.cwd()}, or install its package" * is_missing


def _import_from(here: str) -> None:
    """The working folder's modules take the place of their namesakes in an earlier one."""
    if here in sys.path and here not in _working_folders[1:]:
        return
    earlier = [folder for folder in _working_folders if folder != here]
    sys.path[:] = [*(path for path in sys.path if path not in _working_folders), here, *earlier]
    _working_folders[:] = [here, *earlier]
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__") or ""
        homes = (f"{Path(folder, top)}{end}" for folder in earlier for end in (".py", "/"))
        own = file.startswith(tuple(homes)) and PathFinder.find_spec(top, [here])
        if own and own.origin and top != "corrupt":
            del sys.modules[name]
