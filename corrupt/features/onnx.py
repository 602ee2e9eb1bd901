"""Pretrained speaker models in ONNX."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from corrupt.core.errors import CorruptError, require_extra
from corrupt.features.onnx_sessions import fits, on_gpu, open_session
from corrupt.features.pretrained import FILTERBANKS, Pretrained

_WESPEAKER = "hf://Wespeaker/"


class Onnx(Pretrained):
    """A pretrained embedding in ONNX, such as WeSpeaker's and 3D-Speaker's.

    It needs the `onnx` extra. The aliases `resnet34`, `ecapa` and `campplus` are WeSpeaker's
    VoxCeleb models. A folder or repository must hold one `.onnx` file; otherwise name the file. The
    graph needs one input of any length, and one output or one whose name starts with `emb`. Clips
    are resampled to 16 kHz, and one that is silent or under 0.1 s fails.

    A model on the wrong front end still gives vectors, only worse ones, so none is guessed. It is
    known for repositories under `Wespeaker/`, and for files whose `framework` metadata names it.

    | `front_end` | Input | Samples | Window |
    |---|---|---|---|
    | `wespeaker` | batch × frames × 80: Kaldi's filterbank, less its mean | × 32768 | Hamming |
    | `3dspeaker` | The same | −1 to 1 | Povey |
    | `waveform` | batch × samples | −1 to 1 | |

    Limits: Only 3D-Speaker's CAM++ has been run with real weights; the aliases are untested. These
    are the front ends of training, so sherpa-onnx's runtime gives other vectors. ONNX Runtime
    before 1.29 pools wrongly, and is refused.
    """

    extra: ClassVar[str] = "onnx"
    wanted: ClassVar[tuple[str, ...]] = ("*.onnx",)
    aliases: ClassVar[Mapping[str, str]] = {
        "resnet34": f"{_WESPEAKER}wespeaker-voxceleb-resnet34/voxceleb_resnet34.onnx",
        "ecapa": f"{_WESPEAKER}wespeaker-voxceleb-ecapa-tdnn512/voxceleb_ECAPA512.onnx",
        "campplus": f"{_WESPEAKER}wespeaker-voxceleb-campplus/voxceleb_CAM++.onnx",
    }

    model: str = Field(description="An alias, a file, a folder, or hf://org/name[@revision]")
    front_end: Literal["wespeaker", "3dspeaker", "waveform"] | None = Field(
        None, description="What the model was trained on; needed unless the model says"
    )

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        require_extra(self.extra, "onnxruntime")
        session = self._session()
        front_end = self._front_end(session)
        axes = [] if front_end == "waveform" else [FILTERBANKS[front_end].bands]
        shapes = [node.shape for node in session.get_inputs()]
        if len(shapes) != 1 or not fits(shapes[0], [1, None, *axes]):
            raise CorruptError(
                f"{self.model} takes {', '.join(map(str, shapes))}, but the front end {front_end}"
                f" gives one input of {['batch', 'time', *axes]}, of any length"
            )
        self._output(session)
        return self

    @property
    def single_worker(self) -> bool:
        return on_gpu(self._session())

    @property
    def input_kind(self) -> str:
        return self.front_end or self._front_end(self._session())

    @property
    def batch_size(self) -> int:
        is_fixed = isinstance(self._session().get_inputs()[0].shape[0], int)
        return 1 if is_fixed else super().batch_size

    def embed(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        session = self._session()
        given = {session.get_inputs()[0].name: inputs}
        return np.asarray(session.run([self._output(session)], given)[0])

    def _session(self) -> Any:
        return open_session(self.find_model())

    def _output(self, session: Any) -> str:
        names: list[str] = [node.name for node in session.get_outputs()]
        chosen = [name for name in names if name.startswith("emb")] or names
        if len(chosen) > 1:
            raise CorruptError(f"{self.model} has the outputs {', '.join(names)}; export only one")
        return chosen[0]

    def _front_end(self, session: Any) -> str:
        if self.front_end:
            return self.front_end
        if self.address.lower().startswith(_WESPEAKER.lower()):
            return "wespeaker"
        framework = session.get_modelmeta().custom_metadata_map.get("framework", "")
        if (name := str(framework).replace("-", "")) in FILTERBANKS:
            return name
        raise CorruptError(
            f"{self.model} does not say what it was trained on; add front_end=wespeaker,"
            " front_end=3dspeaker or front_end=waveform"
        )
