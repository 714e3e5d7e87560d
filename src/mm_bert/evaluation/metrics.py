"""The field's metrics, defined as MMSA defines them. Accuracies are fractions; an undefined metric is NaN."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..models.errors import InputError
from ..models.label_scale import STANDARD_RANGE, checked_range, to_standard


def compute_metrics(
    predictions: ArrayLike, references: ArrayLike, label_range: Sequence[float] = STANDARD_RANGE
) -> dict[str, float]:
    """All eight metrics. `mae` is in the labels' units; for the classes, `label_range` is mapped to -3 to +3."""
    predicted, true = _as_scores(predictions, "predictions"), _as_scores(references, "references")
    if len(predicted) != len(true):
        raise InputError(f"There are {len(predicted)} predictions but {len(true)} references.")
    metrics = {"mae": mean_absolute_error(predicted, true), "corr": correlation(predicted, true)}
    predicted, true = (to_standard(scores, checked_range(label_range)) for scores in (predicted, true))
    polar = true != 0
    return metrics | {
        "acc7": class_accuracy(predicted, true, 3),
        "acc5": class_accuracy(predicted, true, 2),
        "acc2_has0": accuracy(predicted >= 0, true >= 0),
        "f1_has0": weighted_f1(predicted >= 0, true >= 0),
        "acc2_non0": accuracy(predicted[polar] > 0, true[polar] > 0),
        "f1_non0": weighted_f1(predicted[polar] > 0, true[polar] > 0),
    }


def mean_absolute_error(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(np.abs(predicted - true).mean())


def correlation(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(np.corrcoef(predicted, true)[0, 1]) if np.ptp(predicted) and np.ptp(true) else math.nan


def accuracy(predicted: np.ndarray, true: np.ndarray) -> float:
    return float((predicted == true).mean()) if len(true) else math.nan


def class_accuracy(predicted: np.ndarray, true: np.ndarray, limit: int) -> float:
    """Both sides are clipped to the limit, and rounded half to even."""
    return accuracy(predicted.clip(-limit, limit).round(), true.clip(-limit, limit).round())


def weighted_f1(predicted: np.ndarray, true: np.ndarray) -> float:
    """Each class's F1, weighted by its share of the true labels."""
    if len(true) == 0:
        return math.nan
    total = 0.0
    for value in np.unique(true):
        chosen, actual = predicted == value, true == value
        total += actual.mean() * 2 * (chosen & actual).sum() / (chosen.sum() + actual.sum())
    return float(total)


def _as_scores(values: ArrayLike, name: str) -> np.ndarray:
    scores = np.asarray(values, dtype=np.float64)
    if scores.size == 0 or scores.shape not in ((scores.size,), (scores.size, 1)):
        raise InputError(f"{name} must hold one score for each clip, but its shape is {scores.shape}.")
    if not np.isfinite(scores).all():
        raise InputError(f"{name} holds a value that is not finite, at index {np.argmin(np.isfinite(scores))}.")
    return scores.ravel()
