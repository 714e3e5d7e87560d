"""Moves scores between a user's scale, such as 1 to 5 stars, and the papers' -3 to +3. Clips results to a scale."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError

STANDARD_RANGE = (-3.0, 3.0)


def within_scale(target: object, scores: np.ndarray) -> np.ndarray:
    """The scores as a result shows them. Only a target of numbers can leave its scale, and so has `clipped`."""
    return target.clipped(scores) if hasattr(target, "clipped") else scores


def checked_range(label_range: Sequence[float]) -> tuple[float, float]:
    if len(label_range) != 2 or not -math.inf < label_range[0] < label_range[1] < math.inf:
        raise InputError(f"label_range must be the lowest and then the highest label, not {label_range!r}.")
    return float(label_range[0]), float(label_range[1])


def to_standard(scores: Any, label_range: Sequence[float]) -> Any:
    middle, unit = _middle_and_unit(label_range)
    return (scores - middle) / unit


def from_standard(scores: Any, label_range: Sequence[float]) -> Any:
    middle, unit = _middle_and_unit(label_range)
    return scores * unit + middle


def _middle_and_unit(label_range: Sequence[float]) -> tuple[float, float]:
    low, high = label_range
    return (low + high) / 2, (high - low) / 6
