"""Cuts a recording into the stretches that are scored, in the same way for training and for prediction."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ..errors import InputError
from ..processing.alignment import even_intervals
from .extractor import Extractor, cut_short, duration_of, has_pictures
from .recording import Recording
from .sidecars import Sidecars, read_sidecars
from .speakers.listening import ENOUGH_SPEECH, Heard, listen
from .speakers.naming import names_of
from .speech import LONGEST_UTTERANCE, utterances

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
    """The stretches in order of time, each with its speaker. `speakers` fixes the number of voices to tell apart.

    A recording with its transcript is one clip, and so is a short one of one speaker. A long one with no speech and
    no picture is none. The stretches of a single channel name no speaker, since the channel is the speaker.
    """
    duration = duration_of(recording)
    if text is not None:
        return [Stretch(recording, text)]
    if not (sidecars := _sidecars(recording, extractor)).cues:
        return _by_sound(recording, extractor, on_block, speakers)
    stretches = _by_cues(recording, recording.start + duration, sidecars)
    stretches = [part for each in stretches for part in ([each] if each.text else _cut(each, extractor, on_block))]
    if not all(each.speaker for each in stretches):
        stretches = _with_speakers(stretches, recording, listen(recording, extractor, on_block, speakers))
    return sorted(stretches, key=lambda stretch: stretch.recording.start)


def notes_on(recording: Recording, extractor: Extractor, is_one_clip: bool) -> list[str]:
    """What the user should know about how the recording was read."""
    notes = [] if is_one_clip else _sidecars(recording, extractor).notes
    return [*filter(None, [cut_short(recording)]), *notes]


def _cut(turn: Stretch, extractor: Extractor, on_block: Callable[[], object]) -> list[Stretch]:
    """A speaker's turn comes without words, and may last for minutes."""
    return [part._replace(speaker=turn.speaker) for part in _by_sound(turn.recording, extractor, on_block, 1)]


def _by_sound(
    recording: Recording, extractor: Extractor, on_block: Callable[[], object], speakers: int | None
) -> list[Stretch]:
    duration, speakers = duration_of(recording), speakers if recording.channel is None else 1
    is_short = duration <= LONGEST_UTTERANCE
    if (is_short and speakers == 1) or (duration < ENOUGH_SPEECH and speakers is None):
        return [Stretch(recording)]
    heard = listen(recording, extractor, on_block, speakers)
    if is_short and not heard.changes:
        return [Stretch(recording)]
    spans = utterances(heard.probabilities, heard.changes)
    if not spans and "vision" in extractor.parts and has_pictures(recording):  # the face may still be there
        spans = even_intervals(0, duration, math.ceil(duration / LONGEST_UTTERANCE)).tolist()
    first = recording.start
    parts = [Stretch(replace(recording, start=first + start, end=first + min(end, duration))) for start, end in spans]
    return _with_speakers(parts, recording, heard) if recording.channel is None else parts


def _with_speakers(stretches: list[Stretch], whole: Recording, heard: Heard) -> list[Stretch]:
    spans = [(each.recording.start - whole.start, (each.recording.end or 0) - whole.start) for each in stretches]
    names = names_of(spans, [each.speaker for each in stretches], heard)
    return [each._replace(speaker=name) for each, name in zip(stretches, names, strict=True)]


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
