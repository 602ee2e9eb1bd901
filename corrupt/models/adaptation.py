"""Speakers as a background mixture with adapted means (Reynolds, Quatieri and Dunn, 2000)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from corrupt.models.gmm import Frames, Mixture, blocks, expand, log_sum_exp
from corrupt.models.vectors import Vectors

_BLOCK = 1024


def adapt(ubm: Mixture, clips: Iterable[Frames], relevance: float) -> NDArray[np.float32]:
    """Relevance MAP, as one row a component.

    Moving a mean adds a linear function of the frame to the component's log density. A row holds
    that function's coefficients for [1, x].
    """
    counts, sums = map(sum, zip(*map(ubm.statistics, clips), strict=True))
    moves = sums / (counts + relevance)
    slopes = moves / ubm.variances
    offsets = -(slopes * (ubm.means - ubm.centre + moves / 2)).sum(axis=1)
    return np.column_stack([offsets, slopes]).astype(np.float32)


def likelihood_ratios(
    ubm: Mixture, shifts: NDArray[np.float32], frames: Frames, top: int
) -> Vectors:
    """Each speaker's mean log-likelihood ratio, over the `top` components of each frame.

    `shifts` is components × speakers × coefficients, from `adapt`.
    """
    from corrupt.models.gmm_kernels import adapted_joint, best_components

    totals = np.zeros(shifts.shape[1])
    for block in blocks(frames, _BLOCK):
        expanded = expand(block, ubm.centre)
        best, joint = best_components(expanded @ ubm.coefficients.T, min(top, len(shifts)))
        joint -= log_sum_exp(joint.T.copy())[:, None]
        totals += log_sum_exp(adapted_joint(expanded, best, joint, shifts)).sum(axis=0)
    return totals / len(frames)
