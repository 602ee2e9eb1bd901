"""A change of level."""

from pydantic import Field

from corrupt.audio.levels import amplitude
from corrupt.corruptions.sound import Sound
from corrupt.corruptions.step import Drawn, Step


class Gain(Step):
    """Louder or quieter, speech and noise alike."""

    db: float = Field(ge=-100, le=100, description="The gain in dB.")

    def apply(self, sound: Sound, drawn: Drawn) -> Sound:
        return sound.scaled(amplitude(self.db))
