"""95% intervals from resampling speakers, since trials that share a speaker are correlated."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from corrupt.core.seeds import Dice, uniforms

ALPHA = 0.05


@lru_cache(maxsize=4)
def speaker_copies(n_speakers: int, seed: int, n_resamples: int) -> NDArray[np.int32]:
    """How often each speaker is drawn, as speakers × (1 + resamples).

    Column 0 is the sample itself, with everybody once.
    """
    copies = np.ones((n_speakers, 1 + n_resamples), np.int32)
    draws = uniforms(Dice((seed,)).seed("speakers"), n_resamples * n_speakers)
    for column, drawn in enumerate(draws.reshape(n_resamples, n_speakers), 1):
        picks = (drawn.astype(np.float64) * n_speakers).astype(np.intp)
        copies[:, column] = np.bincount(picks, minlength=n_speakers)
    copies.setflags(write=False)
    return copies


def reach(n_speakers: Any) -> Any:
    """Half a 95% interval in bootstrap deviations: Student's t, and n − 1 in place of n."""
    return special.stdtrit(n_speakers - 1, 1 - ALPHA / 2) * np.sqrt(n_speakers / (n_speakers - 1))


def rate_interval(
    rate: float, replicates: NDArray[Any], n_speakers: int, n_independent: float
) -> tuple[float, float]:
    """Wilson's interval at the sample size that the replicates imply (after Korn and Graubard).

    That size is at most `n_independent`, what the trials would be worth if nothing tied them
    together. So a sample with no errors, whose replicates are all alike, still has a width.
    """
    drawn = replicates[~np.isnan(replicates)]
    variance, binomial = float(np.mean((drawn - rate) ** 2)), rate * (1 - rate)
    size = min(n_independent, binomial / variance) if variance * binomial > 0 else n_independent
    pull = float(reach(n_speakers)) ** 2 / size
    centre, half = rate + pull / 2, math.sqrt(pull * binomial + pull**2 / 4)
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return max(0.0, min(low, rate)), min(1.0, max(high, rate))
