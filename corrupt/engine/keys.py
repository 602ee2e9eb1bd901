"""The cache keys of components.

A built-in component's key is a digest of its parameters, its code and the files that it names. A
user's component can depend on anything, so its key also holds what it gives for a few probe
inputs, and the content of the files that it reads meanwhile.
"""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import cloudpickle

from corrupt.core.checksums import digest, file_checksum
from corrupt.core.component import Component
from corrupt.core.errors import CorruptError
from corrupt.engine.behaviour import Behaviour, Probe, observe
from corrupt.engine.code import code_files, code_key, edited_since_import
from corrupt.engine.file_memo import FileMemo
from corrupt.engine.graph import Keyed, Owner
from corrupt.engine.jobs import Jobs
from corrupt.engine.opened_files import changed_since_noted
from corrupt.engine.pool import Pool

C = TypeVar("C", bound=Component)


class ComponentKeys:
    """Keys components, and puts the files behind each key under the watch of `jobs`.

    Without `probe_again`, what `probe` found last time stands, as it must for the stages that
    follow one plan.
    """

    def __init__(self, jobs: Jobs, probe: Probe, *, probe_again: bool = True) -> None:
        self.unrepeatable: list[str] = []
        """The components that gave two outputs for one input."""
        self._jobs, self._probe, self._probe_again = jobs, probe, probe_again
        self._memo = FileMemo.read(jobs.cache.root / "checksums.memo", Pool(jobs=1))
        self._keyed: dict[int, Keyed[Any]] = {}
        self._listed: dict[Path, list[Path]] = {}

    def keyed(self, component: C) -> Keyed[C]:
        """The component as an argument of jobs. The name that a user gave it is not in the key."""
        if id(component) not in self._keyed:
            key, owner = self._declared(component), None
            if not component.built_in or component.single_worker:
                owner = Owner(
                    str(component), key, self._must_stay_here(component), component.built_in
                )
                if not component.built_in:
                    key = digest(key, self._observed(component, owner))
            self._keyed[id(component)] = Keyed(component, key, owner)
            self._memo.save(keep_all=True)
        return self._keyed[id(component)]

    def _must_stay_here(self, component: Component) -> bool:
        """An object in memory goes to workers if they were asked for, and its copy is true.

        A copy lacks what was put into its modules after their import, such as weights.
        """
        if component.single_worker or not component.in_memory:
            return component.single_worker
        pool = self._jobs.pool
        if not (pool.is_remote or (pool.jobs or 1) > 1) or _state_of(component) is None:
            return True
        return not self._behaviour_here(component).resembles(self._behaviour_anew(component))

    def _declared(self, component: Component) -> str:
        kinds = [kind for kind in type(component).__mro__ if issubclass(kind, Component)]
        modules = *component.code(), *(kind.__module__ for kind in kinds)
        self._jobs.watch.add_code(code_files(*modules))
        nested = {name for name, value in component if isinstance(value, Component)}
        return digest(
            type(component).__qualname__,
            component.model_dump(mode="json", exclude=nested, fallback=repr),
            component.layout(),
            code_key(*modules),
            self.contents(component.files()),
            [self._declared(part) for part in component.parts()],
            # An object that cannot be pickled may have changed in any way since the last run.
            component.in_memory and (_state_of(component) or os.urandom(8).hex()),
        )

    def _observed(self, component: Component, owner: Owner) -> object:
        cache = self._jobs.cache
        memo = FileMemo.read(cache.root / f"{owner.key}.memo", Pool(jobs=1))
        known = Behaviour(**memo.known["behaviour"]) if memo.known else None
        if known is None or self._probe_again:
            generation = known.generation if known else 0
            known = (self._behaviour_here if owner.local else self._behaviour_anew)(component)
            generation += changed_since_noted(cache, owner.key, besides=known.files)
            memo.used["behaviour"] = asdict(known := replace(known, generation=generation))
            memo.save()
        if not known.repeatable:
            self.unrepeatable.append(str(component))
        edited = edited_since_import(*_modules_of(component))
        if not component.in_memory:
            anew = None if owner.local else known
            check = partial(self._refuse_outdated, component, edited, anew)
            self._jobs.checks_to_run_here[owner.key] = check
        files = [path for path in map(Path, known.files) if path.exists()]
        # The key of the code is that of the files, and an object may still run what they held.
        outputs = os.urandom(8).hex() if edited and component.in_memory else known.outputs
        return outputs, sorted(self._checksums(files)), known.generation

    def _refuse_outdated(
        self, component: Component, edited: list[str], anew: Behaviour | None
    ) -> None:
        """A name stands for what its files hold now. This process may hold an older import."""
        if edited or (anew and anew.values and not anew.resembles(self._behaviour_here(component))):
            raise CorruptError(
                f"{component} has changed since this process imported it; reload "
                f"{' and '.join(edited) or 'its module'} with importlib.reload, or restart"
            )

    def _behaviour_here(self, component: Component) -> Behaviour:
        [found] = Pool(jobs=1).results(observe, [(self._probe, component)])
        return found

    def _behaviour_anew(self, component: Component) -> Behaviour:
        tasks = [(self._probe, cloudpickle.dumps(component))]
        try:
            [found] = self._jobs.pool.results(observe, tasks, isolated=True)
        except BrokenExecutor:
            return Behaviour()
        return found

    def contents(self, paths: list[Path]) -> list[object]:
        """A file counts by its content, and a folder by the names and contents of its files."""
        for path in paths:
            if path not in self._listed:
                self._listed[path] = list(_files_in(path))
        files = [file for path in paths for file in self._listed[path]]
        names = [f.relative_to(p).as_posix() for p in paths for f in self._listed[p] if f != p]
        return [names, self._checksums(files)]

    def _checksums(self, files: list[Path]) -> list[str]:
        self._jobs.watch.add(files)
        stamps = [self._jobs.watch.stamps[str(file)] for file in files]
        tasks = dict(zip(stamps, files, strict=True))
        found = dict(zip(tasks, self._memo.recall("checksums", file_checksum, tasks), strict=True))
        for stamp, checksum in found.items():
            if isinstance(checksum, CorruptError):
                raise CorruptError(f"{tasks[stamp]}: {checksum}")
        return [found[stamp] for stamp in stamps]


def _modules_of(component: Component) -> list[str]:
    return [*component.code(), *(name for part in component.parts() for name in _modules_of(part))]


def _state_of(component: Component) -> str | None:
    """A checksum of all that an object in memory holds, or None if it cannot be pickled."""
    checksum = hashlib.sha256()
    try:
        cloudpickle.dump(component.named(""), SimpleNamespace(write=checksum.update))
    except Exception:  # pickling runs the object's own code
        return None
    return checksum.hexdigest()


def _files_in(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Broken links, pipes, and links that lead in a circle are passed over."""
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in above:
        for entry in sorted(path.iterdir()):
            is_hidden = entry.name.startswith(".") or entry.name == "__pycache__"
            if not is_hidden and (entry.is_file() or entry.is_dir()):
                yield from _files_in(entry, (*above, real))
