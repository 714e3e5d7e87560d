"""Numbers and users' text, as tables show them."""

import math
from collections.abc import Sequence


def printable(text: object) -> str:
    """Users' text stays text: it can neither move the cursor nor break the line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def metric_title(name: str) -> str:
    titles = {"mae": "MAE", "corr": "correlation", "f1_weighted": "weighted F1", "f1_macro": "macro F1"}
    return (titles | {"roc_auc": "ROC AUC", "r2": "R2"}).get(name, name.replace("_", " "))


def figure(value: float | None) -> str:
    if isinstance(value, int):  # a count
        return str(value)
    return "undefined" if value is None or math.isnan(value) else f"{value:.3f}"


def clock(seconds: float) -> str:
    """As a player shows a time: 1:05, or 1:02:05."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes}:{second:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def interval(ends: Sequence[float]) -> str:
    return "undefined" if math.isnan(ends[0]) else f"{ends[0]:.3f} to {ends[1]:.3f}"
