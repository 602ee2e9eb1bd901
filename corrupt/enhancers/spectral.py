"""What the enhancers that weight a spectrum by its SNR have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from corrupt.audio.clip import Clip, Samples
from corrupt.audio.levels import amplitude
from corrupt.enhancers.enhancer import Enhancer
from corrupt.enhancers.stft import Spectra, Stft

Bins: TypeAlias = NDArray[np.float32]
Smoothing = Annotated[
    float, Field(ge=0, lt=1, description="Weight of the frame before in the estimate of the SNR.")
]


class SpectralEnhancer(Enhancer):
    """Tracks the noise in each bin of the short-time spectrum, and turns noisy bins down."""

    only_slices: ClassVar[bool] = True

    floor_db: float = Field(-18.0, ge=-100, le=0, description="Lowest gain of a bin, in dB.")

    @abstractmethod
    def gains(self, snr: Bins, floor: np.float32, speech: Bins) -> Bins:
        """A gain for each bin, from its power over the noise's. It may overwrite `snr`.

        A long clip comes in parts. `speech` has a value a bin, to carry from one to the next.
        """

    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        stft = Stft.at(clip.rate)
        parts = self._weighted(stft.analyse_in_parts(clip.samples), n_bins=stft.hop + 1)
        return stft.synthesise_parts(parts, len(clip.samples))

    def _weighted(self, parts: Iterable[Spectra], n_bins: int) -> Iterator[Spectra]:
        from corrupt.enhancers.spectral_loops import posterior_snr

        noise, presence, speech = np.zeros((3, n_bins), np.float32)
        floor = np.float32(amplitude(self.floor_db))
        for n, spectra in enumerate(parts):
            spectra *= self.gains(posterior_snr(spectra, noise, presence, n == 0), floor, speech)
            yield spectra
