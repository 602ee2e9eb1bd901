"""The jobs that make a block's audio: read it, corrupt it, enhance it, and store it as a shard.

A clip that cannot be processed becomes a `Failure`, which every later job passes on.
"""

from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from corrupt.audio.clip import Clip, Samples, fit_length, from_pcm
from corrupt.audio.filters import resample
from corrupt.audio.lazy import parts
from corrupt.audio.levels import decibels, headroom_gain, rms_level
from corrupt.audio.writing import to_pcm
from corrupt.core.atomic import is_full_disk
from corrupt.core.checksums import file_checksum, file_stamp
from corrupt.core.component import Component
from corrupt.core.errors import (
    ClipError,
    CorruptError,
    IncompatibleError,
    SourceError,
    describe_error,
)
from corrupt.core.seeds import KeyedRng
from corrupt.corruptions.rendering import Renderer
from corrupt.corruptions.sound import Sound
from corrupt.datasets.blocks import Block
from corrupt.datasets.condition import Condition
from corrupt.datasets.shards import Failure, shard_bytes
from corrupt.engine.watch import changed
from corrupt.enhancers.enhancer import Enhancer, Reference
from corrupt.enhancers.second_microphone import heard_at_source
from corrupt.manifests.utterance import Utterance

T = TypeVar("T")
C = TypeVar("C", bound=Component)
Clips: TypeAlias = list[Clip | Failure]
Speech: TypeAlias = dict[str, Renderer | Failure]
"""A block's source audio, by id."""

_SHORTEST_S, _QUIETEST_DB = 0.5, -70.0  # under these, a clip is to blame for any error


class Skipped(Failure):
    """Stands in for a clip that is not in a condition's sample. It is no failure to report."""


def failures_in(found: Sequence[object]) -> list[Failure]:
    return [clip for clip in found if type(clip) is Failure]


def read_speech(block: Block, rate: int | None) -> Speech:
    """Each utterance at the benchmark's rate, so that a chain's levels hold in the scored band."""
    return {utterance.id: _read(utterance, rate) for utterance in block.utterances}


def select_speech(speech: Speech, ids: Collection[str]) -> Speech:
    return {id: found if id in ids else Skipped(id, "", "") for id, found in speech.items()}


def corrupt_clips(speech: Speech, condition: Condition) -> Clips:
    return [_corrupted(id, renderer, condition) for id, renderer in speech.items()]


def make_references(
    speech: Speech, condition: Condition, needs: Reference, rate: int
) -> list[Samples | None]:
    """What an oracle is given with each clip, and what quality is measured against."""

    def reference(id: str, renderer: Renderer | Failure) -> Samples | None:
        clip = _corrupted(id, renderer, condition)
        if isinstance(clip, Failure) or isinstance(renderer, Failure):
            return None
        return reference_for(needs, at_rate(clip, rate), renderer.sound)

    return [reference(id, renderer) for id, renderer in speech.items()]


def resample_clips(clips: Clips, rate: int) -> Clips:
    """Rounded like all other clips, so that an empty band has the same floor as theirs."""
    return [
        _rounded(at_rate(clip, rate))[0] if isinstance(clip, Clip) and clip.rate != rate else clip
        for clip in clips
    ]


def fit_enhancer(enhancer: Enhancer, blocks: Sequence[Clips]) -> Enhancer:
    clips = (clip for block in blocks for clip in block if isinstance(clip, Clip))
    return fit_copy(enhancer, map(without_record, clips))


def run_enhancer(
    clips: Clips, references: list[Samples | None] | None, enhancer: Enhancer
) -> list[Samples | Failure]:
    def run(reference: Samples | None, clip: Clip) -> Samples:
        return enhancer.run(without_record(clip), reference)

    given = references or [None] * len(clips)
    return [attempted(partial(run, ref), clip) for clip, ref in zip(clips, given, strict=True)]


def finish_enhanced(outputs: list[Samples | Failure], clips: Clips, enhancer: Enhancer) -> Clips:
    """Each output with the enhancer's `mix` of its input, within full scale."""

    def finished(output: Samples | Failure, clip: Clip | Failure) -> Clip | Failure:
        if isinstance(output, Failure) or isinstance(clip, Failure):
            return output if isinstance(output, Failure) else clip
        made, gain = _rounded(replace(clip, samples=enhancer.mixed(clip.samples, output)))
        noted = {"enhancer": enhancer.notation, "enhancer_gain_db": decibels(gain**2)}
        return replace(made, record={**clip.record, "rate": clip.rate, **noted})

    return list(map(finished, outputs, clips))


def write_shard(clips: Clips, block: Block, enhancer: str, audio: bool) -> bytes:
    speakers = [utterance.speaker for utterance in block.utterances]
    return shard_bytes(clips, speakers, enhancer, audio=audio)


def list_records(clips: Clips) -> list[dict[str, Any] | None]:
    return [clip.record if isinstance(clip, Clip) else None for clip in clips]


def attempted(work: Callable[[Clip], T], clip: Clip | Failure) -> T | Failure:
    """What `work` gives for a clip, or why this clip failed. Other errors fail the whole job."""
    if isinstance(clip, Failure):
        return clip
    try:
        return work(clip)
    except (IncompatibleError, SourceError, OSError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, ClipError) or _is_unusable(clip):
            return Failure(clip.id, clip.condition, describe_error(error))
        error.add_note(f"(on {clip.id})")
        raise


def private(component: C) -> C:
    """A user's component is copied before it learns, as it may learn in place."""
    return component if component.built_in else deepcopy(component)


def fit_copy(component: C, training: object) -> C:
    """A fitted copy, also where a user's `fit` works in place and returns nothing."""
    copy: Any = private(component)
    return cast(C, copy if (fitted := copy.fit(training)) is None else fitted)


def reference_for(needs: Reference, clip: Clip, sound: Sound) -> Samples:
    """The dry speech, or the noise as a second microphone hears it, lined up with the clip."""
    track = sound.source if needs == "clean" else sound.emitted
    if track is None:
        return np.zeros_like(clip.samples)
    samples = fit_length(track.resampled(clip.rate).samples, len(clip.samples))
    if needs == "clean":
        return samples
    return heard_at_source(samples, clip.rate, KeyedRng((clip.record["seed"], clip.id)))


def without_record(clip: Clip) -> Clip:
    """What a system may see: from the record, it could make the noise again."""
    return Clip(clip.samples, clip.rate, {}, clip.id, clip.condition)


def at_rate(clip: Clip, rate: int) -> Clip:
    return replace(clip, samples=resample(clip.samples, clip.rate, rate), rate=rate)


def as_stored(clip: Clip) -> Clip:
    """Rounded in place as in a shard, so that scores do not depend on whether audio is kept."""
    for part in parts(clip.samples):
        part[:] = from_pcm(to_pcm(part, clip.record["bits"]))
    return clip


def _rounded(clip: Clip) -> tuple[Clip, float]:
    """A rounded copy within full scale, and the gain that this took."""
    gain = headroom_gain(clip.samples)
    return as_stored(replace(clip, samples=clip.samples * np.float32(gain))), gain


def _corrupted(id: str, renderer: Renderer | Failure, condition: Condition) -> Clip | Failure:
    if isinstance(renderer, Failure):
        return replace(renderer, condition=str(condition))

    def render(_: Clip) -> Clip:
        return as_stored(condition.chain.render(renderer, id, condition.seed, condition.part))

    source = renderer.sound.source
    return attempted(render, Clip(source.samples, source.rate, {}, id, str(condition)))


def _is_unusable(clip: Clip) -> bool:
    is_short = len(clip.samples) < _SHORTEST_S * clip.rate
    return is_short or rms_level(clip.samples - clip.samples[0]) < _QUIETEST_DB


def _read(utterance: Utterance, rate: int | None) -> Renderer | Failure:
    """The audio that the utterance's checksum stands for, and no other."""
    path = utterance.path
    try:
        if _checksum(path, stamp := file_stamp(path)) != utterance.checksum:
            raise changed(path)
        try:
            found: Renderer | Failure = Renderer(*utterance.read(), at_rate=rate)
        except CorruptError as error:
            found = Failure(utterance.id, "", str(error).removeprefix(f"{path}: "))
        if file_stamp(path) != stamp:
            raise changed(path)
    except OSError as error:
        if is_full_disk(error):
            raise
        raise SourceError(f"{path}: {error.strerror}") from error
    return found


@lru_cache(maxsize=4096)
def _checksum(path: Path, stamp: str) -> str:
    """Once for all the segments of a long file."""
    return file_checksum(path)
