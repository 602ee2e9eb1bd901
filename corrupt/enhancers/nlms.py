"""The normalised least-mean-squares filter."""

from typing import ClassVar

from corrupt.audio.clip import Samples
from corrupt.enhancers.adaptive import AdaptiveFilter, Settings
from corrupt.enhancers.enhancer import Reference


class Nlms(AdaptiveFilter):
    """LMS with the step divided by the input's energy; blind unless `reference` is set."""

    PAPER = Settings(step=0.2, order=256)
    DEFAULTS: ClassVar[dict[Reference, Settings]] = {
        "none": Settings(step=0.1, order=16),
        "noise": Settings(step=0.005, order=32),
        "clean": Settings(step=0.1, order=32),
    }

    def adapt(self, inputs: Samples, target: Samples, settings: Settings) -> Samples:
        from corrupt.enhancers.adaptive_loops import linear_lms

        return linear_lms(inputs, target, settings.step, normalised=True)
