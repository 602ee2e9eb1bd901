"""What a feature is."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corrupt.audio.clip import Clip, as_samples
from corrupt.core.component import Component
from corrupt.core.registry import Registry


@dataclass(frozen=True)
class Features:
    """One clip, described for both kinds of classifier."""

    vector: NDArray[np.float32]
    frames: NDArray[np.float32] | None = None
    """Frames × dimensions, for a feature that has frames."""


@dataclass(frozen=True)
class SharedClip(Clip):
    """A clip that several features describe. What one has measured, the others take from here."""

    measured: dict[str, NDArray[np.float32]] = field(default_factory=dict, init=False)


class Feature(Component):
    """Turns a clip into frames, or into one vector."""

    @property
    def framewise(self) -> bool:
        """Whether `extract` gives frames."""
        return False

    @property
    def learns(self) -> bool:
        """Whether `fit` must be called first."""
        return False

    @property
    def hears_audio(self) -> bool:
        """False for one that looks clips up by name, on which an enhancer could have no effect."""
        return True

    def fit(self, background: Iterable[Clip]) -> Self:
        """A copy that has learnt from training audio, which can be gone through many times."""
        return self

    @abstractmethod
    def extract(self, clip: Clip) -> Features:
        """Finite features, or a ClipError if the clip has none."""

    def __call__(self, samples: ArrayLike, rate: int) -> NDArray[np.float32]:
        """Frames × dimensions, or one vector."""
        features = self.extract(Clip(as_samples(samples, rate), rate))
        return features.vector if features.frames is None else features.frames


FEATURES: Registry[Feature] = Registry("feature", "corrupt.features", Feature)
