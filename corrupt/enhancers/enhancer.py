"""What an enhancer is."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Literal, Self, TypeAlias

from numpy.typing import ArrayLike

from corrupt.audio.clip import Clip, Samples, as_samples
from corrupt.core.component import Component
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

    @abstractmethod
    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        """The enhanced samples, or a ClipError. `reference` is None for a blind enhancer."""

    def run(self, clip: Clip, reference: Samples | None = None) -> Samples:
        """`enhance`, with its output checked."""
        return self.enhance(clip, reference)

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
