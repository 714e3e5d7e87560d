"""Turns what subtitles show on screen into plain lines, each of which is there once."""

import html
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]*)>|</v>")
LINE_BREAK = re.compile(r"\n|\\N|<br\s*/?>", re.IGNORECASE)
MARKUP = re.compile(
    r"<rt>.*?</rt>"  # how to pronounce the word before
    r"|</?(?:font|span|lang|p)\s[^>]*>|</?[a-z][\w.-]*>|<\d+:[\d:.]+>"
    r"|\{\\[^}]*\}|\{/?[biu]\}"  # SubStation's styles
    r"|[\u200b\u200e\u200f\u202a-\u202e]",  # invisible marks
    re.IGNORECASE,
)
HIGHLIGHT = re.compile(r"<(?:u|b|c|font)\b[^>]*>|\{\\[ub]1\}", re.IGNORECASE)
ENTITY = re.compile(r"&(?:amp;)?(#?\w+;)")  # YouTube escapes twice
LONGEST_GAP = 2.0  # seconds; after a longer one, the same words are said again
FLASH = 0.1  # seconds; nobody says a line in less


class Line(NamedTuple):
    text: str
    voice: str | None = None  # from <v Name>


@dataclass(frozen=True)
class Caption:
    start: float
    end: float
    lines: list[Line]
    highlight: int | None = None  # how many characters come before the highlighted word

    @classmethod
    def from_markup(cls, start: float, end: float, marked_lines: list[str]) -> Self:
        markup = "\n".join(marked_lines)
        first, *rest = VOICE.split(markup)
        lines = [
            Line(text, _plain(voice or "") or None)
            for voice, part in zip([None, *rest[::2]], [first, *rest[1::2]], strict=True)
            for line in LINE_BREAK.split(part)
            if (text := _plain(line))
        ]
        highlights = [len(MARKUP.sub("", markup[: tag.start()])) for tag in HIGHLIGHT.finditer(markup)]
        return cls(start, end, lines, max(highlights, default=None))


def _plain(markup: str) -> str:
    text = ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), MARKUP.sub("", markup))
    return " ".join(MARKUP.sub("", text).replace("\\h", " ").split())


def without_repeats(captions: list[Caption]) -> list[Caption]:
    """`captions` are in the order of their starts."""
    return _unrolled(_highlights_joined([caption for caption in captions if caption.lines]))


def _highlights_joined(captions: list[Caption]) -> list[Caption]:
    """Some writers show a sentence again for each of its words, with that word highlighted."""
    joined: list[Caption] = []
    for caption in captions:
        if joined and _is_shown_again(joined[-1], caption):
            last = joined[-1]
            highlight = last.highlight if caption.highlight is None else caption.highlight
            joined[-1] = replace(last, end=max(last.end, caption.end), highlight=highlight)
        else:
            joined.append(caption)
    return joined


def _is_shown_again(last: Caption, caption: Caption) -> bool:
    if last.lines != caption.lines or caption.start - last.end > LONGEST_GAP:
        return False
    if last.highlight is None or caption.highlight is None:
        is_copy = (last.start, last.end) == (caption.start, caption.end)
        return is_copy or (last.highlight != caption.highlight and caption.start - last.end < FLASH)
    return caption.highlight > last.highlight  # if it goes back, the sentence is said again


def _unrolled(captions: list[Caption]) -> list[Caption]:
    """Live captions keep the earlier lines on screen while new lines, or new words, are added."""
    counts = [_carried_words(*pair) for pair in pairwise(captions)]
    changes = [
        count
        for count, (last, caption) in zip(counts, pairwise(captions), strict=True)
        if last.lines != caption.lines and caption.start - last.end <= LONGEST_GAP
    ]
    carrying = sum(map(bool, changes))
    # In other files, a caption that begins as the one before it ends is somebody repeating themselves.
    if carrying < len(changes) / 2 or carrying < 2 - any(len(caption.lines) > 1 for caption in captions):
        return captions
    unrolled = captions[:1]
    for caption, count in zip(captions[1:], counts, strict=True):
        new_lines = []
        for line in caption.lines:
            words = line.text.split()
            if count == 0:
                new_lines.append(line)
            elif count < len(words):  # the last line has grown
                *earlier, grown = unrolled[-1].lines
                grown = grown._replace(text=" ".join([grown.text, *words[count:]]))
                unrolled[-1] = replace(unrolled[-1], end=caption.end, lines=[*earlier, grown])
            count = max(0, count - len(words))
        if new_lines:
            unrolled.append(replace(caption, lines=new_lines))
    return unrolled


def _carried_words(last: Caption, caption: Caption) -> int:
    """How many of a caption's first words are the last lines of the caption before."""
    if caption.start - last.end > LONGEST_GAP:
        return 0
    words = _words(caption.lines)
    endings = (_words(last.lines[first:]) for first in range(len(last.lines)))
    counts = [len(ending) for ending in endings if words[: len(ending)] == ending]
    if counts[1:] and counts[0] == len(words) and caption.end - caption.start >= FLASH:
        return counts[1]  # the screen looks the same, because the new line is the same as the one that left
    return counts[0] if counts else 0


def _words(lines: list[Line]) -> list[tuple[str, str | None]]:
    return [(word, line.voice) for line in lines for word in line.text.split()]
