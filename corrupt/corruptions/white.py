"""White noise."""

from corrupt.audio.lazy import Signal
from corrupt.core.seeds import gaussians


def white_noise(seed: int, n_samples: int) -> Signal:
    """Gaussian, at 0 dBov."""
    return gaussians(seed, n_samples)
