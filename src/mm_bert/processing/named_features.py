"""Reads features that stand in a cell each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..files.typed_values import as_float, as_number, as_text


def feature_rows(rows: Sequence[Mapping[str, Any]], what: str) -> np.ndarray | None:
    """(rows, columns), with NaN for an empty cell. None if they are all empty."""
    values = np.array([[_number(cell, name, what) for name, cell in row.items()] for row in rows], np.float32)
    return np.where(np.isfinite(values), values, np.nan) if np.isfinite(values).any() else None


def _number(cell: Any, name: str, what: str) -> float | None:
    number = as_float(cell)  # the usual case, and much the faster
    if number is None and as_text(cell).lower().lstrip("+-") not in ("inf", "infinity"):
        return as_number(cell, f"{what}, in {name!r},")
    return number
