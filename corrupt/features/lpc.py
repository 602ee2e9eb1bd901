"""Linear prediction coefficients."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from corrupt.audio.clip import Samples
from corrupt.features.framing import Matrix, SpectralFeature

_NOISE_FLOOR = 1e-9  # keeps the equations solvable for a pure tone


class Lpc(SpectralFeature):
    """Linear prediction coefficients, by the autocorrelation method.

    The columns are a₁ … aₚ of the inverse filter 1 + a₁z⁻¹ + … + aₚz⁻ᵖ.
    """

    coefficients: int = Field(16, description="Order of the predictor", ge=1, le=128)

    def measure(self, samples: Samples, rate: int) -> Matrix:
        frames = self.windowed(samples, rate).astype(np.float64)
        lags = [np.vecdot(frames[:, n:], frames[:, :-n]) for n in range(1, self.coefficients + 1)]
        energy = np.vecdot(frames, frames) * (1 + _NOISE_FLOOR) + np.finfo(np.float32).tiny
        return np.ascontiguousarray(_levinson(np.array(lags) / energy).T, np.float32)


def _levinson(correlations: NDArray[Any]) -> NDArray[Any]:
    """Levinson and Durbin's recursion on normalised lags 1 … p, for all columns at once."""
    inverse, error = np.zeros_like(correlations), np.ones(correlations.shape[1])
    for order in range(len(correlations)):
        known = inverse[:order]
        predicted = np.einsum("lf,lf->f", known[::-1], correlations[:order])
        reflection = -(correlations[order] + predicted) / error
        known += reflection * known[::-1]
        inverse[order] = reflection
        error *= 1 - reflection**2
    return inverse
