"""Every row of the results, packed by column for the page's script."""

from typing import Any

import pandas as pd

_RATES = {
    "eer": ("EER", 100, 1),
    "accuracy": ("Accuracy", 100, 1),
    "min_dcf": ("minDCF", 1, 3),
    "fpr": ("FPR", 100, 1),
    "fnr": ("FNR", 100, 1),
}
"""The title, scale and decimals of each."""


def packed(results: pd.DataFrame) -> dict[str, Any]:
    refusal = results["status"] + ": " + results["reason"].fillna("")
    texts = results[["suite", "condition", "system"]].assign(
        refusal=refusal.where(results["status"] != "ok", "")
    )
    return {
        "texts": {name: _coded(texts[name]) for name in texts},
        "oracle": (results["reference"] != "none").astype(int).tolist(),
        "rates": [_rate(results, name) for name in _RATES if results[name].notna().any()],
    }


def _coded(column: "pd.Series[str]") -> dict[str, Any]:
    codes, labels = pd.factorize(column)
    return {"labels": labels.tolist(), "codes": codes.tolist()}


def _rate(results: pd.DataFrame, name: str) -> dict[str, Any]:
    title, scale, decimals = _RATES[name]
    ends = {"values": name, "low": f"{name}_low", "high": f"{name}_high"}
    columns = {
        key: [None if x != x else round(x, decimals) for x in (scale * results[column]).tolist()]
        for key, column in ends.items()
        if column in results
    }
    return {"title": title, "decimals": decimals, **columns}
