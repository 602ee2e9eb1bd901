"""Energies of the discrete cosine transform."""

import numpy as np
from pydantic import Field

from corrupt.audio.clip import Samples
from corrupt.core.errors import IncompatibleError
from corrupt.features.framing import Matrix, SpectralFeature, to_decibels


class Dct(SpectralFeature):
    """The energy of each frame's discrete cosine transform in equal bands, in decibels.

    The coefficients themselves turn with the frame's phase, and average to zero for any speaker.
    """

    bands: int = Field(32, description="Number of bands", ge=1, le=256)

    def measure(self, samples: Samples, rate: int) -> Matrix:
        from scipy import fft

        length = self.grid(rate).length
        if self.bands > length:
            raise IncompatibleError(
                f"frames of {length} samples cannot fill {self.bands} bands;"
                " lower bands or raise frame_ms"
            )
        coefficients = fft.dct(self.windowed(samples, rate), norm="ortho", overwrite_x=True)
        starts = np.arange(self.bands) * length // self.bands
        return to_decibels(np.add.reduceat(np.square(coefficients), starts, axis=1))
