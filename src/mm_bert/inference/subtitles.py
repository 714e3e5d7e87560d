"""Scores subtitles or Whisper's segments as a recording that has only words."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..media.subtitles import SEGMENT_SUFFIXES, SUBTITLE_SUFFIXES, holds_segments, read_cues
from ..targets.base import Target
from .prediction import Prediction, whole_of


def names_subtitles(given: object) -> bool:
    if not isinstance(given, str | PathLike):
        return False
    name = str(given).lower()
    if name.endswith(SEGMENT_SUFFIXES):  # such a file may be any other table
        return (file := Path(given).expanduser()).is_file() and holds_segments(file)
    return name.endswith(SUBTITLE_SUFFIXES)


def score_subtitles(
    file: Path, score: Callable[[list[dict[str, Any]]], list[Prediction]], target: Target
) -> Prediction:
    """Each cue is an utterance."""
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    cues = read_cues(file)
    turns = [
        {"id": f"{file.name} at {cue.start:g} s", "text": cue.text, "conversation": file.name, "speaker": cue.speaker}
        for cue in cues
    ]
    utterances = [replace(each, id=None, **cue._asdict()) for each, cue in zip(score(turns), cues, strict=True)]
    return whole_of(utterances, target)
