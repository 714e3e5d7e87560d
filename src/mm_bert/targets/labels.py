"""Labels as a dataset holds them: what is said about them, and which are missing."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, name_some


class LabelOptions(NamedTuple):
    """What the user, or the data's format, says about the labels."""

    task: str | None = None
    label_range: Sequence[float] | None = None
    names: Sequence[str] = ()  # of the classes, where the data lists them
    corpus: str | None = None


def refuse_label_range(label_range: Sequence[float] | None, task: str) -> None:
    if label_range is not None:
        raise InputError(f"--label-range has no effect on the task {task!r}. Leave it out.")


def is_missing(label: Any) -> bool:
    if isinstance(label, Mapping):
        return any(map(is_missing, label.values()))
    if isinstance(label, str):
        return not label.strip()
    return label is None or (isinstance(label, float | np.floating) and math.isnan(label))


def require_labels(labels: Sequence[Any], ids: Sequence[str]) -> None:
    if missing := [clip_id for clip_id, label in zip(ids, labels, strict=True) if is_missing(label)]:
        raise InputError(f"Column 'label' is missing for clips {name_some(missing)}. Label them, or remove them.")


def encode_all(encode: Callable[[Any], Any], labels: Sequence[Any], ids: Sequence[str]) -> np.ndarray:
    """`encode` is a target's. An error names the clip whose label is missing or wrong."""
    require_labels(labels, ids)
    encoded = []
    for label, clip_id in zip(labels, ids, strict=True):
        try:
            encoded.append(encode(label))
        except InputError as error:
            raise InputError(f"Clip {clip_id!r} {error}") from None
    return np.array(encoded)
