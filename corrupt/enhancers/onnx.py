"""Pretrained enhancers in ONNX."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from corrupt.audio.clip import MAX_RATE, MIN_RATE, Clip, Samples, fit_length
from corrupt.audio.filters import resample
from corrupt.core.checksums import file_stamp
from corrupt.core.errors import CorruptError, require_extra
from corrupt.enhancers.enhancer import Enhancer
from corrupt.features.onnx import _GPU, _fits, _open
from corrupt.features.pretrained import HUB, _fetch


class Onnx(Enhancer):
    """An ONNX model from a waveform of any length to a waveform of that length."""

    model: str = Field(description="A file, a folder with one, or hf://org/name.")
    rate: int | None = Field(
        None, ge=MIN_RATE, le=MAX_RATE, description="The model's rate, if it is not the clips'."
    )

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        require_extra("onnx", "onnxruntime")
        inputs = self._session().get_inputs()
        leading = [1] * (len(inputs[0].shape) - 1) if len(inputs) == 1 else None
        if leading is None or not _fits(inputs[0].shape, [*leading, None]):
            raise CorruptError(
                f"{self.model} takes {', '.join(str(node.shape) for node in inputs)}, not one "
                "waveform of any length; wrap it in a function, and name that by python:"
            )
        return self

    @property
    def single_worker(self) -> bool:
        return _GPU in self._session().get_providers()

    def files(self) -> list[Path]:
        return [self._file()]

    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        session, rate = self._session(), self.rate or clip.rate
        node, given = session.get_inputs()[0], resample(clip.samples, clip.rate, rate)
        output = session.run(None, {node.name: np.array(given, ndmin=len(node.shape))})[0]
        if output.size != len(given):
            raise CorruptError(
                f"{self} gave an array of shape {output.shape} for {len(given)} samples; "
                "its first output must be a waveform of the same length"
            )
        enhanced = resample(output.ravel().astype(np.float32), rate, clip.rate)
        return fit_length(enhanced, len(clip.samples))

    def _file(self) -> Path:
        on_hub = self.model.startswith(HUB)
        if on_hub:
            require_extra("onnx", "huggingface_hub")
        path = _fetch(self.model, ("*.onnx",)) if on_hub else self.locate(self.model)
        found = sorted(path.rglob("*.onnx")) if path.is_dir() else [path]
        if len(found) != 1:
            raise CorruptError(f"{self.model} holds {len(found)} .onnx files; name one file")
        return found[0]

    def _session(self) -> Any:
        file = self._file()
        return _open(file, file_stamp(file))
