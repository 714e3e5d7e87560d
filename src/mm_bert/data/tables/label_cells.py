"""Reads a table's labels: numbers, names of classes, lists of names, or a number in each of several columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...errors import InputError
from ...files.typed_values import NO_VALUE, as_number, as_text
from ...targets.class_names import NO_CLASS, class_key, listed_labels
from ...targets.multi_label import MultiLabel, is_list
from ...targets.number import Number
from ...targets.several_numbers import SeveralNumbers
from ..unlabelled import PLACEHOLDERS


def read_labels(
    cells: Sequence[Any], places: Sequence[str], task: str | None, no_label: Sequence[str] | None = None
) -> list[Any]:
    """A column holds one kind of label. `places` name the cells in messages. `no_label` are marks for none."""
    cells = [cell.as_py() if isinstance(cell, pa.Scalar) else cell for cell in cells]
    if any(isinstance(cell, Mapping) for cell in cells):
        return [cell and read_numbers(cell, place) for cell, place in zip(cells, places, strict=True)]
    if any(is_list(cell) for cell in cells):
        return [_listed(cell, place, task) for cell, place in zip(cells, places, strict=True)]
    texts = [as_text(cell) for cell in cells]
    if task == MultiLabel.task:  # an empty cell is a clip with none of the labels
        return [listed_labels(text) for text in texts]
    marks = set(map(class_key, PLACEHOLDERS if no_label is None else no_label))
    is_number = [
        _is_number(text) for text in texts if text and text.lower() not in NO_VALUE and class_key(text) not in marks
    ]
    if task == Number.task or (task is None and 2 * sum(is_number) >= len(is_number)):
        pairs = zip(texts, places, strict=True)
        return [None if class_key(text) in marks else as_number(text, place) for text, place in pairs]
    if task is None and any(is_number):
        text, place = next(pair for pair in zip(texts, places, strict=True) if _is_number(pair[0]))
        raise InputError(f"{place} is {text!r}, and most labels are words. Mend it, or use --task classes.")
    return [None if not text or text.lower() in NO_CLASS else " ".join(text.split()) for text in texts]


def read_numbers(cells: Mapping[str, Any], place: str) -> dict[str, float | None]:
    return {str(name): _number_or_truth(cell, f"{place}, in {name!r},") for name, cell in cells.items()}


def _number_or_truth(cell: Any, place: str) -> float | None:
    truths = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
    text = as_text(cell).lower()
    return truths[text] if text in truths else as_number(cell, place)


def _is_number(text: str) -> bool:
    try:
        return as_number(text, "") is not None
    except InputError:
        return False


def _listed(cell: Any, place: str, task: str | None) -> Any:
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        return None
    values = list(cell) if is_list(cell) else listed_labels(as_text(cell))
    if all(isinstance(value, str) for value in values):
        return [value for value in values if value.strip() and value.strip().lower() not in NO_CLASS]
    are_whole = all(isinstance(value, int | np.integer) for value in values)
    if are_whole and task != SeveralNumbers.task:
        raise InputError(
            f"{place} is a list of whole numbers, which may be classes or values. Give the classes' names, or put "
            "each value in a column of its own and name them with --targets."
        )
    return read_numbers({str(index): value for index, value in enumerate(values)}, place)
