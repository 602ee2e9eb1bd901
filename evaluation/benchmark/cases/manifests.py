"""A manifest of a folder of 100,000 small files.

lhotse's scan reads headers alone. Ours also checks that no file is cut short, and makes a split.
With checksums it hashes every file as well, and compares the samples of those that are equally
long.
"""

from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from evaluation.benchmark.case import RATE, Case, Inputs

FILES_A_SESSION, SESSIONS_A_SPEAKER = 20, 5


def corpus(inputs: Inputs) -> Path:
    """Different stretches of real speech, of 0.05 to 0.15 s, as speaker/session/file.wav."""
    speech = (inputs.speech() * 32767).astype(np.int16)
    folder = inputs.scratch / "corpus"
    for number in range(200 if inputs.tiny else 100_000):
        session = number // FILES_A_SESSION
        path = folder / f"speaker{session // SESSIONS_A_SPEAKER}/session{session}/{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        content = BytesIO()
        soundfile.write(content, speech[number : number + 800 + number % 1601], RATE, format="wav")
        path.write_bytes(content.getvalue())
    return folder


def ours(checksums: bool, inputs: Inputs) -> Callable[[], Any]:
    from corrupt.core.pool import Pool
    from corrupt.manifests.build import build_manifest

    folder = corpus(inputs)
    return lambda: build_manifest(folder, pool=Pool(1), checksums=checksums)["duration"].to_numpy()


def peer(inputs: Inputs) -> Callable[[], Any]:
    from lhotse import RecordingSet

    folder = corpus(inputs)
    return lambda: [recording.duration for recording in RecordingSet.from_dir(folder, "*.wav")]


def same_durations(our_durations: Any, their_durations: Any) -> bool:
    return np.array_equal(np.sort(our_durations), np.sort(their_durations))


CASES = [
    Case(
        f"Manifest of 100,000 files, {'with' if checksums else 'without'} checksums",
        partial(ours, checksums),
        peer,
        "lhotse",
        target,
        same_durations,
    )
    for checksums, target in [(False, 2.0), (True, None)]
]
