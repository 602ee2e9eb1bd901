"""A band-pass filter."""

from functools import cache
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from corrupt.audio.clip import MAX_RATE, Clip, Samples
from corrupt.audio.filters import Fir, design
from corrupt.core.errors import CorruptError, IncompatibleError
from corrupt.enhancers.enhancer import Enhancer

_ORDER = 4


class BandPass(Enhancer):
    """Keep one band, with the slopes of a fourth-order Butterworth filter and no delay."""

    only_slices: ClassVar[bool] = True

    low_hz: float = Field(100.0, ge=10, le=MAX_RATE, description="Lower edge, at −3 dB.")
    high_hz: float = Field(4000.0, gt=0, le=MAX_RATE, description="Upper edge, at −3 dB.")

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.low_hz >= self.high_hz:
            raise CorruptError(f"low_hz must be below high_hz, which is {self.high_hz:g}")
        return self

    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        if self.low_hz >= clip.rate / 2:
            raise IncompatibleError(f"audio at {clip.rate} Hz has nothing above {self.low_hz:g} Hz")
        return _filter(self.low_hz, self.high_hz, clip.rate)(clip.samples)


@cache
def _filter(low_hz: float, high_hz: float, rate: int) -> Fir:
    def response(hz: NDArray[np.float64]) -> NDArray[np.float64]:
        above, below = (hz / low_hz) ** (2 * _ORDER), (hz / high_hz) ** (2 * _ORDER)
        return np.asarray(np.sqrt(above / (1 + above) / (1 + below)))

    return design(response, rate, seconds=max(0.032, 8 / low_hz))
