"""A change of pitch."""

import soxr
from pydantic import Field

from corrupt.audio.clip import fit_length
from corrupt.audio.filters import resample
from corrupt.corruptions.sound import Sound
from corrupt.corruptions.step import Drawn, Step

_LOWEST_WORKING_RATE = 16000  # splices fall on whole samples, which here detunes 5 cents at most


class Pitch(Step):
    """A higher or lower voice at the same pace. The formants move with the pitch.

    The clip is stretched in time, then played as much faster.
    """

    semitones: float = Field(ge=-24, le=24, description="Above zero is higher, and 12 an octave.")

    def apply(self, sound: Sound, drawn: Drawn) -> Sound:
        if self.semitones == 0:
            return sound
        from corrupt.corruptions.wsola import stretch

        mix, ratio = sound.mix, 2 ** (self.semitones / 12)
        rate = max(sound.rate, _LOWEST_WORKING_RATE)
        stretched = stretch(resample(mix, sound.rate, rate), rate, ratio)
        played = soxr.resample(stretched, ratio * rate, sound.rate)
        return sound.joined(fit_length(played, len(mix)))
