"""A prediction as rows of a spreadsheet."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from ...files.typed_values import as_text
from ...targets.base import Target
from ...targets.number import Number
from ..prediction import Prediction
from ..speakers import Speaker

type Unit = Literal["file", "speaker", "utterance"]


def rows_of(whole: Prediction, cells: Mapping[str, Any], unit: Unit) -> list[dict[str, Any]]:
    """`cells` are the input table's own, which follow the results. A file always has a row."""
    match unit:
        case "file":
            rows = [_file_row(whole)]
        case "speaker":
            rows = [_speaker_row(each, whole) for each in speakers_or_nobody(whole)]
        case "utterance":
            rows = [_utterance_row(each) for each in whole.utterances or [whole]]
    return [_with_cells({"id": whole.id, "channel": whole.channel} | row, cells) for row in rows]


def speakers_or_nobody(whole: Prediction) -> list[Speaker]:
    """A file in which nobody speaks keeps its result, or the reason why it has none."""
    return whole.speakers or [Speaker(None, replace(whole, utterances=[]))]


def _file_row(whole: Prediction) -> dict[str, Any]:
    # The mean of a calm speaker and a furious one says nothing of either.
    results = [f"{each.title}: {' '.join(each.prediction.headline.split())}" for each in whole.speakers]
    speakers = {"speakers": results if len(results) > 1 else None}
    return _transcript(whole) | _results(whole) | speakers | _remarks(whole)


def _utterance_row(utterance: Prediction) -> dict[str, Any]:
    place = {"start": utterance.start, "end": utterance.end, "speaker": utterance.speaker}
    return place | _transcript(utterance) | _results(utterance) | _remarks(utterance)


def _speaker_row(speaker: Speaker, whole: Prediction) -> dict[str, Any]:
    """It lacks the columns that the model's labels can never fill."""
    own, target = speaker.prediction, whole.target
    row = {"speaker": speaker.name, "talk_time": speaker.talk_time} | _results(own)
    if target.is_negative(_zeros(target)) is not None:
        row["negative_share"] = speaker.negative_share
    if target.polarity(_zeros(target)) is not None:
        worst = speaker.worst or Prediction(target, None)
        moment = {"start": worst.start, "end": worst.end, "text": worst.text} | _results(worst)
        if "prediction" in moment:  # it would take a column for each class again
            moment = {name: value for name, value in moment.items() if not name.startswith("score_")}
        row |= {"change": speaker.change} | {f"worst_{name}": value for name, value in moment.items()}
    return row | _transcript(own) | _remarks(replace(own, warnings=whole.warnings))


def _transcript(part: Prediction) -> dict[str, str]:
    return {"transcript": " ".join(filter(None, [part.text, *(each.text for each in part.utterances)]))}


def _results(part: Prediction) -> dict[str, Any]:
    """A row with no score has the same columns, so that the first row does not decide their order."""
    target = part.target
    scores = _zeros(target) if part.scores is None else part.scores
    results = {"prediction": target.result(scores).get("label")} | target.columns(scores)
    if results["prediction"] is None:
        del results["prediction"]
    return dict.fromkeys(results) if part.scores is None else results


def _remarks(part: Prediction) -> dict[str, Any]:
    return {"missing": part.missing, "warnings": part.warnings, "problem": part.reason}


def _zeros(target: Target) -> np.ndarray:
    return np.zeros(() if isinstance(target, Number) else len(target.names))


def _with_cells(row: dict[str, Any], cells: Mapping[str, Any]) -> dict[str, Any]:
    own = {}
    for name, cell in cells.items():
        value = cell.as_py() if isinstance(cell, pa.Scalar) else cell
        if name not in ("id", "transcript") or as_text(value) != row[name]:
            own[f"input_{name}" if name in row else name] = value
    return row | own
