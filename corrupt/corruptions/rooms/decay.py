"""How long a room rings, and making it ring for as long as was asked."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.filters import Fir
from corrupt.corruptions.rooms import measures
from corrupt.corruptions.rooms.geometry import Point
from corrupt.corruptions.rooms.images import SPEED_OF_SOUND, Shoebox

LENGTH_IN_RT60S = 1.2

_SIXTY_DB = math.log(1e6)
_FEWEST_CROSSINGS = 3
_MOST_IMAGES = 2e8
_TOLERANCE = 0.03
_MOST_SIMULATIONS = 16


def decay_time(size: Point, absorption: NDArray[np.float64]) -> float:
    """The seconds in which the slowest band loses 60 dB, foretold without a simulation.

    Sound decays in each direction at the pace of the surfaces that it meets there (Lehmann and
    Johansson). Sabine and Eyring take the mean pace, and miss the long flutter between hard walls.
    """
    directions, solid_angles = _octant()
    loss = -np.log1p(-absorption.clip(1e-6, 1 - 1e-6)).mean(axis=1)
    pace = directions @ (loss * SPEED_OF_SOUND / np.array(size)[:, None])
    shares = solid_angles[:, None] / pace
    shares /= shares.sum(axis=0)
    seconds = np.zeros(pace.shape[1])
    for _ in range(4):  # Newton's method, on a curve in dB that is nearly straight
        left = shares * np.exp(-np.minimum(pace * seconds, 100))
        total = left.sum(axis=0)
        seconds += (np.log(total) + _SIXTY_DB) * total / (left * pace).sum(axis=0)
    return float(seconds.max())


@cache
def _octant() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Directions and their weights. Gauss's points crowd near the axes, where decay is slowest."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    up, around = np.meshgrid(np.pi / 4 * (nodes + 1), np.pi / 4 * (nodes + 1))
    directions = [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]
    return np.reshape(directions, (3, -1)).T, (np.outer(weights, weights) * np.cos(up)).ravel()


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
    # On average a metre of path covers 1.5 m along the axes; the slowest paths rule the fit.
    loss_per_m = _SIXTY_DB / (1.3 * SPEED_OF_SOUND * rt60)
    too_little, too_much = 0.0, math.inf
    tried = []
    for _ in range(_MOST_SIMULATIONS):
        absorption = -np.expm1(-loss_per_m * np.array([size, size]).T[:, :, None])
        room = Shoebox(size, absorption, rate)
        fir = room.lasting(talker, microphone, LENGTH_IN_RT60S * rt60)
        ratio = float(np.nan_to_num(measures.rt60(fir, rate) / rt60).clip(0.5, 2))
        tried.append((abs(ratio - 1), room, fir))
        if abs(ratio - 1) <= _TOLERANCE:
            break
        too_little, too_much = (loss_per_m, too_much) if ratio > 1 else (too_little, loss_per_m)
        loss_per_m *= ratio
        if not too_little < loss_per_m < too_much:
            loss_per_m = math.sqrt(too_little * too_much)
    return min(tried, key=lambda trial: trial[0])[1:]
