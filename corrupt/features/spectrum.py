"""Features that start from the energies of a filter bank."""

from functools import cache
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from corrupt.audio.clip import Samples
from corrupt.core.errors import CorruptError, IncompatibleError
from corrupt.features.banks import Bank
from corrupt.features.framing import Matrix, SpectralFeature, hamming


class BankFeature(SpectralFeature):
    """A feature of the power spectrum, summed in bands up to half the rate."""

    within_frames: ClassVar[bool] = False
    """Whether each frame loses its mean and is pre-emphasised by itself."""

    bands: int = Field(40, description="Number of filters", ge=2, le=256)

    def taper(self, length: int) -> Samples:
        """The window on a frame."""
        return hamming(length)

    def energies(self, samples: Samples, rate: int, bank: Bank, low_hz: float = 0) -> Matrix:
        """Frames × bands."""
        from corrupt.features.spectrum_kernels import band_energies, fft_tables

        grid = self.grid(rate)
        size = fft_size(grid.length)
        weights, reach = sample_bank(bank, self.bands, low_hz, rate, size)
        window, (roots, rows) = self.taper(grid.length), fft_tables(size)
        emphasis = float(self.preemphasis), self.within_frames
        return band_energies(samples, *emphasis, window, grid.hop, weights, reach, roots, rows)


class CepstralFeature(BankFeature):
    """The cosine transform of compressed band energies."""

    coefficients: int = Field(20, description="Number of coefficients, from c0", ge=1, le=256)

    @model_validator(mode="after")
    def _enough_bands(self) -> Self:
        if self.coefficients > self.bands:
            raise CorruptError(
                f"{self.bands} bands cannot give {self.coefficients} coefficients; raise bands"
            )
        return self

    def cepstra(self, compressed: Matrix) -> Matrix:
        return compressed @ _cosines(self.bands, self.coefficients)


def fft_size(length: int) -> int:
    """The least power of two that holds a frame."""
    return 1 << (length - 1).bit_length()


@cache
def sample_bank(
    bank: Bank, n_bands: int, low_hz: float, rate: int, size: int
) -> tuple[Matrix, NDArray[np.intp]]:
    """The bank's weights, and for each bin the run of bands that it reaches."""
    weights = bank(np.linspace(0, rate / 2, size // 2 + 1), n_bands, low_hz).astype(np.float32)
    used = weights > 0
    if not used.any(axis=0).all():
        raise IncompatibleError(
            f"{n_bands} bands are too narrow for such short frames at {rate} Hz;"
            " lower bands or raise frame_ms"
        )
    ends = (n_bands - used[:, ::-1].argmax(axis=1)) * used.any(axis=1)
    return weights, np.column_stack([used.argmax(axis=1), ends])


@cache
def _cosines(n_bands: int, n_coefficients: int) -> Matrix:
    """The first columns of the orthonormal DCT-II."""
    angles = np.pi / n_bands * np.outer(np.arange(n_bands) + 0.5, np.arange(n_coefficients))
    basis = np.cos(angles)
    return np.asarray(basis / np.linalg.norm(basis, axis=0), np.float32)
