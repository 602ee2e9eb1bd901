"""Sub-band energies of the hybrid wavelet decomposition."""

from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from corrupt.audio.clip import Samples
from corrupt.core.errors import unknown
from corrupt.features.framing import Matrix, SpectralFeature, to_decibels


class Dwpd(SpectralFeature):
    """Sub-band energies in decibels: wavelets below a quarter of the rate, wavelet packets above.

    There are `levels` bands of the first kind and 2 ** (levels − 1) of the second, low to high.
    """

    levels: int = Field(5, description="Depth of the decomposition", ge=1, le=8)
    wavelet: str = Field("db4", description="A discrete wavelet of PyWavelets")

    @model_validator(mode="after")
    def _known_wavelet(self) -> Self:
        import pywt

        if self.wavelet not in (known := pywt.wavelist(kind="discrete")):
            raise unknown("wavelet", self.wavelet, known)
        return self

    def measure(self, samples: Samples, rate: int) -> Matrix:
        basis, starts = _basis(self.wavelet, self.levels, self.grid(rate).length)
        coefficients = self.windowed(samples, rate) @ basis
        return to_decibels(np.add.reduceat(np.square(coefficients), starts, axis=1))


@cache
def _basis(wavelet: str, levels: int, length: int) -> tuple[Matrix, NDArray[np.intp]]:
    """The decomposition as one matrix, and the column at which each band starts."""
    import pywt

    tree = pywt.WaveletPacket(np.eye(length), wavelet, "periodization", levels, axis=1)
    octaves = ["a" * levels, *("a" * depth + "d" for depth in range(levels - 1, 0, -1))]
    packets = [node.path for node in tree.get_level(levels, "freq") if node.path[0] == "d"]
    bands = [tree[path].data for path in octaves + packets]
    starts = np.cumsum([0, *(band.shape[1] for band in bands[:-1])])
    return np.hstack(bands).astype(np.float32), starts
