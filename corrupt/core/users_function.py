"""A component that wraps a user's own function."""

import sys
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from corrupt.core.component import Component
from corrupt.core.registry import import_object


class UsersFunction(Component):
    """The function's attributes `files` and `single_worker` say the same as the parameters."""

    function: str = Field(description="Dotted path, as in package.module.name")
    file: str | None = Field(None, description="A file or folder it reads, such as a checkpoint")
    serial: bool = Field(False, description="Use a single worker, as for a model on a GPU")

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        self.files()
        return self

    @property
    def target(self) -> Any:
        return import_object(self.function)

    @property
    def single_worker(self) -> bool:
        return self.serial or bool(getattr(self.target, "single_worker", False))

    def files(self) -> list[Path]:
        declared = getattr(self.target, "files", [])
        names = [declared] if isinstance(declared, str | Path) else declared
        return [*map(self._declared, names), *map(self.locate, filter(None, [self.file]))]

    def _declared(self, name: str | Path) -> Path:
        """The function opens it by this path, which no record holds, so it needs no source."""
        path = Path(name).expanduser()
        return path if path.exists() else self.locate(str(name))

    def code(self) -> list[str]:
        """The module that was named, which may only pass the function on, and the function's."""
        home = getattr(self.target, "__module__", None)
        named = self.function.partition(":")[0]
        while named not in sys.modules:
            named = named.rpartition(".")[0]
        return list(dict.fromkeys([*super().code(), named, home or named]))
