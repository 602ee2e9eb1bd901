"""Compiled statistics of frames."""

import numpy as np
from numpy.typing import NDArray

from corrupt.audio.clip import Samples
from corrupt.core.jit import kernel
from corrupt.features.framing import Matrix


@kernel
def frame_powers(samples: Samples, length: int, hop: int) -> NDArray[np.float32]:
    """The variance of each frame, so that an offset is not taken for sound."""
    powers = np.empty(1 + (len(samples) - length) // hop, np.float32)
    for index in range(len(powers)):
        frame = samples[index * hop : index * hop + length]
        total = squares = np.float32(0)
        for n in range(length):
            value = frame[n] - frame[0]
            total += value
            squares += value * value
        powers[index] = abs(squares - total * total / length) / length
    return powers


@kernel
def moments(frames: Matrix) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The mean and the standard deviation of each column."""
    n_frames, n_columns = frames.shape
    total, squares = np.zeros(n_columns), np.zeros(n_columns)
    for row in range(n_frames):
        for column in range(n_columns):
            value = np.float64(frames[row, column] - frames[0, column])
            total[column] += value
            squares[column] += value * value
    shift = total / n_frames
    deviation = np.sqrt(np.abs(squares / n_frames - shift * shift))
    return (frames[0] + shift).astype(np.float32), deviation.astype(np.float32)


@kernel
def standardise(frames: Matrix) -> Matrix:
    """Columns of mean 0 and variance 1. A constant column becomes 0."""
    mean, deviation = moments(frames)
    scale = np.float32(1) / np.maximum(deviation, np.float32(1e-6))
    out = np.empty_like(frames)
    for row in range(len(frames)):
        for column in range(len(mean)):
            out[row, column] = (frames[row, column] - mean[column]) * scale[column]
    return out


@kernel
def sliding_ranks(tracks: Matrix, width: int) -> NDArray[np.int32]:
    """2 × rank − 1 of each value among the `width` around it, as frames × tracks.

    Ties share their mean rank. Values near an end are ranked in the first or last full window.
    """
    n_tracks, n_frames = tracks.shape
    ranks = np.empty((n_frames, n_tracks), np.int32)
    for track in range(n_tracks):
        for frame in range(n_frames):
            start = min(max(frame - width // 2, 0), n_frames - width)
            window, value = tracks[track, start : start + width], tracks[track, frame]
            count = np.int32(0)
            for n in range(width):
                count = np.int32(count + (window[n] < value) + (window[n] <= value))
            ranks[frame, track] = count
    return ranks
