"""Splits a transcript into words, also in scripts that have no spaces, and finds where a transcriber has looped."""

import re
import unicodedata
from typing import NamedTuple

from icu4py.breakers import WordBreaker

# Thai, Lao, Burmese, Khmer, Japanese and Chinese, for which ICU has dictionaries.
UNSPACED = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f\U00020000-\U0003134f]"
)
ENDLESS_WORD = re.compile(r"([^\s\d]{1,12}?)\1{3,}")  # "hahahaha"
LONGEST_STUTTER = 40  # characters
LONG_PHRASE = 5  # words; few are said twice in one breath


class Repeat(NamedTuple):
    """A phrase that comes several times in a row."""

    first: int  # the index of its first word
    length: int  # of the phrase, in words
    words: int  # of all its times, of which the last may be unfinished

    @property
    def times(self) -> int:
        return self.words // self.length

    @property
    def is_loop(self) -> bool:
        """People do say a sentence twice, and "no, no, no"."""
        return self.times >= 3 and self.words >= 9


def split_words(text: str) -> list[str]:
    """Punctuation stays with its word, so the words hold every character but the spaces."""
    return [word for phrase in text.split() for word in _words_of_phrase(phrase)]


def _words_of_phrase(phrase: str) -> list[str]:
    if not UNSPACED.search(phrase):
        return [phrase]
    words = [""]
    for part in WordBreaker(phrase, "und"):
        starts_word = part[0].isalnum() or unicodedata.category(part[0]) in ("Ps", "Pi")  # or an opening bracket
        if starts_word and any(map(str.isalnum, words[-1])):
            words.append(part)
        else:
            words[-1] += part
    return words


def may_loop(text: str) -> bool:
    """Whether it repeats enough to be worth a second hearing."""
    words = _bare_words(text)
    repeat = _longest_repeat(words)
    is_all_repeat = repeat.words == len(words) > 1
    return is_all_repeat or repeat.words - repeat.length >= 3 or _first_echo(words) is not None


def without_loops(text: str, is_unfinished: bool) -> str:
    """Keeps a looped phrase once. A transcript that was stopped for its length ends where it began to repeat."""
    while (repeat := _longest_repeat(_bare_words(text))).is_loop:
        places, count = _places_of_words(text), len(split_words(text))
        is_at_end = is_unfinished and repeat.first + repeat.words >= count - 1  # the last word may be half written
        past = count if is_at_end else repeat.first + repeat.times * repeat.length
        text = (text[: places[repeat.first + repeat.length]] + text[places[past] :]).strip()
    if is_unfinished and (echo := _first_echo(_bare_words(text))) is not None:
        text = text[: _places_of_words(text)[echo]].strip()
    return ENDLESS_WORD.sub(lambda found: found[1] * 3 if len(found[0]) > LONGEST_STUTTER else found[0], text)


def _bare_words(text: str) -> list[str]:
    return [re.sub(r"[.,!?;:\"'…、。\uff0c\uff01\uff1f]", "", word.casefold()) for word in split_words(text)]


def _places_of_words(text: str) -> list[int]:
    """Where each word starts, and where the text ends."""
    places, end = [], 0
    for word in split_words(text):
        places.append(text.index(word, end))
        end = places[-1] + len(word)
    return [*places, len(text)]


def _first_echo(words: list[str]) -> int | None:
    """Where a long phrase comes for the second time, as it does in a loop whose words vary."""
    phrases = [words[first : first + LONG_PHRASE] for first in range(len(words) - LONG_PHRASE + 1)]
    return next((first for first, phrase in enumerate(phrases) if phrase in phrases[:first]), None)


def _longest_repeat(words: list[str]) -> Repeat:
    longest = Repeat(0, 1, 1)
    for length in range(1, len(words) // 2 + 1):
        run = 0
        for index in range(length, len(words)):
            run = run + 1 if words[index] == words[index - length] else 0
            if run >= length and run > longest.words - longest.length:
                longest = Repeat(index + 1 - run - length, length, run + length)
    return longest
