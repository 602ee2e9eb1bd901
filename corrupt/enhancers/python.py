"""A user's own function as an enhancer."""

import sys
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from corrupt.audio.clip import Clip, Samples
from corrupt.core.errors import CorruptError
from corrupt.core.registry import import_object
from corrupt.enhancers.enhancer import Enhancer


class Python(Enhancer):
    """Your own function from (samples, rate) to samples, or to (samples, rate).

    The function's attributes `files` (a list) and `single_worker` say the same as the parameters.
    """

    function: str = Field(description="Dotted path, as in package.module.name.")
    file: str | None = Field(None, description="A file or folder it reads, such as a checkpoint.")
    serial: bool = Field(False, description="Use a single worker, as for a model on a GPU.")

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        self.files()
        return self

    @property
    def _callable(self) -> Any:
        return import_object(self.function)

    @property
    def single_worker(self) -> bool:
        return self.serial or bool(getattr(self._callable, "single_worker", False))

    def files(self) -> list[Path]:
        declared = getattr(self._callable, "files", [])
        names = [declared] if isinstance(declared, str | Path) else declared
        return [self.locate(str(name)) for name in (*names, self.file) if name]

    def code(self) -> list[str]:
        """The module that was named, and the one that the function comes from."""
        home = getattr(self._callable, "__module__", None)
        named = self.function.partition(":")[0]
        while named not in sys.modules:
            named = named.rpartition(".")[0]
        return list(dict.fromkeys([*super().code(), named, home or named]))

    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        output = self._callable(clip.samples.copy(), clip.rate)
        samples, rate = output if isinstance(output, tuple) else (output, clip.rate)
        if rate != clip.rate:
            raise CorruptError(f"{self} gave audio at {rate} Hz; resample it to {clip.rate} Hz")
        if (array := np.asarray(samples)).dtype.kind != "f":
            kind = "nothing" if samples is None else array.dtype
            raise CorruptError(f"{self} gave {kind}; it must return floats, where 1 is full scale")
        # A copy, as a model may write its next output into the same buffer.
        return np.atleast_1d(array.squeeze()).astype(np.float32)
