"""Power spectral subtraction with a floor (Berouti, Schwartz and Makhoul, 1979)."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from corrupt.enhancers.spectral import SpectralEnhancer


class SpectralSubtraction(SpectralEnhancer):
    """Subtract a multiple of the tracked noise's power from each bin."""

    factor: float = Field(4.0, gt=0, le=100, description="How many times the noise is subtracted.")

    def gains(self, snr: NDArray[np.float32], floor: np.float32) -> NDArray[np.float32]:
        return np.asarray(np.sqrt(np.maximum(1 - self.factor / snr, floor**2)))
