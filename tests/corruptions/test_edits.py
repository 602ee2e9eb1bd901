"""Packet loss, clipping, gain and crop, and every channel on awkward clips."""

import json

import numpy as np
import pytest
from scipy import ndimage

from corrupt import Chain, CorruptError, replay
from corrupt.corruptions.rendering import Renderer

NOISE = np.random.default_rng(0).normal(0, 0.1, 64000).astype(np.float32)
CHANNELS = [
    *("mask:n95", "distance:2", "handset:irs", "handset:g712_iir4,rate=8000", "band_limit:3000"),
    *("codec:mulaw", "codec:alaw", "codec:gsm", "codec:opus", "codec:mp3", "pitch:-7", "pitch:7"),
    *("evc", "clipping", "gain:-6", "packet_loss:0.2,packet_ms=5"),
]


def measured(clip):
    return clip.record["steps"][-1]["measured"]


@pytest.mark.parametrize(
    ("share", "burst", "n_lost", "n_bursts"),
    [(0.1, 1, 20, 20), (0.2, 4, 40, 10), (0.001, 1, 1, 1), (0.9, 1, 180, 21), (0, 1, 0, 0)],
)
def test_packet_loss_is_exact_in_every_clip(share, burst, n_lost, n_bursts):
    for key in range(10):
        clip = Chain(f"packet_loss:{share},burst={burst}")(NOISE, 16000, key)
        packets = clip.samples.reshape(200, 320)
        lost = ~packets.any(axis=1)
        assert (lost.sum(), ndimage.label(lost)[1]) == (n_lost, n_bursts)
        assert measured(clip) == {"share": n_lost / 200, "bursts": n_bursts}
        np.testing.assert_array_equal(packets[~lost], NOISE.reshape(200, 320)[~lost])


def test_any_packet_may_be_lost():
    chain = Chain("packet_loss:0.1")
    lost = np.mean([chain(NOISE[:3200], 8000, key).samples[::160] == 0 for key in range(500)], 0)
    np.testing.assert_allclose(lost, 0.1, atol=0.05)


@pytest.mark.parametrize("share", [0.01, 0.3])
def test_clipping_cuts_at_the_quantile(share):
    clip, threshold = Chain(f"clipping:{share}")(NOISE, 16000), np.quantile(abs(NOISE), 1 - share)
    np.testing.assert_allclose(clip.samples, NOISE.clip(-threshold, threshold), atol=1e-4)
    assert measured(clip)["share"] == np.mean(clip.samples != NOISE) == share


def test_gain():
    np.testing.assert_allclose(Chain("gain:-20")(NOISE, 16000).samples, NOISE / 10, rtol=1e-6)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("crop:1", NOISE[:16000]),
        ("crop:1,position=1", NOISE[-16000:]),
        ("crop:2,position=0.5", NOISE[16000:48000]),
        ("crop:5", np.pad(NOISE, (0, 16000))),
        ("crop:5,shorter=keep", NOISE),
    ],
    ids=range(5),
)
def test_crop(step, expected):
    np.testing.assert_array_equal(Chain(step)(NOISE, 16000).samples, expected)


def test_crop_cuts_the_references_and_keeps_the_sound_level():
    fading = NOISE * np.linspace(1, 0.01, len(NOISE), dtype=np.float32)
    renderer, chain = Renderer(fading, 16000), "handset:g712,rate=8000 noise:awgn,snr=5"
    Chain(chain).render(renderer, "key", 0)
    whole = renderer.sound
    Chain(f"{chain} crop:2,position=1 crop:1,position=1").render(renderer, "key", 0)
    cut = renderer.sound
    np.testing.assert_array_equal(cut.source.samples, fading[-16000:])
    for track in ("speech", "noise", "emitted"):
        expected = getattr(whole, track).samples[-8000:]
        np.testing.assert_array_equal(getattr(cut, track).samples, expected)
    assert cut.level_of(55) == whole.level_of(55)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
@pytest.mark.parametrize("step", CHANNELS)
def test_silence_and_short_clips(step, rate):
    chain, short = Chain(step), NOISE[: rate // 50]
    # A-law and GSM have no code for zero.
    assert np.abs(chain(np.zeros(rate // 4), rate).samples).max() < 0.001
    clip = chain(short, rate)
    assert len(clip.samples) == clip.rate // 50 and clip.samples.dtype == np.float32
    assert 0.003 < clip.samples.std() < 0.15
    again = replay(short, rate, json.loads(json.dumps(clip.record, allow_nan=False)))
    np.testing.assert_array_equal(again.samples, clip.samples)


@pytest.mark.parametrize(
    ("step", "samples", "cause"),
    [
        ("microphone:phone", np.zeros(16000), "silent"),
        ("microphone:phone", NOISE[:320], "no active speech"),
        ("packet_loss:0.1", NOISE[:320], "single packet"),
        ("clipping:0.5", np.pad(NOISE[:100], 1000), "would leave silence"),
    ],
    ids=range(4),
)
def test_what_cannot_be_done_is_refused(step, samples, cause):
    with pytest.raises(CorruptError, match=cause):
        Chain(step)(samples, 16000)
