"""Writes each clip's score beside its label."""

import csv
from pathlib import Path
from typing import Any

from ..jsonfiles import to_json

SUFFIXES = (".csv", ".jsonl")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_predictions(path: Path, predictions: list[dict[str, Any]]) -> None:
    if path.suffix.lower() == ".jsonl":
        path.write_text("".join(f"{to_json(row)}\n" for row in predictions))
        return
    with path.open("w", newline="", encoding="utf-8-sig") as file:  # without the mark, Excel garbles accents
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(predictions[0])
        writer.writerows(map(_never_a_formula, row.values()) for row in predictions)


def _never_a_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
