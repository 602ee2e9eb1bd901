"""The adaptive filters, the blind enhancers and the quality metrics, on 8 s of noisy speech."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evaluation.benchmark.case import RATE, Case, Inputs

Work = Callable[[], Any]


def _signals(inputs: Inputs) -> tuple[Any, Any]:
    """Speech in white noise at 5 dB, and the speech."""
    clean = inputs.speech()
    noise = np.random.default_rng(0).standard_normal(len(clean), np.float32)
    return clean + noise * clean.std() * 10 ** (-5 / 20), clean


def _enhancer(spec: str, inputs: Inputs) -> Work:
    import corrupt

    noisy, clean = _signals(inputs)
    return partial(corrupt.enhancer(spec), noisy, RATE, clean=clean)


def _padasip_lms(inputs: Inputs) -> Work:
    from padasip.filters import FilterLMS

    noisy, clean = _signals(inputs)
    history = sliding_window_view(np.pad(noisy, (511, 0)), 512)
    return lambda: FilterLMS(512, mu=0.01, w="zeros").run(clean, history)[0]


def _pyroomacoustics_nlms(inputs: Inputs) -> Work:
    from pyroomacoustics.adaptive import NLMS

    noisy, clean = _signals(inputs)

    def work() -> Any:
        # It keeps no estimates, so only its last one is formed, to compare with ours.
        peer = NLMS(256, mu=0.2)
        for x, d in zip(noisy[:-1], clean[:-1], strict=True):
            peer.update(x, d)
        return peer.w @ noisy[:-257:-1]

    return work


def _numpy_klms(step: float, width: float, normalised: bool, inputs: Inputs) -> Work:
    noisy, clean = _signals(inputs)
    dictionaries = sliding_window_view(np.pad(noisy, (16, 0)), 16)

    def work() -> Any:
        weights, estimates = np.zeros(16, np.float32), np.empty_like(clean)
        for n in range(len(clean)):
            kernels = np.exp(-width * (noisy[n] - dictionaries[n]) ** 2)
            estimates[n] = weights @ kernels
            rate = step / (1e-3 + kernels @ kernels) if normalised else step
            weights += rate * (clean[n] - estimates[n]) * kernels
        return estimates

    return work


def _pyroomacoustics_denoiser(name: str, inputs: Inputs) -> Work:
    from pyroomacoustics import denoise

    return partial(getattr(denoise, name), _signals(inputs)[0])


def _nara_wpe(inputs: Inputs) -> Work:
    from nara_wpe.utils import istft, stft
    from nara_wpe.wpe import wpe

    noisy, _ = _signals(inputs)

    def work() -> Any:
        spectra = stft(noisy[None], 512, 128).astype(np.complex64).transpose(2, 0, 1)
        dry = wpe(spectra, taps=30, delay=3, iterations=3)
        return istft(dry.transpose(1, 2, 0), 512, 128)[0, : len(noisy)]

    return work


def _scipy_band_pass(inputs: Inputs) -> Work:
    from scipy import signal

    sections = signal.butter(2, (100, 4000), "bandpass", fs=RATE, output="sos").astype(np.float32)
    return partial(signal.sosfiltfilt, sections, _signals(inputs)[0])


def _audiomentations_normalize(inputs: Inputs) -> Work:
    from audiomentations import Normalize

    normalize, (noisy, _) = Normalize(p=1.0), _signals(inputs)
    return lambda: normalize(noisy, RATE) * 10 ** (-6 / 20)


def _quality(metrics: list[str], inputs: Inputs) -> Work:
    from corrupt.evaluation.quality import measure_quality

    noisy, clean = _signals(inputs)
    return lambda: list(measure_quality(noisy, clean, RATE, metrics).values())


def _peer_quality(metrics: list[str], inputs: Inputs) -> Work:
    """Ours always aligns the pair and matches its gain, so the peer's side does too."""
    import fast_bss_eval.numpy as bss
    from pystoi import stoi
    from scipy import signal

    def segmental_snr(clean: Any, heard: Any) -> Any:
        speech, noise = (x[: len(x) // 480 * 480].reshape(-1, 480) for x in (clean, heard - clean))
        return np.mean(np.clip(10 * np.log10((speech**2).sum(1) / (noise**2).sum(1)), -10, 35))

    measures = {
        "snr": lambda clean, heard: 10 * np.log10(clean @ clean / np.sum((heard - clean) ** 2)),
        "segmental_snr": segmental_snr,
        "si_sdr": lambda clean, heard: bss.si_sdr(clean[None], heard[None], zero_mean=True)[0],
        "sdr": lambda clean, heard: bss.sdr(clean[None], heard[None])[0],
        "stoi": partial(stoi, fs_sig=RATE),
        "estoi": partial(stoi, fs_sig=RATE, extended=True),
    }
    noisy, clean = _signals(inputs)

    def work() -> Any:
        heard = np.roll(noisy, len(clean) - 1 - signal.correlate(noisy, clean).argmax())
        heard *= (clean @ clean) / (heard @ clean)
        return [float(measures[name](clean, heard)) for name in metrics]

    return work


def _same(ours: Any, theirs: Any) -> bool:
    return bool(np.allclose(ours, theirs, rtol=0, atol=1e-5))


def _same_last_estimate(ours: Any, theirs: Any) -> bool:
    return bool(abs(ours[-1] - theirs) < 1e-3)


def _same_length(ours: Any, theirs: Any) -> bool:
    """For different methods of one job."""
    return len(ours) == len(theirs)


def _alike(ours: Any, theirs: Any) -> bool:
    return bool(np.corrcoef(ours, theirs)[0, 1] > 0.9)


def _same_scores(ours: Any, theirs: Any) -> bool:
    return bool(np.allclose(ours, theirs, rtol=0.01, atol=0.001))


def _beside(name: str, spec: str, *peer: Any, **checks: Any) -> Case:
    return Case(name, partial(_enhancer, spec), *peer, **checks)


def _metrics(metrics: list[str], peer_name: str) -> Case:
    sides = partial(_quality, metrics), partial(_peer_quality, metrics)
    return Case(f"Quality: {', '.join(metrics)}", *sides, peer_name, agree=_same_scores)


_PAPER = "preset=paper,reference=clean"
_KLMS, _NKLMS = partial(_numpy_klms, 0.1, 1.4, False), partial(_numpy_klms, 0.6, 20.0, True)
_SUBTRACTION = partial(_pyroomacoustics_denoiser, "apply_spectral_sub"), "pyroomacoustics"
_WIENER = partial(_pyroomacoustics_denoiser, "apply_iterative_wiener"), "pyroomacoustics, iterative"

CASES = [
    _beside("LMS, 512 taps", f"lms:0.01,{_PAPER}", _padasip_lms, "padasip", 40, _same),
    _beside(
        "NLMS, 256 taps",
        f"nlms:{_PAPER}",
        _pyroomacoustics_nlms,
        "pyroomacoustics",
        60,
        _same_last_estimate,
    ),
    _beside("KLMS, 16 entries", f"klms:{_PAPER}", _KLMS, "a NumPy loop", 40, _same),
    _beside("NKLMS, 16 entries", f"nklms:{_PAPER}", _NKLMS, "a NumPy loop", 40, _same),
    _beside("Spectral subtraction", "spectral_subtraction", *_SUBTRACTION, agree=_same_length),
    _beside("Wiener filter", "wiener", *_WIENER, agree=_same_length),
    _beside("Log-MMSE, beside spectral subtraction", "logmmse", *_SUBTRACTION, agree=_same_length),
    _beside("WPE, 30 taps", "wpe", _nara_wpe, "nara-wpe", agree=_alike),
    _beside("Band-pass", "band_pass", _scipy_band_pass, "SciPy", agree=_alike),
    _beside("Peak Norm", "peak_norm", _audiomentations_normalize, "audiomentations", agree=_same),
    _metrics(["snr"], "NumPy"),
    _metrics(["segmental_snr"], "NumPy"),
    _metrics(["si_sdr"], "fast_bss_eval"),
    _metrics(["sdr"], "fast_bss_eval"),
    _metrics(["stoi"], "pystoi"),
    _metrics(["estoi"], "pystoi"),
    _metrics(["snr", "segmental_snr", "si_sdr", "sdr", "stoi", "estoi"], "those three"),
]
