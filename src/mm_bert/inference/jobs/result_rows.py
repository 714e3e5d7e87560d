"""A prediction as rows of a spreadsheet."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...files.typed_values import as_text
from ...targets.number import Number
from ..prediction import Prediction


def rows_of(whole: Prediction, cells: Mapping[str, Any], by_utterance: bool) -> list[dict[str, Any]]:
    """`cells` are the input table's own, which follow the results."""
    parts = whole.utterances if by_utterance and whole.utterances else [whole]
    return [_with_cells(_row(whole, part, by_utterance), cells) for part in parts]


def _row(whole: Prediction, part: Prediction, by_utterance: bool) -> dict[str, Any]:
    row: dict[str, Any] = {"id": whole.id, "channel": whole.channel}
    if by_utterance:
        row |= {"start": part.start, "end": part.end, "speaker": part.speaker}
    row["transcript"] = " ".join(filter(None, [part.text, *(each.text for each in part.utterances)]))
    target = whole.target
    # A row with no score has the same columns, so that the first row does not decide their order.
    scores = part.scores
    if scores is None:
        scores = np.zeros(() if isinstance(target, Number) else len(target.names))
    results = {"prediction": target.result(scores).get("label")} | target.columns(scores)
    if results["prediction"] is None:
        del results["prediction"]
    row |= dict.fromkeys(results) if part.scores is None else results
    return row | {"missing": part.missing, "warnings": part.warnings, "problem": part.reason}


def _with_cells(row: dict[str, Any], cells: Mapping[str, Any]) -> dict[str, Any]:
    own = {}
    for name, cell in cells.items():
        value = cell.as_py() if isinstance(cell, pa.Scalar) else cell
        if name not in ("id", "transcript") or as_text(value) != row[name]:
            own[f"input_{name}" if name in row else name] = value
    return row | own
