"""Kaldi's filterbank, which most pretrained speaker models were trained on."""

from functools import cache
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from corrupt.audio.clip import Samples
from corrupt.features.banks import kaldi_bank
from corrupt.features.framing import Matrix
from corrupt.features.spectrum import BankFeature

_LOW_HZ = 20


class Fbank(BankFeature):
    """Kaldi's log-mel filterbank, without dither.

    Edges are snipped, and bands start at 20 Hz. Kaldi rounds a frame's length down, so the two
    differ by a sample at 22.05 and 44.1 kHz.
    """

    within_frames: ClassVar[bool] = True

    bands: int = Field(80, description="Number of filters", ge=3, le=256)
    window: Literal["povey", "hamming"] = Field("povey", description="Window on each frame")
    scale: float = Field(32768, description="What a full-scale sample counts as", ge=1, le=32768)

    def taper(self, length: int) -> Samples:
        return _window(self.window, length, self.scale)

    def measure(self, samples: Samples, rate: int) -> Matrix:
        energies = self.energies(samples, rate, kaldi_bank, _LOW_HZ)
        return np.asarray(np.log(np.maximum(energies, np.finfo(np.float32).eps)))


@cache
def _window(name: str, length: int, scale: float) -> Samples:
    window = np.hamming(length) if name == "hamming" else np.hanning(length) ** 0.85
    return (scale * window).astype(np.float32)
