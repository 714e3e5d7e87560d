"""Scores subtitles or Whisper's segments as a recording that has only words."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..media.subtitles import SEGMENT_SUFFIXES, SUBTITLE_SUFFIXES, holds_segments, read_cues
from .prediction import Prediction, whole_of
from .predictor import Predictor


def names_subtitles(given: object) -> bool:
    if not isinstance(given, str | PathLike):
        return False
    name = str(given).lower()
    if name.endswith(SEGMENT_SUFFIXES):  # such a file may be any other table
        return (file := Path(given).expanduser()).is_file() and holds_segments(file)
    return name.endswith(SUBTITLE_SUFFIXES)


def score_subtitles(predictor: Predictor, name: str | PathLike[str], **options: Any) -> Prediction:
    """Each cue is an utterance. The options are the predictor's."""
    if not (file := Path(name).expanduser()).is_file():
        raise InputError(f"There is no file {file}.")
    cues = read_cues(file)
    turns = [
        {"id": f"{file.name} at {cue.start:g} s", "text": cue.text, "conversation": file.name, "speaker": cue.speaker}
        for cue in cues
    ]
    scored = predictor(turns, **options)
    utterances = [replace(each, id=None, **cue._asdict()) for each, cue in zip(scored, cues, strict=True)]
    return whole_of(utterances, predictor.model.config.target)
