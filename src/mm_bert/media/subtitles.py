"""Reads .srt and .vtt files: their words, times and speakers."""

import io
import re
from pathlib import Path
from typing import NamedTuple

import webvtt

from ..errors import InputError
from ..text_files import read_text
from ..typed_values import as_seconds

SUBTITLE_SUFFIXES = (".vtt", ".srt")
NAMED_SPEAKER = re.compile(r"(?:- *)?\[?([A-Z][\w.'-]*(?: [A-Z0-9][\w.'-]*){0,2})\]?: +(.+)")  # "ANNA: Hello"
NO_WORDS = re.compile(r"\[[^\]]*\](?!:)|\{\\[^}]*\}|[♪♫]")  # "[music]", and SubStation's styles


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str | None


def subtitle_candidates(recording: Path) -> list[Path]:
    """For talk.mp4, the files talk.vtt and talk.srt, whether or not they exist, and then such as talk.en.vtt."""
    plain_names = [recording.with_suffix(suffix) for suffix in SUBTITLE_SUFFIXES]
    return plain_names + [recording.with_suffix(f".en{suffix}") for suffix in SUBTITLE_SUFFIXES]


def read_cues(file: Path) -> list[Cue]:
    try:
        captions = webvtt.from_buffer(
            io.StringIO(read_text(file).lstrip(), newline=None), format=file.suffix.lower()[1:]
        )
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InputError(f"{file} is damaged, or holds no subtitles: {error}") from error
    cues: list[Cue] = []
    shown: list[str] = []
    for caption in captions.captions:
        start, end = (as_seconds(time, f"A time in {file.name}") or 0.0 for time in (caption.start, caption.end))
        lines = [line.strip() for line in caption.text.splitlines() if line.strip()]
        # Automatic captions roll: each repeats the last line of the one before.
        is_rolling = lines[:1] == shown[-1:] and (len(lines) > 1 or end - start < 0.1)
        shown, text = lines, " ".join(NO_WORDS.sub(" ", " ".join(lines[is_rolling:])).split())
        named = None if caption.voice else NAMED_SPEAKER.fullmatch(text)
        if text and end > start:
            cues.append(Cue(start, end, named[2] if named else text, named[1] if named else caption.voice))
    return sorted(cues, key=lambda cue: cue.start)
