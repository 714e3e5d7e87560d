"""The field's metrics for one number, as MMSA defines them. Accuracies are fractions."""

from collections.abc import Sequence

import numpy as np

from .measures import accuracy, correlation, mean_absolute_error, weighted_f1
from .scales import to_standard

CH_SIMS_CUTS = {"acc2": [0.0], "acc3": [-0.1, 0.1], "acc5": [-0.7, -0.1, 0.1, 0.7]}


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
