"""`corrupt measure`: a channel from clean audio and a recording of it."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from corrupt.audio.levels import decibels
from corrupt.channels.alignment import align
from corrupt.channels.checking import Check, check, correlation, covers, explains, hold_out
from corrupt.channels.fitting import (
    Fit,
    fit_coherent,
    fit_spectrum,
    reference_level,
    speech_and_floor,
    topped_up,
)
from corrupt.channels.matching import matching_pieces
from corrupt.channels.response import from_direct_sound
from corrupt.channels.takes import MOST_SECONDS, Take, read_takes
from corrupt.core.errors import CorruptError, first_few
from corrupt.core.notation import join_chain
from corrupt.core.ownership import OwnedFiles
from corrupt.corruptions.channel import DESCRIPTION, RESPONSE, Channel

PICTURE = "channel.png"
_LISTING = ".corrupt-channel"
_LEAST_SECONDS, _ADVISED_SECONDS = 1.5, 10.0
_SURE_CORRELATION = 0.9
_POOR_ERROR_DB = 3.0


@dataclass(frozen=True)
class Measurement:
    """What `measure` found. Printed, it is the summary that `corrupt measure` shows.

    >>> found = Measurement(Path("tablet"), "spectrum", 20.0, -3.0, 25.0, 5.0, 0.5, 2.5)
    >>> found.step
    'measured:tablet'
    """

    folder: Path
    kind: Literal["response", "spectrum"]
    """An impulse response or, where the two sides are not coherent, a long-term spectrum."""
    seconds: float
    """Of the clean audio that was used."""
    gain_db: float
    snr_db: float
    """The active level of the channel's output over its noise."""
    held_out_s: float
    """Of the audio that the channel was checked on, after a fit on the rest."""
    spectrum_error_db: float
    """From the recording's spectrum: the RMS over third octaves, without the mean level."""
    clean_spectrum_error_db: float
    """The same for the clean audio, with no channel."""
    correlation: float | None = None
    """Between the predicted waveform and the recorded one, whose noise holds it below 1."""
    delay_s: float | None = None
    """Where the clean audio starts in the recording; of several pairs, the median."""
    drift_ppm: float | None = None
    """How much longer the recording is than what was played, in parts in a million."""
    notes: tuple[str, ...] = ()

    @property
    def step(self) -> str:
        """The step that applies the channel."""
        return join_chain([f"measured:{self.folder}"])

    def __str__(self) -> str:
        what = (
            "an impulse response and the noise"
            if self.kind == "response"
            else "the spectrum and the noise alone, as the two are not coherent"
        )
        rows = {
            "delay, s": (self.delay_s, "z9.4f"),
            "clock drift, ppm": (self.drift_ppm, "z9.1f"),
            "gain, dB": (self.gain_db, "z9.1f"),
            "SNR, dB": (self.snr_db, "z9.1f"),
        }
        checks = {
            "waveform correlation": (self.correlation, "9.3f"),
            "spectrum error, dB": (self.spectrum_error_db, "9.2f"),
            "  with no channel": (self.clean_spectrum_error_db, "9.2f"),
        }
        held_out = f"On {self.held_out_s:.1f} s that it was not fitted on:"
        return "\n".join(
            [
                f"Measured {what}, from {self.seconds:.1f} s.",
                *_table(rows),
                held_out if self.held_out_s else "On the audio that it was fitted on:",
                *_table(checks),
                *self.notes,
                f"See {self.folder / PICTURE}. The step {self.step} applies the channel.",
            ]
        )


def _table(rows: dict[str, tuple[float | None, str]]) -> list[str]:
    return [
        f"  {name:<22}{value:{form}}" for name, (value, form) in rows.items() if value is not None
    ]


@dataclass(frozen=True)
class _Found:
    fit: Fit
    takes: list[Take]
    check: Check
    facts: dict[str, Any]
    """Fields of the Measurement."""


def measure(
    clean: str | Path, recorded: str | Path, out: str | Path, *, same_talker: bool = False
) -> Measurement:
    """Measure the channel between audio and a recording of it, for the step `measured:OUT`.

    Args:
        clean: What was played: an audio file, or a folder.
        recorded: Its recording, or a folder of files with the same names. It may have any rate,
            and may start before or after the clean audio.
        out: The folder to write. A channel that is there is replaced, and no other file is.
        same_talker: Vouches that both sides are one person, though the words differ. Only the
            spectrum and the noise can then be measured.

    Raises:
        CorruptError: If the two are unrelated, silent or too short. Nothing is written.

    >>> import tempfile, corrupt
    >>> from corrupt.channels.probe import probe_signal
    >>> played = probe_signal(8000)
    >>> heard = corrupt.Chain("gain:-6 noise:pink,snr=30")(played, 8000).samples
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     corrupt.write(f"{folder}/played.wav", played, 8000)
    ...     corrupt.write(f"{folder}/heard.wav", heard[2000:], 8000)
    ...     found = corrupt.measure(f"{folder}/played.wav", f"{folder}/heard.wav", f"{folder}/out")
    >>> found.kind, round(found.delay_s, 3), round(found.gain_db), round(found.snr_db)
    ('response', -0.25, -6, 30)
    """
    from corrupt.channels.picture import draw_channel

    clean, recorded, out = (Path(path).expanduser() for path in (clean, recorded, out))
    files, names = OwnedFiles(out, _LISTING), [DESCRIPTION, RESPONSE, PICTURE]
    files.refuse_foreign(names)
    for side in (clean, recorded):
        if side.is_dir() and out.resolve().is_relative_to(side.resolve()):
            raise CorruptError(f"{out}: lies in {side}; choose a folder outside the recordings")
    notes: list[str] = []
    takes = read_takes(clean, recorded, notes.append)
    if min(_seconds(takes), sum(len(t.recorded) / t.rate for t in takes)) < _LEAST_SECONDS:
        raise CorruptError(
            f"{clean} and {recorded}: too short to measure; give at least {_LEAST_SECONDS:g} s of "
            f"each, and better {_ADVISED_SECONDS:g}"
        )
    found = _coherent(takes, notes) or _incoherent(takes, notes, same_talker)
    if found is None:
        raise CorruptError(
            f"{recorded} is not a recording of {clean}: neither the waveforms nor the words match; "
            "if it is the same person saying other words, add --same-talker (same_talker=True)"
        )
    measurement, channel = _summary(found, out, notes)
    report = asdict(measurement)
    del report["folder"], report["notes"]  # they name paths, and the channel may be passed on
    contents = channel.files(report)
    contents[PICTURE] = draw_channel(channel, found.check, found.fit.noise, measurement.kind)
    with files.rewriting(names):
        for name, content in contents.items():
            files.write(name, content)
    return measurement


def _coherent(takes: list[Take], notes: list[str]) -> _Found | None:
    aligned, rate = align(takes), takes[0].rate
    if _seconds(aligned.takes) < _LEAST_SECONDS or 2 * len(aligned.takes) < len(takes):
        return None
    fitted, held = hold_out(aligned.takes)
    if not fitted or not held:
        return None
    if is_sweep := not covers(fitted, held):
        fitted = held = aligned.takes
    trial = fit_coherent(fitted)
    likeness = correlation(trial.response, held)
    if not explains(trial, held) or (is_sweep and likeness < _SURE_CORRELATION):
        return None
    if is_sweep:
        notes.append("The audio plays each frequency once, so none of it can be held out.")
    tested = check(topped_up(trial, fitted), held)
    whole = trial if is_sweep else fit_coherent(aligned.takes)
    if left_out := sorted({take.name for take in takes} - {take.name for take in aligned.takes}):
        notes.append(f"Left out, as they do not match the others: {first_few(left_out)}.")
    filled = topped_up(whole, aligned.takes).response
    # With one clock, the recording's own samples are the right instants.
    response, moved_s = from_direct_sound(filled, rate, on_a_tap=bool(aligned.drift))
    facts = {
        "held_out_s": 0.0 if is_sweep else tested.seconds,
        "correlation": likeness,
        "kind": "response",
        "delay_s": float(np.median(aligned.delays_s)) + moved_s,
        "drift_ppm": None if is_sweep else 1e6 * aligned.drift,  # a sweep cannot show it
    }
    return _Found(replace(whole, response=response), aligned.takes, tested, facts)


def _incoherent(takes: list[Take], notes: list[str], same_talker: bool) -> _Found | None:
    pieces = matching_pieces(takes)
    if same_words := _seconds(pieces) >= _LEAST_SECONDS:
        if left_out := sorted({take.name for take in takes} - {piece.name for piece in pieces}):
            notes.append(f"Left out, as their words do not match: {first_few(left_out)}.")
    elif same_talker:
        pieces = [take.cut(slice(int(5 * MOST_SECONDS * take.rate))) for take in takes]
        speech, floor = speech_and_floor([piece.recorded for piece in pieces], takes[0].rate)
        if speech.sum() < floor.sum():
            raise CorruptError(f"{takes[0].name}: no speech stands out from the noise")
        notes.append("The words differ, so the spectrum also holds the difference of the texts.")
    else:
        return None
    fitted, held = hold_out(pieces)
    if not fitted or not held:
        raise CorruptError(f"{takes[0].name}: holds too little sound to fit and check a channel")
    tested = check(fit_spectrum(fitted, same_words=same_words), held)
    notes.append("Echoes, gain control and noise suppression are not part of this channel.")
    facts = {"kind": "spectrum", "held_out_s": tested.seconds}
    return _Found(fit_spectrum(pieces, same_words=same_words), pieces, tested, facts)


def _summary(found: _Found, out: Path, notes: list[str]) -> tuple[Measurement, Channel]:
    fit, takes, rate = found.fit, found.takes, found.takes[0].rate
    played_db = reference_level(takes)
    heard_db = reference_level([replace(take, clean=fit.response(take.clean)) for take in takes])
    if _seconds(takes) < _ADVISED_SECONDS:
        notes.append(f"That is little audio; {_ADVISED_SECONDS:g} s or more give a truer channel.")
    if found.check.error_db > _POOR_ERROR_DB:
        notes.append(
            "The spectrum is far off: the channel or its noise changes, or audio is scant."
        )
    measurement = Measurement(
        folder=out,
        seconds=_seconds(takes),
        gain_db=heard_db - played_db,
        snr_db=heard_db - decibels(fit.noise.mean() * rate / 2),
        spectrum_error_db=found.check.error_db,
        clean_spectrum_error_db=found.check.clean_error_db,
        notes=tuple(dict.fromkeys(notes)),
        **found.facts,
    )
    return measurement, Channel(fit.response, rate, 10 * np.log10(fit.noise) - played_db)


def _seconds(takes: list[Take]) -> float:
    return math.fsum(len(take.clean) / take.rate for take in takes)
