"""What an enhancer is."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from corrupt.audio.clip import Clip, Samples, as_samples, is_finite
from corrupt.core.component import Component
from corrupt.core.errors import ClipError, CorruptError
from corrupt.core.registry import Registry

Reference: TypeAlias = Literal["none", "noise", "clean"]


class Enhancer(Component):
    """Turns a clip into as many samples, at the same rate and lined up with it."""

    @property
    def needs(self) -> Reference:
        """What it is given beside the clip. Anything but `none` makes it an oracle."""
        return "none"

    @property
    def learns(self) -> bool:
        """Whether `fit` must be called first."""
        return False

    def fit(self, clean: Iterable[Clip]) -> Self:
        """A copy that has learnt from clean training audio."""
        return self

    def detect(self, clip: Clip) -> tuple[float, bool] | None:
        """For one that picks the clips it treats: the anomaly score, and whether it is flagged."""
        return None

    @abstractmethod
    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        """The enhanced samples, or a ClipError. `reference` is None for a blind enhancer."""

    def run(self, clip: Clip, reference: Samples | None = None) -> Samples:
        """`enhance`, with its output checked. A blind enhancer never sees `reference`."""
        enhanced = self.enhance(clip, self._allowed(reference, len(clip.samples)))
        if np.shape(enhanced) != clip.samples.shape:
            raise CorruptError(
                f"{self} gave an array of shape {np.shape(enhanced)} for {len(clip.samples)} "
                "samples; an enhancer must give one channel of the same length"
            )
        enhanced = np.ascontiguousarray(enhanced, dtype=np.float32)
        if not is_finite(enhanced):
            raise ClipError(f"{self} gave NaN or infinite samples")
        return enhanced

    def _allowed(self, reference: Samples | None, n_samples: int) -> Samples | None:
        if self.needs == "none":
            return None
        if reference is None:
            raise CorruptError(f"{self} is an oracle and needs its reference: give {self.needs}=")
        if len(reference) != n_samples:
            raise CorruptError(
                f"the {self.needs} reference has {len(reference)} samples and the clip "
                f"{n_samples}; they must be lined up and equally long"
            )
        return reference

    def __call__(
        self,
        samples: ArrayLike,
        rate: int,
        *,
        clean: ArrayLike | None = None,
        noise: ArrayLike | None = None,
    ) -> Samples:
        given = {"none": None, "clean": clean, "noise": noise}[self.needs]
        reference = None if given is None else as_samples(given, rate)
        return self.run(Clip(as_samples(samples, rate), rate), reference)


ENHANCERS: Registry[Enhancer] = Registry("enhancer", "corrupt.enhancers", Enhancer)
