import numpy as np
import pytest
import soundfile

import corrupt
from corrupt.audio.writing import encode

TONE = np.sin(np.arange(16000) / 5) / 2


def test_paths_may_be_text(tmp_path):
    path = str(tmp_path / "tone.wav")
    corrupt.write(path, TONE, 16000)
    samples, rate = corrupt.read(path)
    np.testing.assert_allclose(samples, TONE, atol=2**-15)
    clip = corrupt.Chain("noise:hum,snr=5", {"hum": path})(samples, rate)
    again = corrupt.replay(samples, rate, clip.record, {"hum": path})
    assert np.array_equal(again.samples, clip.samples)


def test_integers_are_written_as_they_are(tmp_path):
    pcm = np.array([-32768, -3, 0, 1000, 32767], np.int16)
    corrupt.write(tmp_path / "a.flac", pcm, 8000)
    assert np.array_equal(soundfile.read(tmp_path / "a.flac", dtype="int16")[0], pcm)


@pytest.mark.parametrize(
    ("samples", "bits", "message"),
    [
        (TONE * 3, 16, "would clip"),
        (TONE * np.nan, 16, "NaN"),
        (TONE, 32, "16 or 24"),
        (np.stack([TONE, TONE]), 16, "one channel"),
    ],
)
def test_what_would_be_written_wrong_is_refused(tmp_path, samples, bits, message):
    with pytest.raises(corrupt.CorruptError, match=f"a.wav: .*{message}"):
        corrupt.write(tmp_path / "a.wav", samples, 16000, bits)
    assert not (tmp_path / "a.wav").exists()


@pytest.mark.parametrize(("channels", "rate"), [(9, 16000), (1, 100_001)])
def test_what_flac_cannot_hold_is_named(channels, rate):
    with pytest.raises(corrupt.CorruptError, match="write WAV"):
        encode(np.zeros((100, channels), np.int16), rate, "flac")
