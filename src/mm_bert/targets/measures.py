"""The arithmetic of the metrics. Those for one number follow MMSA. Accuracies are fractions; undefined is NaN."""

import math
from collections.abc import Sequence

import numpy as np

from .scales import to_standard

CH_SIMS_CUTS = {"acc2": [0.0], "acc3": [-0.1, 0.1], "acc5": [-0.7, -0.1, 0.1, 0.7]}


def mean_absolute_error(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(np.abs(predicted - true).mean())


def correlation(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(np.corrcoef(predicted, true)[0, 1]) if np.ptp(predicted) and np.ptp(true) else math.nan


def r_squared(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(1 - np.square(predicted - true).mean() / true.var()) if np.ptp(true) else math.nan


def accuracy(predicted: np.ndarray, true: np.ndarray) -> float:
    return float((predicted == true).mean()) if len(true) else math.nan


def confusion_matrix(predicted: np.ndarray, true: np.ndarray, classes: int) -> np.ndarray:
    """A row for each true class, and a column for each predicted one."""
    pairs = true.astype(int) * classes + predicted.astype(int)
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def class_figures(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """As in scikit-learn, a ratio with nothing below the line is 0."""
    right, support, chosen = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        "precision": right / chosen.clip(1),
        "recall": right / support.clip(1),
        "f1": 2 * right / (chosen + support).clip(1),
        "support": support,
    }


def weighted_f1(predicted: np.ndarray, true: np.ndarray, classes: int = 2) -> float:
    """Each class's F1, weighted by its share of the true labels."""
    if len(true) == 0:
        return math.nan
    figures = class_figures(confusion_matrix(predicted, true, classes))
    return float(np.average(figures["f1"], weights=figures["support"]))


def roc_auc(scores: np.ndarray, is_present: np.ndarray) -> float:
    """The chance that a clip with the label scores above one without it. A tie counts half."""
    present, absent = scores[is_present], np.sort(scores[~is_present])
    if len(present) == 0 or len(absent) == 0:
        return math.nan
    beaten = np.searchsorted(absent, present, "left") + np.searchsorted(absent, present, "right")
    return float(beaten.mean() / 2 / len(absent))


def mean_of_defined(values: list[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return sum(defined) / len(defined) if defined else math.nan


def mosi_metrics(predicted: np.ndarray, true: np.ndarray, label_range: Sequence[float]) -> dict[str, float]:
    """`mae` is in the labels' units. For the classes, the range is mapped to -3 to +3."""
    metrics = {"mae": mean_absolute_error(predicted, true), "corr": correlation(predicted, true)}
    predicted, true = to_standard(predicted, label_range), to_standard(true, label_range)
    polar = true != 0
    return metrics | {
        "acc7": _rounded_accuracy(predicted, true, 3),
        "acc5": _rounded_accuracy(predicted, true, 2),
        "acc2_has0": accuracy(predicted >= 0, true >= 0),
        "f1_has0": weighted_f1(predicted >= 0, true >= 0),
        "acc2_non0": accuracy(predicted[polar] > 0, true[polar] > 0),
        "f1_non0": weighted_f1(predicted[polar] > 0, true[polar] > 0),
        "acc2_neg0": accuracy(predicted > 0, true > 0),  # as CM-BERT's code counts
        "f1_neg0": weighted_f1(predicted > 0, true > 0),
    }


def ch_sims_metrics(predicted: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """Both sides are clipped to 1, and each class includes its upper edge."""
    predicted, true = predicted.clip(-1, 1), true.clip(-1, 1)
    metrics = {"mae": mean_absolute_error(predicted, true), "corr": correlation(predicted, true)}
    for name, cuts in CH_SIMS_CUTS.items():
        metrics[name] = accuracy(np.searchsorted(cuts, predicted), np.searchsorted(cuts, true))
    return metrics | {"f1": weighted_f1(predicted > 0, true > 0)}


def _rounded_accuracy(predicted: np.ndarray, true: np.ndarray, limit: int) -> float:
    """Both sides are clipped to the limit, and rounded half to even."""
    return accuracy(predicted.clip(-limit, limit).round(), true.clip(-limit, limit).round())
