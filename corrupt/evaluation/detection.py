"""How well a detector tells masked clips from unmasked ones."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def detection_metrics(scores: ArrayLike, flagged: ArrayLike, masked: ArrayLike) -> dict[str, Any]:
    """Counts, accuracy, precision, recall, F1, AUC and the ROC, with masked clips as positives.

    A figure that these clips do not define, such as recall when none is masked, is None.
    """
    from sklearn.metrics import auc, roc_curve

    said, truth = np.asarray(flagged, bool), np.asarray(masked, bool)
    hits, n_flagged, n_masked = int(np.sum(said & truth)), int(said.sum()), int(truth.sum())
    both_kinds = 0 < n_masked < len(truth)
    fpr, tpr = roc_curve(truth, scores)[:2] if both_kinds else np.empty((2, 0))
    return {
        "n_clips": len(truth),
        "n_masked": n_masked,
        "n_flagged": n_flagged,
        "accuracy": _share(int(np.sum(said == truth)), len(truth)),
        "precision": _share(hits, n_flagged),
        "recall": _share(hits, n_masked),
        "f1": _share(2 * hits, n_flagged + n_masked),
        "auc": float(auc(fpr, tpr)) if both_kinds else None,
        "roc_fpr": fpr.tolist(),
        "roc_tpr": tpr.tolist(),
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
