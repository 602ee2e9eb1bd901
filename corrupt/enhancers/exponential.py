"""An exponential that the compiler can run eight at a time, which the C library's cannot."""

import numpy as np

from corrupt.core.jit import kernel

# Taylor's series of exp(-x / 16), highest power first.
_SERIES = tuple(np.float32(term) for term in np.cumprod([1, *(-1 / (16 * np.arange(1, 9)))])[::-1])


@kernel
def decay(x: np.float32) -> np.float32:
    """exp(−x) for x ≥ 0, to within 2e-6."""
    x = min(x, np.float32(20))
    value = np.float32(0)
    for term in _SERIES:
        value = value * x + term
    for _ in range(4):
        value *= value
    return value
