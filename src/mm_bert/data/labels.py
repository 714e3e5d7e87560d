"""Checks that labels are there, and on the scale that was declared."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..models.errors import InputError, name_some
from .access import column_of, ids_of

RANGE_HINT = "If the labels are on another scale, give it: --label-range 1 5, or label_range=(1, 5) in Python."
ENOUGH_TO_JUDGE = 50  # clips


def checked_labels(clips: Any, label_range: Sequence[float]) -> np.ndarray:
    try:
        labels = np.array(column_of(clips, "label"), dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("Column 'label' must hold one number for each clip.") from error
    if (missing := np.isnan(labels)).any():
        names = [clip_id for clip_id, lacks in zip(ids_of(clips), missing, strict=True) if lacks]
        raise InputError(f"Column 'label' is missing for clips {name_some(names)}. Label them, or remove them.")
    low, high = label_range
    if len(outside := np.flatnonzero((labels < low - 1e-6) | (labels > high + 1e-6))):
        clip_id, label = ids_of(clips)[outside[0]], labels[outside[0]]
        raise InputError(f"Clip {clip_id!r} has the label {label:g}, outside {low:g} to {high:g}. {RANGE_HINT}")
    return labels


def refuse_undeclared_scale(labels: np.ndarray) -> None:
    """Labels such as 0 and 1 fit inside -3 to +3, where every one of them would count as non-negative."""
    if len(labels) >= ENOUGH_TO_JUDGE and labels.min() >= 0:
        raise InputError(
            f"No label is negative: they run from {labels.min():g} to {labels.max():g}. {RANGE_HINT} If they are on "
            "-3 to +3, give that range."
        )
