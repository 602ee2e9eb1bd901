"""What pretrained speaker models share: finding their files, and guarding what goes in and out."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from corrupt.audio.clip import Clip, Samples
from corrupt.core.errors import ClipError, CorruptError, require_extra, unknown
from corrupt.features.feature import Feature, Features
from corrupt.features.hub import HUB, fetch

MODEL_RATE = 16000
_SHORTEST_S = 0.1  # the networks pool over time, and need a few frames left after their strides


class Pretrained(Feature):
    """A network that takes one clip at a time, so that no padding can touch its embedding."""

    extra: ClassVar[str]
    aliases: ClassVar[Mapping[str, str]]
    wanted: ClassVar[tuple[str, ...]]
    """Patterns of the files to fetch from a repository of the hub."""

    model: str = Field(description="An alias, a path, or hf://org/name")

    @abstractmethod
    def embed(self, samples: Samples) -> NDArray[np.float32]:
        """The embedding of samples at MODEL_RATE."""

    @property
    def address(self) -> str:
        return self.aliases.get(self.model, self.model)

    def files(self) -> list[Path]:
        return [] if self.address.startswith(HUB) else [self.find_model()]

    def find_model(self) -> Path:
        """The model's file or folder on this machine, fetched first if it is on the hub."""
        if self.address.startswith(HUB):
            require_extra(self.extra, "huggingface_hub")
            return fetch(self.address, self.wanted)
        is_word = self.model.replace("-", "_").isidentifier()
        if is_word and self.model not in self.sources and not Path(self.model).exists():
            raise unknown("model", self.model, [*self.aliases, *self.sources])
        return self.locate(self.model)

    def extract(self, clip: Clip) -> Features:
        from corrupt.audio.filters import resample

        if len(clip.samples) < _SHORTEST_S * clip.rate:
            raise ClipError(f"the clip is shorter than the {_SHORTEST_S} s that a model needs")
        if clip.samples.min() == clip.samples.max():
            raise ClipError("no speech was found: the clip is silent")
        vector = self.embed(resample(clip.samples, clip.rate, MODEL_RATE))
        if vector.squeeze().ndim > 1:
            raise CorruptError(f"{self.model} gave the shape {vector.shape}, not one vector")
        if not np.isfinite(vector).all():
            raise ClipError("the model gave NaN or infinite values")
        return Features(vector.astype(np.float32).ravel())
