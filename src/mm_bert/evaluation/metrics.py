"""A target's metrics for scores and labels from anywhere, and how they compare with those of a constant guess."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..display.formatting import metric_title
from ..errors import InputError
from ..targets.base import Target
from ..targets.labels import encode_all
from ..targets.number import Number
from ..targets.scales import STANDARD_RANGE, checked_range


def compute_metrics(
    predictions: ArrayLike,
    references: Any,
    label_range: Sequence[float] = STANDARD_RANGE,
    *,
    target: Target | None = None,
) -> dict[str, Any]:
    """By default, the eight metrics of MOSI for one number. Accuracies are fractions; an undefined metric is NaN.

    Args:
        predictions: what `predict` gives.
        references: labels as a dataset holds them.
        label_range: the scale of one number. `mae` is in its units, and for the classes it is mapped to -3 to +3.
        target: a model's `config.target`, for its own metrics.
    """
    target = target or Number(label_range=checked_range(label_range))
    outputs = len(target.names)
    predicted = _as_scores(predictions, "predictions", outputs)
    if outputs == 1:  # nothing but the shape is asked of these, so that a label may lie off the scale
        true = _as_scores(references, "references", outputs)
    else:
        labels = references.tolist() if hasattr(references, "tolist") else list(references)
        true = encode_all(target.encode, labels, [str(index) for index in range(len(labels))])
    if len(predicted) != len(true):
        raise InputError(f"There are {len(predicted)} predictions but {len(true)} references.")
    return all_metrics(target, predicted, true)


def all_metrics(target: Target, scores: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """The single figures and the tables. `labels` are encoded."""
    return target.metrics(scores, labels) | target.breakdown(scores, labels)


def merit(target: Target, metrics: Mapping[str, Any]) -> float:
    """The main metric, signed so that more is better. An undefined one is worst."""
    value = metrics[target.main_metric]
    if value is None or math.isnan(value):
        return -math.inf
    return value if target.higher_is_better else -value


def constant_guess(target: Target, labels: np.ndarray) -> dict[str, Any]:
    """The metrics of the best scores that ignore the clip."""
    scores = np.asarray(target.constant_scores(labels))
    return all_metrics(target, np.broadcast_to(scores, (len(labels), *scores.shape)), labels)


def shortfall(target: Target, metrics: Mapping[str, Any], labels: np.ndarray, clips: str) -> str | None:
    """Says so if the model is no better than a constant guess."""
    if (labels == labels[0]).all():
        return f"Every one of the {clips} has the same label, so their figures say little."
    guess, name = constant_guess(target, labels), target.main_metric
    if merit(target, metrics) > merit(target, guess):
        return None
    return (
        f"On the {clips}, the model is no better than a constant guess: its {metric_title(name)} is "
        f"{metrics[name]:.3f}, against {guess[name]:.3f}."
    )


def _as_scores(values: ArrayLike, name: str, outputs: int) -> np.ndarray:
    scores = np.asarray(values, dtype=np.float64)
    scores = scores[:, None] if scores.ndim == 1 else scores
    if scores.size == 0 or scores.shape[1:] != (outputs,):
        wanted = "one score" if outputs == 1 else f"{outputs} scores"
        raise InputError(f"{name} must hold {wanted} for each clip, but its shape is {np.shape(values)}.")
    if not (is_finite := np.isfinite(scores).all(axis=1)).all():
        raise InputError(f"{name} holds a value that is not finite, at index {np.argmin(is_finite)}.")
    return scores[:, 0] if outputs == 1 else scores
