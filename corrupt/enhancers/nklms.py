"""The normalised kernel least-mean-squares filter (Modaghegh and others, 2009)."""

from corrupt.audio.clip import Samples
from corrupt.enhancers.adaptive import AdaptiveFilter, Settings
from corrupt.enhancers.klms import Klms, Width


class Nklms(AdaptiveFilter):
    """KLMS with the step divided by the kernels' energy; blind unless `reference` is set."""

    PAPER = Settings(step=0.6, order=16, width=20.0)
    DEFAULTS = Klms.DEFAULTS

    width: Width = None

    def adapt(self, inputs: Samples, target: Samples, settings: Settings) -> Samples:
        from corrupt.enhancers.adaptive_loops import kernel_lms

        return kernel_lms(inputs, target, settings.step, normalised=True, width=settings.width)
