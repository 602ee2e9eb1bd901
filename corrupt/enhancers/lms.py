"""The least-mean-squares filter of Widrow and Hoff (1960)."""

from typing import ClassVar

import numpy as np

from corrupt.audio.clip import Samples
from corrupt.enhancers.adaptive import AdaptiveFilter, Settings
from corrupt.enhancers.enhancer import Reference


class Lms(AdaptiveFilter):
    """Least-mean-squares adaptive filter; blind unless `reference` makes it an oracle."""

    PAPER = Settings(step=0.2, order=512)
    # These steps are shares of 1 / max u·u. Below 2, no update can make its own error larger.
    DEFAULTS: ClassVar[dict[Reference, Settings]] = {
        "none": Settings(step=1.0, order=16),
        "noise": Settings(step=0.03, order=32),
        "clean": Settings(step=1.0, order=32),
    }

    def adapt(self, inputs: Samples, target: Samples, settings: Settings) -> Samples:
        from corrupt.enhancers.adaptive_loops import linear_lms

        step = settings.step
        if self.follows_level:
            energy = np.cumsum(np.square(inputs), dtype=np.float64)
            step /= float((energy[settings.order :] - energy[: -settings.order]).max()) or 1.0
        return linear_lms(inputs, target, step, normalised=False)
