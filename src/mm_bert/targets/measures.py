"""The arithmetic of the metrics. What is undefined is NaN."""

import math

import numpy as np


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
