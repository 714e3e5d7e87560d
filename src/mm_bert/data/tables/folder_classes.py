"""Notices folders that are named after speakers, and so must not be taken for classes."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...errors import name_some
from ...media.people import holds_name
from .headers import PEOPLE, words_in

EMOTIONS = {"anger", "angry", "happy", "happiness", "joy", "sad", "sadness", "neutral", "calm", "fear", "fearful"}
EMOTIONS |= {"disgust", "disgusted", "surprise", "surprised", "positive", "negative", "excited", "frustrated"}
EMOTION_WORDS = {*EMOTIONS, *(word[:3] for word in EMOTIONS)}  # corpora often keep three letters
CLASS_WORDS = {"class", "label", "level", "rating", "score", "star", "stars", "grade", "category", "emotion"}
SPEAKER_WORDS = {*PEOPLE, "spkr", "session", "ses"}
CODE = re.compile(r".*[^\W\d_][\W_]*\d.*|\d{3,}")  # letters and then a digit, or a long number
TWO_PARTS = re.compile(r"([^_ -]+)[_ -]+(.+)")
FIELD = r"[^-_ .]+"  # of a file's name


def emotion_in(name: str) -> str | None:
    return next((word for word in words_in(name) if word in EMOTION_WORDS), None)


def doubt_about_classes(files: Sequence[Path], depth: int) -> str | None:
    """A question, with the patterns that answer it, if the folders at this depth may be no classes."""
    inside = [file for file in files if len(file.parts) > depth + 1]
    names = sorted({file.parts[depth] for file in inside})
    above = "^" + "[^/]+/" * depth
    whole_name = f"{above}([^/]+)/"
    halves = [match.groups() for name in names if (match := TWO_PARTS.fullmatch(name.casefold()))]
    firsts, seconds = ({pair[side] for pair in halves} for side in (0, 1))
    are_speakers = len(names) > 1 and 2 * sum(map(_may_be_speaker, names)) > len(names)
    if len(halves) == len(names) and all(1 < len(side) < len(names) for side in (firsts, seconds)):
        speaker, label = f"{above}([^/_ -]+)[^/]*/", f"{above}[^/_ -]+[_ -]+([^/]+)/"
        if any(map(emotion_in, firsts)) and not any(map(emotion_in, seconds)):
            speaker, label = label, speaker
        guess = f"may each name a speaker and a class. If so, use --label-pattern '{label}'"
    elif any(map(emotion_in, names)) and not are_speakers:
        return None
    elif found := _pattern_of_emotions(inside, depth):
        speaker = whole_name if len(names) > 1 else f"^({FIELD})"
        guess = f"may be no classes, since the names within them tell emotions. If so, use --label-pattern '{found}'"
    elif are_speakers:
        speaker = whole_name
        guess = (
            f"may be speakers or videos. If so, find the label in a name such as {inside[0].name!r} with a "
            f"regular expression. For its third part, that is --label-pattern '{_pattern_of_field(2)}'"
        )
    else:
        return None
    return (
        f"The folders {name_some(names)} {guess} --speaker-pattern '{speaker}'. If each folder is one class, use "
        f"--label-pattern '{whole_name}'."
    )


def _may_be_speaker(name: str) -> bool:
    """Such as Anna, Actor_01, p225 or 1001, but not level_1 or sad2."""
    words = set(re.findall(r"[^\W\d_]+", name.casefold()))
    if words & SPEAKER_WORDS:
        return True
    return not words & (CLASS_WORDS | EMOTIONS) and (CODE.fullmatch(name) is not None or holds_name(name))


def _pattern_of_emotions(files: list[Path], depth: int) -> str | None:
    """For the inner folder, or the part of a file's name, that mostly names one of several emotions."""
    inner, fields = f"^{'[^/]+/' * (depth + 1)}([^/]+)/", len(re.findall(FIELD, files[0].stem))
    candidates = {inner: [file.as_posix() for file in files]}
    candidates |= {_pattern_of_field(index): [file.name for file in files] for index in range(fields)}
    for pattern, names in candidates.items():
        found = [word for name in names if (match := re.search(pattern, name)) and (word := emotion_in(match[1]))]
        if len(found) > len(files) / 2 and len(set(found)) > 1:
            return pattern
    return None


def _pattern_of_field(index: int) -> str:
    return f"^(?:{FIELD}[-_ .]+){{{index}}}({FIELD})"
