"""Applying drawn steps to one utterance, and writing down what happened."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from corrupt.audio.clip import Clip, Samples
from corrupt.audio.lazy import LONG_CLIP_SAMPLES
from corrupt.audio.levels import decibels, headroom_gain
from corrupt.core.errors import CorruptError
from corrupt.core.formats import RECORD
from corrupt.corruptions.snr import Snr
from corrupt.corruptions.sound import Sound, Track
from corrupt.corruptions.step import Step

DrawnStep: TypeAlias = tuple[Step, dict[str, Any]]
"""A step with no ranges left, and its entry in the record."""

# Rounding to 16 bits adds noise at −101 dBov, which moves a level of −80 by 0.03 dB.
_QUIETEST_NOISE_IN_16_BITS_DB = -80.0
_QUIETEST_SPEECH_IN_16_BITS_DB = -55.0


class Renderer:
    """Makes versions of one utterance, and reuses the steps that one shares with the last."""

    def __init__(self, samples: Samples, rate: int) -> None:
        source = Track(samples, rate)
        self._entries: list[dict[str, Any]] = []
        self._sounds = [Sound(source, source)]

    @property
    def sound(self) -> Sound:
        """The latest version before its final gain, with speech and noise apart."""
        return self._sounds[-1]

    def render(self, steps: Sequence[DrawnStep], **notes: object) -> Clip:
        source = self._sounds[0].source
        if is_long := len(source) > LONG_CLIP_SAMPLES:
            del self._entries[:], self._sounds[1:]
        for n, (step, entry) in enumerate(steps):
            if self._entries[n : n + 1] != [entry]:
                del self._entries[n:], self._sounds[n + 1 :]
                self._sounds.append(step.apply(self.sound.unmeasured, entry["drawn"]))
                self._entries.append(entry)
                if is_long and n:
                    self._sounds[n] = Sound(source, source, measured=self._sounds[n].measured)
        del self._entries[len(steps) :], self._sounds[len(steps) + 1 :]

        mix = self.sound.mix
        if not (gain := headroom_gain(mix)) > 0:
            raise CorruptError("the chain gave NaN or infinite samples")
        record = {
            "format": RECORD.version,
            **notes,
            "steps": [
                {**entry, "measured": _plain(sound.measured)}
                for entry, sound in zip(self._entries, self._sounds[1:], strict=True)
            ],
            "synthetic": any(step.synthetic for step, _ in steps),
            "rate": self.sound.rate,
            "gain_db": decibels(gain**2),
            **_plain({"snr_db": self._output_snr(steps)}),
            "bits": self._bits(decibels(gain**2)),
        }
        # Later versions share the speech's samples, so the caller gets an array of their own.
        if mix is self.sound.speech.signal:
            mix = mix * np.float32(gain)
        elif gain != 1:
            mix *= np.float32(gain)
        return Clip(mix, self.sound.rate, record)

    def _output_snr(self, steps: Sequence[DrawnStep]) -> float | None:
        """As the last step that set an SNR defines one."""
        if self.sound.noise is None:
            return None
        snr = Snr()
        for (step, _), after in zip(steps, self._sounds[1:], strict=True):
            if isinstance(step, Snr) and "snr_db" in after.measured:
                snr = step
        return snr.speech_level(self.sound.speech) - snr.noise_level(self.sound.noise)

    def _bits(self, gain_db: float) -> int:
        speech, noise = self.sound.speech, self.sound.noise
        if noise is None:
            return 24 if speech.rms_db + gain_db < _QUIETEST_SPEECH_IN_16_BITS_DB else 16
        return 24 if noise.rms_db + gain_db < _QUIETEST_NOISE_IN_16_BITS_DB else 16


def _plain(measured: dict[str, Any]) -> dict[str, Any]:
    """Values that JSON can hold: a level that could not be measured is null."""
    return {
        key: (float(value) if math.isfinite(value) else None)
        if isinstance(value, float | np.floating)
        else value
        for key, value in measured.items()
    }
