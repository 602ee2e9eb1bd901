"""White noise."""

from corrupt.audio.lazy import Signal, computed
from corrupt.core.seeds import gaussians


def white_noise(seed: int, n_samples: int) -> Signal:
    """Gaussian, at 0 dBov."""
    return computed(n_samples, lambda start, stop: gaussians(seed, stop - start, start=start))
