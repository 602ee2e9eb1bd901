"""What an enhancer is."""

import inspect
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from corrupt.audio.clip import Clip, Samples, as_samples, fit_length, is_finite, to_samples
from corrupt.audio.lazy import is_long, overlapping, spans
from corrupt.core.component import Component
from corrupt.core.errors import ClipError, CorruptError
from corrupt.core.notation import Spec
from corrupt.core.registry import Registry
from corrupt.core.tensors import without_tensors

Reference: TypeAlias = Literal["none", "noise", "clean"]

_OVERLAP_S = 2.0
_FRAME_S = 0.032  # a model that works on whole frames drops less than this from the end


class Enhancer(Component):
    """Turns a clip into as many samples, at the same rate and lined up with it.

    A subclass implements `enhance`, and declares its parameters as pydantic fields.

    Args:
        mix: The share of the input in the output, which is `(1 - mix) * enhanced + mix * input`.

    >>> class Mute(Enhancer):
    ...     def enhance(self, clip, reference):
    ...         return 0 * clip.samples
    >>> Mute(mix=0.25)(np.ones(3), 16000).tolist()
    [0.25, 0.25, 0.25]
    """

    in_stretches: ClassVar[bool] = False
    """Whether a long clip is enhanced in overlapping stretches, which bounds its memory."""
    only_slices: ClassVar[bool] = False
    """Whether `enhance` takes the samples in slices, so that a long clip may lie on disk."""

    mix: float = Field(0.0, ge=0, le=1, description="Share of the input that is added back.")

    @property
    def unmixed(self) -> Self:
        """The same enhancer with no `mix`, so that several mixes can share one output."""
        if not self._input_share:
            return self
        plain, spec = self.model_copy(update={"mix": 0.0}), Spec.parse(str(self))
        options = {key: value for key, value in spec.options.items() if key != "mix"}
        value = None if self.main_parameter() == "mix" else spec.value
        plain._label = str(Spec(spec.name, value, options))
        return plain

    def mixed(self, input_samples: Samples, output_samples: Samples) -> Samples:
        """Blend a clip with what `unmixed` made of it. Neither array is changed."""
        if not (share := self._input_share):
            return output_samples
        return np.asarray((1 - share) * output_samples + share * input_samples, np.float32)

    @property
    def _input_share(self) -> float:
        """`mix`, unless a subclass declares a parameter of that name for its own use."""
        declaring = (kind for kind in type(self).__mro__ if "mix" in inspect.get_annotations(kind))
        return self.mix if next(declaring) is Enhancer else 0.0

    @property
    def needs(self) -> Reference:
        """What it is given beside the clip. Anything but `none` makes it an oracle."""
        return "none"

    @property
    def learns(self) -> bool:
        """Whether `fit` must be called first."""
        return False

    def fit(self, clean: Iterable[Clip]) -> Self:
        """A copy that has learnt from clean training audio."""
        return self

    def detect(self, clip: Clip) -> tuple[float, bool] | None:
        """A detector's anomaly score, and whether it flags the clip. None for other enhancers."""
        return None

    @abstractmethod
    def enhance(self, clip: Clip, reference: Samples | None) -> Samples:
        """The enhanced samples, or a ClipError. `reference` is None for a blind enhancer."""

    def run(self, clip: Clip, reference: Samples | None = None) -> Samples:
        """`enhance`, checked and then mixed. A blind enhancer never sees `reference`."""
        reference = self._allowed(reference, n_samples := len(clip.samples))
        if not (self.in_stretches and is_long(n_samples)):
            return self._run_whole(clip, reference)

        def enhanced(span: slice) -> Samples:
            theirs = None if reference is None else reference[span]
            return self._run_whole(replace(clip, samples=clip.samples[span]), theirs)

        return overlapping(enhanced, n_samples, to_samples(_OVERLAP_S, clip.rate))

    def _run_whole(self, clip: Clip, reference: Samples | None) -> Samples:
        given = clip
        # A user's subclass may work in place, and may give the same buffer every time.
        if self.is_users_class:
            given = replace(clip, samples=clip.samples.copy(), record={})
            reference = None if reference is None else reference.copy()
        return self._finished(self.enhance(given, reference), clip, copy=self.is_users_class)

    def run_batch(self, clips: Sequence[Clip]) -> list[Samples]:
        """`run` of a blind enhancer, for up to `batch_size` clips of one length and rate."""
        return [self.run(clip) for clip in clips]

    def _finished(self, output: object, clip: Clip, *, copy: bool = False) -> Samples:
        enhanced, n_samples = without_tensors(output), len(clip.samples)
        if np.ndim(enhanced) != 1 or not is_whole(len(enhanced), n_samples, clip.rate):
            raise CorruptError(
                f"{self} gave an array of shape {np.shape(enhanced)} for {n_samples} "
                "samples; an enhancer must give one channel of the same length"
            )
        enhanced = np.array(enhanced, np.float32, order="C", copy=copy or None)
        enhanced = fit_length(enhanced, n_samples)
        if not is_finite(enhanced):
            raise ClipError(f"{self} gave NaN or infinite samples")
        if not self._input_share or np.may_share_memory(enhanced, clip.samples[:1]):
            return self.mixed(clip.samples, enhanced)
        for span in spans(n_samples):  # in place, as a long clip has no room for a third copy
            enhanced[span] = self.mixed(clip.samples[span], enhanced[span])
        return enhanced

    def _allowed(self, reference: Samples | None, n_samples: int) -> Samples | None:
        if self.needs == "none":
            return None
        if reference is None:
            raise CorruptError(f"{self} is an oracle and needs its reference: give {self.needs}=")
        if len(reference) != n_samples:
            raise CorruptError(
                f"the {self.needs} reference has {len(reference)} samples and the clip "
                f"{n_samples}; they must be lined up and equally long"
            )
        return reference

    def __call__(
        self,
        samples: ArrayLike,
        rate: int,
        *,
        clean: ArrayLike | None = None,
        noise: ArrayLike | None = None,
    ) -> Samples:
        given = {"none": None, "clean": clean, "noise": noise}[self.needs]
        reference = None if given is None else as_samples(given, rate)
        return self.run(Clip(as_samples(samples, rate), rate), reference)


def is_whole(n_output: int, n_input: int, rate: int) -> bool:
    """Whether an output is as long as its input, or short by less than a frame of 32 ms."""
    return 0 <= n_input - n_output < to_samples(_FRAME_S, rate)


ENHANCERS: Registry[Enhancer] = Registry("enhancer", "corrupt.enhancers", Enhancer)
