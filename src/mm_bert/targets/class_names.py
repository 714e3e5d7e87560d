"""The names of classes as people type them, and which of them are negative or positive."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.typed_values import NO_VALUE, as_float

MOST_CLASSES = 1000
TYPO_RARITY = 20  # a name that is this many times rarer than one nearly like it is taken for a slip
TYPO_LIKENESS = 0.85
NEGATIONS = ("un", "in", "im", "dis", "non", "non-", "not")
WHOLE_NUMBER = re.compile(r"([+-]?\d{1,100})(?:\.0*)?")
GAP = re.compile(r"(?P<between_digits>(?<=\d)[\s_]+(?=\d))|[\s_]+")
# These stand for a missing value. The word "none" may well be a class.
NO_CLASS = tuple(value for value in NO_VALUE if value != "none")

NEGATIVE = re.compile(
    r"neg|negat[iy][vfw]\w*|негатив\w*|负面|負面|消极|bad|bearish|ang|anger|angry|annoy\w+|contempt|disappoint\w+"
    r"|disgust\w*|fear\w*|fru|frustrat\w+|grief|hate|sad|sadness|unhappy|(dis|un)satisfied"
)
POSITIVE = re.compile(
    r"pos|po[sz][iy]t[iy][vfw]\w*|позитив\w*|正面|积极|good|bullish|amuse\w+|exc|excite\w+|gratitude|hap|happy"
    r"|happiness|joy\w*|love|optimism|satisfied"
)
DENIALS = {"no", "non", "not"}
DEGREES = {"very": 2, "highly": 2, "strongly": 2, "extremely": 2, "slightly": 0.5, "somewhat": 0.5, "weakly": 0.5}
SENTIMENTS = {"sentiment", "polarity", "valence", "emoval", "pleasure"}
STARS = re.compile(r"(\d+)[ _-]*stars?", re.IGNORECASE)


def spelling_of(label: Any) -> str:
    """A class may be a whole number, which a spreadsheet holds as 1.0. Other text stays, so 1.10 is not 1.1."""
    if not isinstance(label, str | int | np.integer | np.bool_) and (number := as_float(label)) is not None:
        return f"{number:.15g}"
    text = " ".join(unicodedata.normalize("NFC", str(label)).split())
    return str(int(whole[1])) if (whole := WHOLE_NUMBER.fullmatch(text)) else text


def class_key(label: Any) -> str:
    """Letter case, spaces and a closing full stop make no new class. A gap between digits does: 1_1 is not 11."""
    text = unicodedata.normalize("NFKC", spelling_of(label)).casefold()
    return GAP.sub(lambda gap: " " if gap["between_digits"] else "", text).removesuffix(".")


def names_of_classes(labels: Iterable[Any], listed: Sequence[str]) -> tuple[str, ...]:
    """The `listed` names, then the others in order, each in its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label in labels:
        spellings[class_key(label)][spelling_of(label)] += 1
    names = {class_key(name): name for name in listed}
    found = {key: max(sorted(counts), key=counts.__getitem__) for key, counts in spellings.items() if key not in names}
    if len(found) > MOST_CLASSES:
        raise InputError(
            f"The labels have {len(found)} different values, past the limit of {MOST_CLASSES} classes. Name the "
            "right column with --columns label=NAME."
        )
    _refuse_typos({found.get(key) or names[key]: counts.total() for key, counts in spellings.items()}, listed)
    in_order = sorted(found, key=lambda key: (as_float(key) or 0.0, key))
    return (*names.values(), *(found[key] for key in in_order))


def _refuse_typos(counts: dict[str, int], listed: Sequence[str]) -> None:
    for name, count in counts.items():
        if name in listed or any(map(str.isdigit, name)):
            continue
        common = {class_key(other): other for other, size in counts.items() if size >= TYPO_RARITY * count}
        for key in difflib.get_close_matches(class_key(name), common, cutoff=TYPO_LIKENESS):
            if not any({key, class_key(name)} & {prefix + key, prefix + class_key(name)} for prefix in NEGATIONS):
                raise InputError(
                    f"{count} labels are {name!r}, and {counts[common[key]]} are {common[key]!r}. If that is a slip, "
                    "mend it. If they are two classes, give one a name that is less like the other's."
                )


def listed_labels(text: str) -> list[str]:
    """The names in a cell such as "joy; anger" or "['joy', 'anger']"."""
    parts = (part.strip().strip("'\"") for part in re.split(r"[,;|]", text.strip().strip("[]")))
    return [part for part in parts if part and part.lower() not in NO_CLASS]


@lru_cache
def levels_of(names: tuple[str, ...]) -> tuple[float, ...]:
    """From -1 for the most negative class to 1 for the most positive. No score depends on these.

    It is 0 for a neutral class, and for a name that tells nothing, such as LABEL_0.
    """
    stars = [int(found[1]) for name in names if (found := STARS.fullmatch(name))]
    numbers = [number for name in names if (number := as_float(name)) is not None]
    if len(stars) == len(names):
        levels = [count - (min(stars) + max(stars)) / 2 for count in stars]
    elif len(numbers) == len(names) and min(numbers) < 0:  # 0, 1 and 2 could stand for anything
        levels = numbers
    else:
        levels = list(map(_level_of_words, names))
    furthest = max(map(abs, levels)) or 1
    return tuple(level / furthest for level in levels)


@lru_cache
def signs_of(names: tuple[str, ...]) -> tuple[int, ...]:
    return tuple((level > 0) - (level < 0) for level in levels_of(names))


def positive_less_negative(names: tuple[str, ...], scores: np.ndarray) -> float | None:
    """The highest score under a positive name, less the highest under a negative one. None if no name is negative."""
    signs = np.array(signs_of(names))
    return float(max(scores[signs > 0], default=0) - max(scores[signs < 0])) if -1 in signs else None


def sentiment_among(names: Sequence[str]) -> int | None:
    """The index of the first name such as "valence", whose number runs from negative to positive."""
    return next((index for index, name in enumerate(names) if SENTIMENTS.intersection(_words_in(name))), None)


def _level_of_words(name: str) -> float:
    words = _words_in(name)
    if DENIALS.intersection(words):
        return 0
    sign = any(map(POSITIVE.fullmatch, words)) - any(map(NEGATIVE.fullmatch, words))
    return sign * next((DEGREES[word] for word in words if word in DEGREES), 1)


def _words_in(name: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", name).casefold()
    return re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))
