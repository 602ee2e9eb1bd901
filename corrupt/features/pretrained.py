"""What pretrained speaker models share: the checks on their input and output."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from corrupt.audio.clip import Clip
from corrupt.core.errors import ClipError, CorruptError
from corrupt.features.fbank import Fbank
from corrupt.features.feature import Feature, Features, SharedClip
from corrupt.features.hub import HubModel

MODEL_RATE = 16000
# From WeSpeaker's infer_onnx.py and 3D-Speaker's processor.py.
FILTERBANKS = {
    "wespeaker": Fbank(window="hamming", scale=32768),
    "3dspeaker": Fbank(window="povey", scale=1),
}
_GPU_BATCH = 32
_SHORTEST_S = 0.1  # the networks pool over time, and need a few frames left after their strides


class Pretrained(HubModel, Feature):
    """A network whose batches hold clips of one length, so that no padding touches an embedding."""

    batch: int | None = Field(
        None, ge=1, le=1024, description="Clips at once; by default 32 on a GPU, and else 1"
    )

    @property
    def input_kind(self) -> str:
        """`waveform`, or the name of a filterbank."""
        return "waveform"

    @property
    def batch_size(self) -> int:
        return self.batch or (_GPU_BATCH if self.single_worker else 1)

    @abstractmethod
    def embed(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """The embeddings of a batch of what `network_input` gives."""

    def extract(self, clip: Clip) -> Features:
        return self.extract_batch([clip])[0]

    def extract_batch(self, clips: Sequence[Clip]) -> list[Features]:
        kind = self.input_kind
        vectors = self.embed(np.stack([network_input(kind, clip) for clip in clips]))
        vectors = vectors[None] if vectors.ndim == 1 else vectors
        if len(vectors) != len(clips) or vectors[0].squeeze().ndim > 1:
            raise CorruptError(f"{self.model} gave the shape {vectors.shape}, not one vector")
        if not np.isfinite(vectors).all():
            raise ClipError("the model gave NaN or infinite values")
        return [Features(vector.astype(np.float32).ravel()) for vector in vectors]


def network_input(kind: str, clip: Clip) -> NDArray[np.float32]:
    """The clip at MODEL_RATE, or its filterbank less the mean. Models of one kind share it."""
    from corrupt.audio.filters import resample

    measured = clip.measured if isinstance(clip, SharedClip) else {}
    if kind not in measured:
        if len(clip.samples) < _SHORTEST_S * clip.rate:
            raise ClipError(f"the clip is shorter than the {_SHORTEST_S} s that a model needs")
        if clip.samples.min() == clip.samples.max():
            raise ClipError("no speech was found: the clip is silent")
        values = resample(clip.samples, clip.rate, MODEL_RATE)
        if kind != "waveform":
            values = FILTERBANKS[kind].measure(values, MODEL_RATE)
            values -= values.mean(axis=0)
        measured[kind] = values
    return measured[kind]
