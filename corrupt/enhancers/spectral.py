"""What the enhancers that weight a spectrum by its SNR have in common."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from corrupt.audio.clip import Clip, Samples
from corrupt.audio.levels import amplitude
from corrupt.enhancers.enhancer import Enhancer
from corrupt.enhancers.stft import Stft

Smoothing = Annotated[
    float, Field(ge=0, lt=1, description="Weight of the frame before in the estimate of the SNR.")
]


class SpectralEnhancer(Enhancer):
    """Tracks the noise in each bin of the short-time spectrum, and turns noisy bins down."""

    floor_db: float = Field(-18.0, ge=-100, le=0, description="Lowest gain of a bin, in dB.")

    @abstractmethod
    def gains(self, snr: NDArray[np.float32], floor: np.float32) -> NDArray[np.float32]:
        """A gain for each bin, from its power over the noise's. It may overwrite `snr`."""

    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        from corrupt.enhancers.spectral_loops import posterior_snr

        stft = Stft.at(clip.rate)
        spectra = stft.analyse(clip.samples)
        spectra *= self.gains(posterior_snr(spectra), np.float32(amplitude(self.floor_db)))
        return stft.synthesise(spectra, len(clip.samples))
