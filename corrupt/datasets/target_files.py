"""A clip's targets as audio files beside its mixture."""

import io
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import soundfile
from numpy.typing import NDArray

from corrupt.audio.clip import Samples, from_pcm
from corrupt.audio.lazy import Signal, parts, pointwise, whole
from corrupt.audio.levels import headroom_gain
from corrupt.audio.writing import encode, to_pcm
from corrupt.core.ownership import OwnedFiles
from corrupt.manifests.names import TARGETS_FOLDER, without_suffix

TargetFiles: TypeAlias = dict[str, tuple[str, bytes]]
"""The name and content of each target's file, by its column in a manifest."""


def target_files(
    targets: Mapping[str, Signal], mixture: NDArray[Any], rate: int, name: str, bits: int
) -> TargetFiles:
    """The files of a clip's targets.

    `mixture` is the rounded samples that the file `name` holds. The speech is rounded alike and the
    noise is what is left, so the files add up exactly.

    >>> half = np.full(8, 0.25, np.float32)
    >>> target_files({"dry": half}, to_pcm(2 * half, 16), 8000, "a/1.flac", 16)["dry_path"][0]
    'targets/dry/a/1.flac'
    """
    step = np.float32(2.0 ** (1 - bits))
    rounded = {
        target: pointwise(lambda some: np.rint(some / step) * step, samples)
        for target, samples in targets.items()
        if target != "response"
    }
    if {"speech", "noise"} <= set(rounded):
        rounded["noise"] = pointwise(
            lambda pcm, speech: from_pcm(pcm) - speech, mixture, rounded["speech"]
        )
    files = {}
    for target, samples in {**targets, **rounded}.items():
        # Speech can exceed full scale where the noise pulls the mixture back.
        if target == "response" or any(headroom_gain(part) < 1 for part in parts(samples)):
            format, content = "wav", _float_wav(whole(samples), rate)
        else:
            format = name.rpartition(".")[2]
            content = encode(to_pcm(samples, bits), rate, format)
        files[f"{target}_path"] = _name(target, name, format), content
    return files


def target_samples(content: bytes) -> Samples:
    """The samples in a target's file, of either format."""
    return np.asarray(soundfile.read(io.BytesIO(content), dtype="float32")[0])


def write_targets(files: OwnedFiles, targets: TargetFiles) -> dict[str, Any]:
    """Write them among `files`, and give their cells."""
    for name, content in targets.values():
        files.write(name, content)
    return {column: name for column, (name, _) in targets.items()}


def possible_names(targets: Collection[str], name: str) -> Iterator[str]:
    """Every name that `target_files` may give for the mixture `name`."""
    formats = dict.fromkeys([name.rpartition(".")[2], "wav"])
    return (_name(target, name, format) for target in targets for format in formats)


def _name(target: str, mixture: str, format: str) -> str:
    return f"{TARGETS_FOLDER}/{target}/{without_suffix(mixture)}.{format}"


def _float_wav(samples: Samples, rate: int) -> bytes:
    # Not by libsndfile, which writes the time of day into a file of floats.
    from scipy.io import wavfile

    wavfile.write(file := io.BytesIO(), rate, np.ascontiguousarray(samples, np.float32))
    return file.getvalue()
