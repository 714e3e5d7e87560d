"""Checks that labels are there, and on the scale that was declared."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..models.errors import InputError, name_some
from ..models.label_scale import checked_range
from .access import column_of, ids_of
from .facts import DataFacts

RANGE_HINT = "If the labels are on another scale, give it: --label-range 1 5, or label_range=(1, 5) in Python."
ENOUGH_TO_JUDGE = 50  # clips
ENOUGH_WHOLE_NUMBERS = 10


def checked_labels(clips: Any, label_range: Sequence[float]) -> np.ndarray:
    if hasattr(getattr(clips, "features", {}).get("label"), "names"):
        raise InputError("Column 'label' is a ClassLabel, whose numbers are no scores. Map the classes to a scale.")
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


def refuse_undeclared_scale(labels: np.ndarray, assumed: Sequence[float]) -> None:
    """Labels such as 0 and 1 fit inside -3 to +3, where every one of them would count as non-negative."""
    low, high = assumed
    enough = ENOUGH_WHOLE_NUMBERS if (labels % 1 == 0).all() else ENOUGH_TO_JUDGE
    if len(labels) < enough:
        return
    mend = f"{RANGE_HINT} If they are on {low:g} to {high:g}, give that range."
    if low < 0 <= labels.min():
        raise InputError(f"No label is negative: they run from {labels.min():g} to {labels.max():g}. {mend}")
    if set(labels.tolist()) == {0, 1} and (low, high) != (0, 1):
        raise InputError(f"Every label is 0 or 1. {mend}")


def scale_for_model(
    facts: DataFacts | None, clips: Any, trained: Sequence[float], declared: Sequence[float] | None
) -> list[float]:
    """The scale of labels that a trained model is scored against: the declared one, or else its own."""
    scale = list(checked_range(trained if declared is None else declared))
    stated = facts.label_range if facts else None
    if declared is None and stated and stated != scale:
        raise InputError(
            f"The data's labels run from {stated[0]:g} to {stated[1]:g}, and the model's scores from {scale[0]:g} to "
            f"{scale[1]:g}. Say which scale to compare them on: --label-range LOW HIGH, or label_range= in Python."
        )
    labels = checked_labels(clips, scale)
    was_judged_whole = facts is not None and facts.loaded_with is not None and facts.scale == scale
    if declared is None and not stated and not was_judged_whole:
        refuse_undeclared_scale(labels, scale)
    return scale
