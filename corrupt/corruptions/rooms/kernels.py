"""The two loops of the image method that NumPy cannot do quickly."""

import math

import numpy as np
from numpy.typing import NDArray

from corrupt.core.jit import kernel

_FAINTEST = 3e-5  # an image that has lost 90 dB in every band is left out


@kernel
def spread_images(
    grid: NDArray[np.float32],
    squares: NDArray[np.float64],
    gains: NDArray[np.float32],
    strongest: NDArray[np.float32],
    pulses: NDArray[np.float32],
    n_lanes: int,
    reach_m: float,
    cells_per_m: float,
    first_cell: float,
) -> None:
    """Add a pulse for every image to `grid`: cells × lanes, flattened, with a lane for each band.

    Along each axis the images come as the source, then a pair for each order. `squares` holds
    their squared offsets from the microphone, `gains` what the walls leave of them, and
    `strongest` the largest of those. A row of `gains` or `pulses` is cells × lanes as well, so
    that an image is one run of vector instructions.
    """
    n_images, (n_phases, width) = squares.shape[1], pulses.shape
    in_plane = np.empty(width, np.float32)
    for x in range(n_images):
        left = n_images - 2 * ((x + 1) // 2)
        for y in range(left):
            square, strength = squares[0, x] + squares[1, y], strongest[0, x] * strongest[1, y]
            if square > reach_m**2 or strength < _FAINTEST:
                continue
            for lane in range(width):
                in_plane[lane] = gains[0, x, lane] * gains[1, y, lane]
            for z in range(left - 2 * ((y + 1) // 2)):
                distance = math.sqrt(square + squares[2, z])
                if distance > reach_m or strength * strongest[2, z] < _FAINTEST:
                    if z % 2:  # its twin may still count
                        continue
                    break
                time = first_cell + distance * cells_per_m
                cell, spreading = int(time), np.float32(1 / distance)
                # Unsigned indices need no check for wrapping, which would stop vectorisation.
                phase, start = np.uint64((time - cell) * n_phases), np.uint64(cell * n_lanes)
                for lane in range(width):
                    gain = spreading * in_plane[lane] * gains[2, z, lane]
                    grid[start + np.uint64(lane)] += gain * pulses[phase, lane]


@kernel
def high_pass(samples: NDArray[np.float64], cutoff: float) -> None:
    """A second-order Butterworth filter, in place, starting at rest on the first sample.

    `cutoff` is a share of the rate.
    """
    k = math.tan(math.pi * cutoff)
    scale = 1 / (1 + math.sqrt(2) * k + k * k)
    a1, a2 = 2 * (k * k - 1) * scale, (1 - math.sqrt(2) * k + k * k) * scale
    x1 = x2 = samples[0]
    y1 = y2 = 0.0
    for n in range(len(samples)):
        x = samples[n]
        y = scale * (x - 2 * x1 + x2) - a2 * y2 - a1 * y1
        samples[n], x1, x2, y1, y2 = y, x, x1, y, y1
