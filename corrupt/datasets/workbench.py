"""The corrupted clips of a block: read from their shard if it is stored, or else made."""

from dataclasses import replace

from corrupt.audio.clip import Clip
from corrupt.audio.writing import from_pcm, to_pcm
from corrupt.core.checksums import digest
from corrupt.core.errors import CorruptError, SourceError, about
from corrupt.core.jobs import Desk
from corrupt.corruptions.rendering import Renderer
from corrupt.corruptions.sound import Sound
from corrupt.datasets.blocks import Block
from corrupt.datasets.condition import Condition
from corrupt.datasets.shards import read_shard, shard_bytes


def shard_key(block: Block, condition: Condition, *, audio: bool = True) -> str:
    return f"{digest(block.key, condition.key, audio)}.parquet"


def corrupt_clips(desk: Desk, block: Block, condition: Condition, audio: bool) -> bytes:
    """The job that makes a shard."""
    clips = [clip for clip, _ in rendered(desk, block, condition)]
    return shard_bytes(clips, [utterance.speaker for utterance in block.utterances], audio=audio)


def corrupted(desk: Desk, block: Block, condition: Condition) -> list[Clip]:
    """The same samples, whether they are read or made."""

    def read_or_make() -> list[Clip]:
        if (key := shard_key(block, condition)) in desk.cache:
            return [clip for clip in read_shard(desk.cache.path(key)) if isinstance(clip, Clip)]
        return [clip for clip, _ in rendered(desk, block, condition)]

    return desk.latest("corrupted", (block.key, condition.key), read_or_make)


def rendered(desk: Desk, block: Block, condition: Condition) -> list[tuple[Clip, Sound]]:
    """Each clip, newly made, beside its speech and noise kept apart."""

    def make() -> list[tuple[Clip, Sound]]:
        renderers = desk.latest(
            "sources", block.key, lambda: [Renderer(*one.read()) for one in block.utterances]
        )
        made = []
        for utterance, renderer in zip(block.utterances, renderers, strict=True):
            with about(utterance.path), about(condition):
                clip = condition.chain.render(
                    renderer, utterance.id, condition.seed, condition.part
                )
            made.append((as_stored(clip) if condition.chain.links else clip, renderer.sound))
        return made

    try:
        return desk.latest("rendered", (block.key, condition.key), make)
    except (CorruptError, OSError) as error:
        raise SourceError(str(error)) from error


def as_stored(clip: Clip) -> Clip:
    """Rounded as in a shard, so that scores do not depend on whether audio is kept."""
    return replace(clip, samples=from_pcm(to_pcm(clip.samples, clip.record["bits"])))
