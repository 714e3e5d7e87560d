"""Tells from the names of classes which are negative and which are positive, for drawings. No score depends on it."""

import re
import unicodedata
from functools import lru_cache

from .base import as_float

NEGATIVE = re.compile(
    r"neg|negat[iy][vfw]\w*|негатив\w*|负面|負面|消极|bad|bearish|ang|anger|angry|annoy\w+|contempt|disappoint\w+"
    r"|disgust\w*|fear\w*|fru|frustrat\w+|grief|hate|sad|sadness|unhappy|(dis|un)satisfied"
)
POSITIVE = re.compile(
    r"pos|po[sz][iy]t[iy][vfw]\w*|позитив\w*|正面|积极|good|bullish|amuse\w+|exc|excite\w+|gratitude|hap|happy"
    r"|happiness|joy\w*|love|optimism|satisfied"
)
DENIALS = {"no", "non", "not"}
STARS = re.compile(r"(\d+)[ _-]*stars?", re.IGNORECASE)


@lru_cache
def signs_of(names: tuple[str, ...]) -> tuple[int, ...]:
    """-1, 0 or 1 for each class. It is 0 for a neutral class, and for a name that tells nothing, such as LABEL_0."""
    stars = [int(found[1]) for name in names if (found := STARS.fullmatch(name))]
    if len(stars) == len(names):
        return tuple(_sign(count - (min(stars) + max(stars)) / 2) for count in stars)
    numbers = [number for name in names if (number := as_float(name)) is not None]
    if len(numbers) == len(names) and min(numbers) < 0:  # 0, 1 and 2 could stand for anything
        return tuple(map(_sign, numbers))
    return tuple(map(_sign_of_words, names))


def _sign_of_words(name: str) -> int:
    letters = unicodedata.normalize("NFKD", name).casefold()
    words = re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))
    if DENIALS.intersection(words):
        return 0
    return any(map(POSITIVE.fullmatch, words)) - any(map(NEGATIVE.fullmatch, words))


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)
