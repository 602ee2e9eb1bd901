"""Speech and audio codecs, through libsndfile."""

import io
from functools import cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import soundfile
from numpy.typing import NDArray
from pydantic import Field, model_validator

from corrupt.audio.clip import Samples, fit_length
from corrupt.audio.filters import convolve, resample
from corrupt.audio.levels import headroom_gain
from corrupt.audio.writing import to_pcm
from corrupt.core.errors import CorruptError
from corrupt.corruptions.sound import Sound
from corrupt.corruptions.step import Drawn, Step

_DEFAULT_KBPS = 24.0
_KBPS = {"opus": (6, 256), "mp3": (8, 320)}

_GSM_RATE, _GSM_KBPS = 8000, 13.0
_OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
_MP3_LADDERS = {
    **dict.fromkeys((8000, 11025, 12000), (8, 16, 24, 32, 40, 48, 56, 64)),
    **dict.fromkeys(
        (16000, 22050, 24000), (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
    ),
    **dict.fromkeys(
        (32000, 44100, 48000), (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
    ),
}
"""The bit rates that LAME offers at each sampling rate: MPEG 2.5, 2 and 1."""


class _Decoded(NamedTuple):
    samples: Samples
    kbps: float


class Codec(Step):
    """Encoding and decoding. The clip keeps its rate, its duration and its timing."""

    kind: Literal["none", "mulaw", "alaw", "gsm", "opus", "mp3"] = Field(
        description="G.711's two laws, GSM 06.10 full rate, Opus or MP3."
    )
    kbps: float | None = Field(
        None, description="Bit rate of opus (6 to 256) or mp3 (8 to 320); by default 24."
    )

    @model_validator(mode="after")
    def _check_bit_rate(self) -> Self:
        if self.kbps is None:
            return self
        if self.kind not in _KBPS:
            raise CorruptError(f"{self.kind} has a fixed bit rate; leave kbps out")
        lowest, highest = _KBPS[self.kind]
        if not lowest <= self.kbps <= highest:
            raise CorruptError(f"{self.kind} takes {lowest} to {highest} kbps, not {self.kbps:g}")
        return self

    def apply(self, sound: Sound, drawn: Drawn) -> Sound:
        if self.kind == "none":
            return sound
        mix, rate = sound.mix, self._codec_rate(sound.rate)
        given = resample(mix, sound.rate, rate)
        gain = np.float32(headroom_gain(given))
        decoded = self._transcode(given * gain, rate)
        heard = resample(decoded.samples / gain, rate, sound.rate)
        return sound.joined(fit_length(heard, len(mix))).noting(kbps=decoded.kbps, rate=rate)

    def _codec_rate(self, rate: int) -> int:
        """The lowest rate of the codec that holds the clip's band, or else its highest."""
        match self.kind:
            case "gsm":
                offered = [_GSM_RATE]
            case "opus":
                offered = list(_OPUS_RATES)
            case "mp3":
                offered = [r for r, ladder in _MP3_LADDERS.items() if self._mp3_kbps in ladder]
            case _:
                offered = [rate]
        return next((r for r in offered if r >= rate), offered[-1])

    @property
    def _mp3_kbps(self) -> int:
        offered = sorted(set().union(*_MP3_LADDERS.values()))
        return min(offered, key=lambda kbps: abs(kbps - (self.kbps or _DEFAULT_KBPS)))

    def _transcode(self, samples: Samples, rate: int) -> _Decoded:
        match self.kind:
            case "gsm":
                content = _encode(to_pcm(samples, 16), rate, "WAV", "GSM610")
                return _Decoded(_decode(content), _GSM_KBPS)
            case "opus":
                return _opus(samples, rate, self.kbps or _DEFAULT_KBPS)
            case "mp3":
                return _mp3(samples, rate, self._mp3_kbps)
            case law:
                return _Decoded(_g711_table(law).take(to_pcm(samples, 16)), 8 * rate / 1000)


@cache
def _g711_table(law: str) -> Samples:
    """What each 16-bit value decodes to, with negative values counted from the end.

    The ITU's code takes a negative value's magnitude as its one's complement, and libsndfile as
    its two's complement, so only the positive half comes from libsndfile.
    """
    subtype = {"mulaw": "ULAW", "alaw": "ALAW"}[law]
    positive = _decode(_encode(np.arange(2**15, dtype=np.int16), _GSM_RATE, "WAV", subtype))
    return np.concatenate([positive, -positive[::-1]])


def _opus(samples: Samples, rate: int, kbps: float) -> _Decoded:
    """Ogg states the delay, and the decoder removes it. The bit rate varies about `kbps`."""
    content = _encode(samples, rate, "OGG", "OPUS", compression_level=_level(kbps, *_KBPS["opus"]))
    after_headers = content.split(b"OggS", 3)[3]
    return _Decoded(_decode(content), 8 * len(after_headers) * rate / len(samples) / 1000)


def _mp3(samples: Samples, rate: int, kbps: int) -> _Decoded:
    delay, gain = _mp3_delay_and_gain(rate, kbps)
    return _Decoded(_raw_mp3(samples, rate, kbps)[delay:] / gain, float(kbps))


@cache
def _mp3_delay_and_gain(rate: int, kbps: int) -> tuple[int, float]:
    """Measured with a sweep from 300 to 1500 Hz, which every bit rate carries well.

    LAME states its delay only where a frame has room for that, and turns the level down by an
    amount that depends on the bit rate.
    """
    seconds = np.arange(rate) / rate
    phase = 2 * np.pi * (300 * seconds + 600 * seconds**2)
    sweep = (0.1 * np.hanning(rate) * np.sin(phase)).astype(np.float32)
    likeness = convolve(_raw_mp3(sweep, rate, kbps), sweep[::-1])[rate - 1 :]
    return int(likeness.argmax()), float(likeness.max() / np.square(sweep).sum())


def _raw_mp3(samples: Samples, rate: int, kbps: int) -> Samples:
    level = _level(kbps, _MP3_LADDERS[rate][0], _MP3_LADDERS[rate][-1])
    options = {"compression_level": min(level, 0.999), "bitrate_mode": "CONSTANT"}  # 1 is refused
    return _decode(_encode(samples, rate, "MP3", "MPEG_LAYER_III", **options))


def _level(kbps: float, lowest: float, highest: float) -> float:
    """libsndfile's compression level, which runs from a codec's highest bit rate to its lowest."""
    return (highest - kbps) / (highest - lowest)


def _encode(samples: NDArray[Any], rate: int, format: str, subtype: str, **options: Any) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format, **options)
    return file.getvalue()


def _decode(content: bytes) -> Samples:
    samples: Samples = soundfile.read(io.BytesIO(content), dtype="float32")[0]
    return samples
