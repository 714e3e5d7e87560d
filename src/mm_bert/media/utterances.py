"""Cuts a recording into the stretches that are scored, in the same way for training and for prediction."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..processing.alignment import even_intervals
from .extractor import Extractor, duration_of, has_pictures, sound_blocks
from .recording import Recording
from .speech import LONGEST_UTTERANCE
from .subtitles import read_cues, subtitle_candidates


class Stretch(NamedTuple):
    recording: Recording
    text: str | None = None
    speaker: str | None = None


def stretches_of(
    recording: Recording, text: str | None, extractor: Extractor, on_block: Callable[[], object] = lambda: None
) -> list[Stretch]:
    """A short recording, or one with its transcript, is one clip. A long one with no speech and no picture is none."""
    duration = duration_of(recording)
    if text is not None:
        return [Stretch(recording, text)]
    if subtitles := subtitles_of(recording):
        return _by_cues(recording, recording.start + duration, subtitles)
    if duration <= LONGEST_UTTERANCE:
        return [Stretch(recording)]
    spans = extractor.find_speech(_announced(sound_blocks(recording), on_block))
    if not spans and "vision" in extractor.parts and has_pictures(recording):  # the face may still be there
        spans = even_intervals(0, duration, math.ceil(duration / LONGEST_UTTERANCE)).tolist()
    first = recording.start
    return [Stretch(replace(recording, start=first + start, end=first + min(end, duration))) for start, end in spans]


def _announced(blocks: Iterable[np.ndarray], on_block: Callable[[], object]) -> Iterator[np.ndarray]:
    for block in blocks:
        on_block()
        yield block


def subtitles_of(recording: Recording) -> Path | None:
    """Subtitles hold every side of a call, so they are not one channel's."""
    if recording.file is None or recording.channel is not None:
        return None
    return next(filter(Path.is_file, subtitle_candidates(recording.file)), None)


def _by_cues(recording: Recording, end: float, file: Path) -> list[Stretch]:
    cues = read_cues(file)
    if recording.end is None and cues and cues[-1].start > end + 1:
        raise InputError(
            f"{file} goes on to {cues[-1].end:.0f} s, and {recording} lasts {end:.0f} s. Mend or move it."
        )
    return [
        Stretch(
            replace(recording, start=max(cue.start, recording.start), end=min(cue.end, end)), cue.text, cue.speaker
        )
        for cue in cues
        if recording.start <= (cue.start + cue.end) / 2 < end
    ]
