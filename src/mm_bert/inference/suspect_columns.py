"""Finds the feature columns of a clip that hold a placeholder such as -999, or values in other units."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..processing.features import LARGEST_SCALED, as_rows, present, repair, standardise

# Real features have long tails: a new speaker's value has lain 180 standard deviations from the mean, but no more than
# 4.4 times the width of the training range outside that range.
MOST_WIDTHS = 5.0
USUAL_DEVIATIONS = 4.0  # each way; the range of a model that was saved without one
PLACEHOLDERS = (-99_999, -9999, -999, -99, 999, 9999, 99_999)  # what tools write for a value that they lack


class TrainingRange:
    """The values that each column of one modality had in training."""

    def __init__(self, scaling: Mapping[str, list[float]]) -> None:
        mean, deviation = np.array(scaling["mean"]), np.array(scaling["std"])
        self.low = np.array(scaling.get("min", mean - USUAL_DEVIATIONS * deviation))
        self.high = np.array(scaling.get("max", mean + USUAL_DEVIATIONS * deviation))
        self.scaled_low, self.scaled_high = standardise(np.array([self.low, self.high]), mean, deviation)
        # A column that never varied has no width, and its deviation is 1.
        self.margin = MOST_WIDTHS * np.maximum(self.high - self.low, USUAL_DEVIATIONS * deviation)

    def suspects(self, given: Any, scaled: np.ndarray) -> dict[int, float]:
        """The worst value of each suspect column. `scaled` is what the processor made of the `given` features."""
        if ((self.scaled_low < scaled) & (scaled < self.scaled_high)).all():  # the usual case, and much the faster
            return {}
        rows = as_rows(given, "The features")
        is_real = (repair(rows)[0] == rows) & present(rows)[:, None]
        outside = np.where(is_real, np.maximum(self.low - rows, rows - self.high), 0)
        # A word-aligned model learnt the range of words' averages, which single frames may well exceed.
        reaches_limit = np.abs(scaled).max(axis=0) >= LARGEST_SCALED
        is_suspect = ((outside > self.margin) & reaches_limit) | ((outside > 0) & np.isin(rows, PLACEHOLDERS))
        worst = np.where(is_suspect, outside, 0).argmax(axis=0)
        return {int(column): float(rows[worst[column], column]) for column in np.flatnonzero(is_suspect.any(axis=0))}
