"""The baseline that every enhancer is judged against."""

from corrupt.audio.clip import Clip, Samples
from corrupt.enhancers.enhancer import Enhancer


class NONE(Enhancer):
    """Leave the clip as it is."""

    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        return clip.samples
