"""Measured impulse responses, and filtering that keeps the speech's level."""

import math
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from corrupt.audio.clip import Samples, to_samples
from corrupt.audio.filters import Fir, resample
from corrupt.audio.levels import amplitude
from corrupt.audio.reading import read
from corrupt.core.checksums import file_stamp
from corrupt.core.errors import CorruptError
from corrupt.corruptions.sound import Sound, Track

_ONSET_DB = -20.0  # below the peak, as in ISO 3382-1
_RISE_S = 0.001
_RINGING_S = 0.01


def measured_response(path: Path, rate: int) -> Fir:
    """The response in a file, at `rate` and with its gain kept. Time zero is the direct sound."""
    return _measured_response(path, rate, file_stamp(path))


@lru_cache(maxsize=128)
def _measured_response(path: Path, rate: int, stamp: str) -> Fir:
    taps, file_rate = read(path)
    if not taps.any():
        raise CorruptError(f"{path}: the impulse response is all zeros")
    if file_rate != rate:
        # The resampler rings on both sides of a pulse, which may be the file's first sample.
        padded = np.pad(taps, to_samples(_RINGING_S, file_rate))
        taps = resample(padded, file_rate, rate) * np.float32(file_rate / rate)
    return Fir(taps, _direct_arrival(taps, rate))


def _direct_arrival(taps: Samples, rate: int) -> int:
    """The top of the first pulse, which a later reflection may exceed."""
    size = np.abs(taps)
    onset = int(np.argmax(size >= size.max() * amplitude(_ONSET_DB)))
    return onset + int(size[onset : onset + to_samples(_RISE_S, rate) + 1].argmax())


def keeping_level(sound: Sound, fir: Fir) -> Sound:
    """The sound through a filter, with the speech as loud as it was."""
    filtered = sound.filtered(fir)
    return with_gain(filtered, level_gain(sound.speech, filtered.speech))


def level_gain(before: Track, after: Track) -> float:
    """The gain that restores the active level or, where P.56 finds no speech, the RMS level."""
    if math.isfinite(loss_db := before.active_db - after.active_db):
        return amplitude(loss_db)
    return amplitude(loss_db) if math.isfinite(loss_db := before.rms_db - after.rms_db) else 1.0


def with_gain(sound: Sound, gain: float) -> Sound:
    """`sound.scaled`, for speech that has been filtered already and should not be again."""
    return replace(sound.scaled(gain), speech=sound.speech.times(gain))
