"""Cuts a recording into the stretches that are scored, in the same way for training and for prediction."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..processing.alignment import even_intervals
from .extractor import Extractor, cut_short, duration_of, has_pictures, sound_blocks
from .recording import Recording
from .sidecars import Sidecars, read_sidecars
from .speech import LONGEST_UTTERANCE

SHORTEST_CUE = 0.1  # seconds


class Stretch(NamedTuple):
    recording: Recording
    text: str | None = None
    speaker: str | None = None


def stretches_of(
    recording: Recording,
    text: str | None,
    extractor: Extractor,
    on_block: Callable[[], object] = lambda: None,
    speakers: int | None = None,
) -> list[Stretch]:
    """The stretches in order of time. `speakers` fixes the number of voices to tell apart.

    A short recording, or one with its transcript, is one clip. A long one with no speech and no picture is none.
    """
    duration = duration_of(recording)
    if text is not None:
        return [Stretch(recording, text)]
    if (sidecars := _sidecars(recording, extractor)).cues:
        stretches = _by_cues(recording, recording.start + duration, sidecars)
        return [part for each in stretches for part in ([each] if each.text else _cut(each, extractor, on_block))]
    return _by_pauses(recording, extractor, on_block)


def notes_on(recording: Recording, extractor: Extractor, is_one_clip: bool) -> list[str]:
    """What the user should know about how the recording was read."""
    notes = [] if is_one_clip else _sidecars(recording, extractor).notes
    return [*filter(None, [cut_short(recording)]), *notes]


def _cut(turn: Stretch, extractor: Extractor, on_block: Callable[[], object]) -> list[Stretch]:
    """A speaker's turn comes without words, and may last for minutes."""
    return [part._replace(speaker=turn.speaker) for part in _by_pauses(turn.recording, extractor, on_block)]


def _by_pauses(recording: Recording, extractor: Extractor, on_block: Callable[[], object]) -> list[Stretch]:
    duration = duration_of(recording)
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


def _sidecars(recording: Recording, extractor: Extractor) -> Sidecars:
    """Subtitles hold every side of a call, so they are not one channel's."""
    if recording.file is None or recording.channel is not None:
        return Sidecars([], None, [])
    return read_sidecars(recording.file, extractor.settings.language or "en")


def _by_cues(recording: Recording, end: float, sidecars: Sidecars) -> list[Stretch]:
    last = sidecars.cues[-1]
    if recording.end is None and last.start > end + 1:
        raise InputError(
            f"{sidecars.file} goes on to {last.end:.0f} s, and {recording} lasts {end:.0f} s. If it is another "
            "recording's, move it. If the recording is cut short, give the subtitles themselves as the input."
        )
    stretches = []
    for cue in sidecars.cues:
        # Of two rows that share a file, the one that holds a cue's middle takes it.
        if recording.start <= (cue.start + cue.end) / 2 < (recording.end or math.inf):
            start = max(recording.start, min(cue.start, end - SHORTEST_CUE))
            stop = min(end, max(cue.end, start + SHORTEST_CUE))
            stretches.append(Stretch(replace(recording, start=start, end=stop), cue.text or None, cue.speaker))
    return stretches
