"""The Peak Norm filter of the face-mask paper."""

from typing import ClassVar

from pydantic import Field

from corrupt.audio.clip import Clip, Samples
from corrupt.audio.lazy import pointwise, whole
from corrupt.audio.levels import amplitude, peak
from corrupt.enhancers.enhancer import Enhancer


class PeakNorm(Enhancer):
    """Scale the clip so that its peak is at a fixed level. Silence stays silent.

    Source: The face-mask paper's Peak Norm, which comes down to this scaling.

    Limits: It can only help features that depend on level.
    """

    only_slices: ClassVar[bool] = True

    peak_db: float = Field(-6.0, ge=-100, le=0, description="Level of the peak, in dBFS.")

    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        highest, wanted = peak(clip.samples) or 1.0, amplitude(self.peak_db)
        return whole(pointwise(lambda some: some / highest * wanted, clip.samples))
