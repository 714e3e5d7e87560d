"""Writes each clip's score beside its label."""

import csv
from pathlib import Path
from typing import Any

from ..jsonfiles import to_json
from ..outputs import replacing

SUFFIXES = (".csv", ".jsonl")
# How the two kinds of file begin.
SIGNATURE = (
    rb'\xef\xbb\xbf"id","text","label",("prediction",)?"score.*"\r\n'
    rb'|\{"id": ".*", "text": ".*", "label": .*, "score(_.*)?": \S+\}\r?\n'
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_predictions(path: Path, predictions: list[dict[str, Any]]) -> None:
    with replacing(path) as draft:
        if path.suffix.lower() == ".jsonl":
            draft.write_text("".join(f"{to_json(row)}\n" for row in predictions))
        else:
            _write_csv(draft, predictions)


def _write_csv(path: Path, predictions: list[dict[str, Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8-sig") as file:  # without the mark, Excel garbles accents
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(predictions[0])
        writer.writerows(map(_as_cell, row.values()) for row in predictions)


def _as_cell(cell: Any) -> Any:
    """Text is never a formula."""
    if isinstance(cell, list | dict):
        cell = "; ".join(cell) if isinstance(cell, list) else to_json(cell)
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
