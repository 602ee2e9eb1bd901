"""Features of 8 s of speech.

Our side is the whole of a plain call: input checks, voice detection, normalisation and pooling.
A peer computes the coefficients alone, from a filter bank that was built beforehand. Both have
25 ms frames every 10 ms, a 512-point FFT, 40 bands and 20 coefficients.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from evaluation.benchmark.case import RATE, Case, Inputs, Side

BANDS, COEFFICIENTS, FRAME, HOP, FFT_SIZE = 40, 20, 400, 160, 512


def ours(spec: str) -> Side:
    def set_up(inputs: Inputs) -> Callable[[], Any]:
        import corrupt

        feature, speech = corrupt.feature(spec), inputs.speech()
        return lambda: feature(speech, RATE)

    return set_up


def librosa_mfcc(inputs: Inputs) -> Callable[[], Any]:
    import librosa

    # librosa centres a frame in the FFT's length.
    speech = np.pad(inputs.speech(), (FFT_SIZE - FRAME) // 2)
    bank = librosa.filters.mel(sr=RATE, n_fft=FFT_SIZE, n_mels=BANDS)
    window = librosa.filters.get_window("hamming", FRAME).astype(np.float32)

    def work() -> Any:
        emphasised = speech[1:] - np.float32(0.97) * speech[:-1]
        spectra = librosa.stft(
            emphasised,
            n_fft=FFT_SIZE,
            hop_length=HOP,
            win_length=FRAME,
            window=window,
            center=False,
        )
        levels = librosa.power_to_db(bank @ np.abs(spectra) ** 2, top_db=None)
        return librosa.feature.mfcc(S=levels, n_mfcc=COEFFICIENTS).T

    return work


def lhotse_mfcc(inputs: Inputs) -> Callable[[], Any]:
    import torch
    from lhotse import Mfcc, MfccConfig

    torch.set_num_threads(1)
    config = MfccConfig(
        window_type="hamming", snip_edges=True, num_filters=BANDS, num_ceps=COEFFICIENTS
    )
    extractor, speech = Mfcc(config), inputs.speech()
    return lambda: extractor.extract(speech, RATE)


def spafe(name: str, low_hz: int) -> Side:
    def set_up(inputs: Inputs) -> Callable[[], Any]:
        from spafe.fbanks.gammatone_fbanks import gammatone_filter_banks
        from spafe.features.gfcc import gfcc
        from spafe.features.pncc import pncc

        function, speech = {"gfcc": gfcc, "pncc": pncc}[name], inputs.speech()
        bank = gammatone_filter_banks(BANDS, FFT_SIZE, RATE, low_hz)[0].astype(np.float32)
        return lambda: function(speech, RATE, COEFFICIENTS, nfilts=BANDS, fbanks=bank)

    return set_up


def alike(least: float) -> Callable[[Any, Any], bool]:
    """The same frames, and a spectral tilt (c1) that moves alike: banks and scales differ."""
    return lambda our, peer: (
        our.shape == peer.shape and bool(np.corrcoef(our[:, 1], peer[:, 1])[0, 1] > least)
    )


# Voice detection runs as ever, but keeps every frame, so that the outputs can be compared.
MFCC, GTCC = ours("mfcc:vad_db=200"), ours("gtcc:vad_db=200")

CASES = [
    Case("MFCC", MFCC, lhotse_mfcc, "lhotse", 2, alike(0.9)),
    Case("MFCC, against librosa", MFCC, librosa_mfcc, "librosa", 2, alike(0.999)),
    Case("Gammatone cepstra", GTCC, spafe("gfcc", 50), "spafe", 5, alike(0.5)),
    Case("PNCC", ours("pncc"), spafe("pncc", 200), "spafe", 80, alike(0.5)),
]
