"""Gives each stretch of a recording the name of whoever speaks in it."""

from collections import Counter, defaultdict
from itertools import count

import numpy as np

from ..speech import STEP_SECONDS, Span
from .changes import NOBODY
from .listening import Heard

SAME_PERSON = 0.8  # of a voice's named speech must be one person's, for the rest to get that name


def names_of(spans: list[Span], given: list[str | None], heard: Heard) -> list[str | None]:
    """A given name stays. The other voices are Speaker 1, Speaker 2 and so on, in order of first speech."""
    spoken = np.flatnonzero(heard.speakers != NOBODY)
    if not len(spoken):
        return given
    voices = [_main_voice(span, spoken, heard.speakers) for span in spans]
    named_seconds: dict[int, Counter[str]] = defaultdict(Counter)
    for (start, end), voice, name in zip(spans, voices, given, strict=True):
        if name:
            named_seconds[voice].update({name: end - start})
    names = {
        voice: name
        for voice, seconds in named_seconds.items()
        for name in seconds
        if seconds[name] >= SAME_PERSON * seconds.total()
    }
    unused = (name for number in count(1) if (name := f"Speaker {number}") not in given)
    for _, voice, name in sorted(zip(spans, voices, given, strict=True), key=lambda each: each[0]):
        if not name and voice not in names:
            names[voice] = next(unused)
    return [name or names[voice] for voice, name in zip(voices, given, strict=True)]


def _main_voice(span: Span, spoken: np.ndarray, speakers: np.ndarray) -> int:
    """Whoever speaks for the most of it. If the detector hears nobody there, it is whoever spoke last."""
    first, past = np.searchsorted(spoken, np.round(np.array(span) / STEP_SECONDS).astype(int))
    steps = spoken[first:past] if past > first else spoken[[max(0, first - 1)]]
    return int(np.bincount(speakers[steps]).argmax())
