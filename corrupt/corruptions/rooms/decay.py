"""How long a room rings, and making it ring for as long as was asked."""

import math

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.filters import Fir
from corrupt.core.errors import CorruptError
from corrupt.corruptions.rooms import measures
from corrupt.corruptions.rooms.geometry import Point
from corrupt.corruptions.rooms.images import SPEED_OF_SOUND, Shoebox

LENGTH_IN_RT60S = 1.2

_SIXTY_DB = math.log(1e6)
_FEWEST_CROSSINGS = 3
_MOST_IMAGES = 2e8
_AXIAL_METRES = 1.37  # covered by a metre of the paths that rule T30; 1.5 over all directions
_TOLERANCE, _WORST_MISS = 0.03, 0.1
_MOST_SIMULATIONS = 16


def slowest_decay(size: Point, absorption: NDArray[np.float64]) -> float:
    """The seconds in which the slowest band loses 60 dB along the slowest axis.

    No path dies away more slowly, so this bounds the RT60. Sabine's and Eyring's times do not:
    they miss the flutter between two hard surfaces.
    """
    # The cap leaves time for the first echoes off a hard surface that faces a perfect absorber.
    loss = (-np.log1p(-absorption.clip(1e-9, 0.99))).mean(axis=1).min(axis=1)
    return float(_SIXTY_DB / SPEED_OF_SOUND * np.divide(size, loss).max())


def shortest_rt60(size: Point) -> float:
    """Below this the sound is gone after a few echoes, which make no decay."""
    return _FEWEST_CROSSINGS * max(size) / SPEED_OF_SOUND


def longest_rt60(size: Point) -> float:
    """Above this there are too many images to add up."""
    reach_m = math.cbrt(_MOST_IMAGES * math.prod(size) * 3 / (4 * math.pi))
    return reach_m / (LENGTH_IN_RT60S * SPEED_OF_SOUND)


def with_rt60(
    size: Point, talker: Point, microphone: Point, rt60: float, rate: int
) -> tuple[Shoebox, Fir]:
    """The room, and the talker's response in it, whose measured T30 comes nearest to `rt60`.

    Each pair of surfaces absorbs in proportion to the distance between them, so that sound decays
    alike along every axis, as in a furnished room, and does not flutter along the longest.
    """
    loss_per_m = _SIXTY_DB / (_AXIAL_METRES * SPEED_OF_SOUND * rt60)
    spans = np.repeat(size, 2).reshape(3, 2, 1)
    too_little, too_much = 0.0, math.inf
    tried = []
    for _ in range(_MOST_SIMULATIONS):
        room = Shoebox(size, -np.expm1(-loss_per_m * spans), rate)
        fir = room.lasting(talker, microphone, LENGTH_IN_RT60S * rt60)
        ratio = float(np.nan_to_num(measures.rt60(fir, rate) / rt60).clip(0.5, 2))
        tried.append((abs(ratio - 1), room, fir))
        if abs(ratio - 1) <= _TOLERANCE:
            break
        too_little, too_much = (loss_per_m, too_much) if ratio > 1 else (too_little, loss_per_m)
        loss_per_m *= ratio
        if not too_little < loss_per_m < too_much:
            loss_per_m = math.sqrt(too_little * too_much)
    miss, room, fir = min(tried, key=lambda trial: trial[0])
    if miss > _WORST_MISS:
        raise CorruptError(
            f"the drawn room has too few echoes in {rt60:g} s to meet that rt60 within "
            f"{_WORST_MISS:.0%}; ask for a longer one or a smaller size"
        )
    return room, fir
