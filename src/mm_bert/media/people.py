"""Tells a person's name from other words, such as "Anna" from "Awful", where their form and place cannot."""

import importlib
import pkgutil
import re
from functools import cache
from typing import NamedTuple

ROLES = {"speaker", "person", "participant", "man", "woman", "boy", "girl", "narrator", "host", "guest", "moderator"}
ROLES |= {"agent", "caller", "customer", "client", "operator", "user", "assistant", "interviewer", "interviewee"}
ROLES |= {"respondent", "reporter", "doctor", "nurse", "patient", "therapist", "teacher", "student", "me", "you"}
ROLES |= {"mr", "mrs", "ms", "dr", "prof"}
# Faker lists these as given names, and they are far more often words of a review or names of classes.
ORDINARY_WORDS = {"love", "sad", "lucky", "harsh", "odd", "true", "valid", "sincere", "innocent", "loyal", "precious"}
ORDINARY_WORDS |= {"price", "worth", "comfort", "fancy", "unique", "harm", "joke", "less", "little", "long", "lot"}
ORDINARY_WORDS |= {"major", "minor", "general", "male", "ever", "early", "reason", "bird", "rock", "ham", "mal"}
# Many names of two letters are ordinary words too, so only these count.
SHORT_NAMES = {"al", "bo", "cy", "ed", "jo", "li", "lu", "mo", "ty", "yu"}
INITIAL_OR_NUMBER = re.compile(r"[A-Z]\d*|\+?[\d ()-]{7,}")  # "Q", "P2", or a telephone's number
DEPRECATED_LOCALE = "fr_QC"  # importing it gives a warning


class _Names(NamedTuple):
    given: set[str]
    family_first: tuple[str, ...]  # Chinese, Japanese and Korean put it first, with no space after it


def may_be_person(label: str) -> bool:
    """Whether it holds a name or a role, such as "Caller"."""
    return bool(INITIAL_OR_NUMBER.fullmatch(label)) or not ROLES.isdisjoint(_words_in(label)) or holds_name(label)


def holds_name(label: str) -> bool:
    names = _known_names()
    return not names.given.isdisjoint(_words_in(label)) or (len(label) <= 5 and label.startswith(names.family_first))


def _words_in(label: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", label.casefold())


@cache
def _known_names() -> _Names:
    """Faker keeps about 30,000 given names from many countries. They take a third of a second to load."""
    from faker.providers import person

    given: set[str] = set()
    family_first: list[str] = []
    for locale in {module.name for module in pkgutil.iter_modules(person.__path__)} - {DEPRECATED_LOCALE}:
        names = importlib.import_module(f"{person.__name__}.{locale}").Provider(None)
        given.update(map(str.casefold, [*names.first_names, *getattr(names, "first_romanized_names", ())]))
        if locale.startswith(("zh", "ja", "ko")):
            family_first += names.last_names
    given = {name for name in given if len(name) > 2} | SHORT_NAMES
    return _Names(given - ORDINARY_WORDS, tuple(family_first))
