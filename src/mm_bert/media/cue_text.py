"""Tells the spoken words of subtitles from the names of speakers and the descriptions of sounds."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .captions import Line
from .people import may_be_person

NEW_SPEAKER = re.compile(r"(>>+|[-\N{EN DASH}\N{EM DASH}](?![\d-]))?\s*")
LABEL = re.compile(
    r"\[(?P<bracketed>[^\[\]]{1,60})\](?P<colon>:)?\s*"
    r"|(?:\[[^\[\]]*\]\s*)?(?P<bare>[^:!?\"\[\]\N{FULLWIDTH COLON}。]{1,80}?)\s*(?::(?:\s+|$)|\N{FULLWIDTH COLON}\s*)"
)
NUMBERED_SPEAKER = re.compile(r"(?:speaker|spk)[ _-]?(?:\d+|[a-z]\b)", re.IGNORECASE)
MOST_NAME_WORDS = 6
REGULAR_TURNS = 10  # of each of two labels, to be speakers though neither is a known name
BRACKETS = re.compile(r"\[[^\[\]]*\]|【[^【】]*】|[♪♫]")
PARENTHESES = re.compile(r"[(\N{FULLWIDTH LEFT PARENTHESIS}]([^()]*?)[)\N{FULLWIDTH RIGHT PARENTHESIS}]")
SOUND = re.compile(r"(?!I\b)[^\W\d]+(?:[ -][^\W\d]+){0,2}")  # up to three words, with no punctuation


class _Labelled(NamedTuple):
    """A line, and the words at its start that may name its speaker."""

    line: Line  # without its dash or >>
    is_new_speaker: bool
    label: str = ""
    rest: str = ""
    is_sure: bool = False  # its form leaves no doubt
    has_colon: bool = True


def spoken_turns(captions: list[list[Line]]) -> list[list[tuple[str | None, str]]]:
    """For each caption, each speaker and their words."""
    labelled = [[_labelled(line) for line in lines] for lines in captions]
    names = _speakers([lines for lines in labelled if without_sounds(" ".join(each.line.text for each in lines))])
    return [_turns(lines, names) for lines in labelled]


def without_sounds(text: str) -> str:
    """Leaves out "[music]" and "(LAUGHS)", and keeps a remark in parentheses. Empty if no word is left."""

    def unless_sound(found: re.Match[str]) -> str:
        before, inside = found.string[: found.start()].rstrip(), found[1].strip()
        is_between_sentences = not before or before[-1] in ".!?…:)"
        is_shouted = inside.isupper() and (is_between_sentences or len(inside) > 4)  # unlike an acronym
        return " " if is_shouted or (is_between_sentences and SOUND.fullmatch(inside)) else found[0]

    spoken = " ".join(PARENTHESES.sub(unless_sound, BRACKETS.sub(" ", text)).split())
    return spoken if spoken.strip("-.,:>#… ") else ""


def _labelled(line: Line) -> _Labelled:
    marker = NEW_SPEAKER.match(line.text)
    assert marker is not None
    line, is_new_speaker = line._replace(text=line.text[marker.end() :]), bool(marker[1])
    found = None if line.voice else LABEL.match(line.text)
    if not found:
        return _Labelled(line, is_new_speaker)
    label, rest = (found["bracketed"] or found["bare"]).strip(), line.text[found.end() :]
    if not 0 < len(_name_words(label)) <= MOST_NAME_WORDS:
        return _Labelled(line, is_new_speaker)
    is_announced = marker[1] == ">>" and bool(found["bare"]) and label.isupper()
    is_sure = bool(found["colon"] or NUMBERED_SPEAKER.fullmatch(label)) or is_announced
    return _Labelled(line, is_new_speaker, label, rest, is_sure, bool(found["bare"] or found["colon"]))


def _name_words(label: str) -> list[str]:
    return PARENTHESES.sub(" ", label).split()  # without "(she/her)" or "(on the phone)"


def _speakers(captions: list[list[_Labelled]]) -> set[str]:
    """The labels that are names. One line cannot tell "Anna: …" from "Awful: …", so the whole file decides.

    In doubt they stay words: a name that is scored changes little, and a word that is lost may reverse the verdict.
    """
    lines = [each for caption in captions for each in caption]
    sure = {each.label for each in lines if each.is_sure}
    labelled = [each for caption in captions for each in _labels_of(caption)]
    if any(each.has_colon for each in labelled):  # then a bracket with no colon is a sound
        labelled = [each for each in labelled if each.has_colon]
    counts = Counter(each.label for each in labelled)
    speech = " ".join(each.rest if each.label else each.line.text for each in lines)
    is_punctuated, words = bool(re.search(r"[.,!?]", speech)), set(re.findall(r"\w+", speech))
    plausible = {each.label for each in labelled if not _reads_as_prose(each, counts, is_punctuated, words)}
    formal = {each.label for each in labelled if _has_form_of_name(each)}

    # Zoom and its like name the speaker of every caption.
    opened = [caption[0].label for caption in captions if caption[0].label in plausible | formal | sure]
    trusted = [label for label in opened if label in plausible | sure]
    is_evident = len(trusted) > max(1, len(captions) / 2) or (len(captions) == 1 and bool(formal & plausible))
    if is_evident and len(opened) == len(captions):
        return sure | _people_among((plausible | formal) - sure, counts)

    # Other files name a speaker only now and then, so a single word that comes once is more likely to be speech.
    with_colon = [each for each in labelled if each.label in plausible and (each.has_colon or is_evident)]
    recurring = {each.label for each in with_colon if counts[each.label] > 1}
    capitalised = {each.label for each in with_colon if _starts_sentence(each.rest)}
    full_names = [each.label for each in with_colon if each.label in formal]
    names = sure | (set(full_names) if is_evident or len(full_names) + len(sure) > 1 else set())
    opens_file = bool(captions) and captions[0][0].label in recurring | capitalised
    if is_evident or len(recurring & capitalised) > 1 or (opens_file and len(recurring | capitalised) > 1):
        names |= recurring if len(recurring) > 1 else recurring | capitalised
    return sure | _people_among(names - sure, counts)


def _people_among(labels: set[str], counts: Counter[str]) -> set[str]:
    """The cue "Awful: The food." has the very form of "Anna: The food.", so the words themselves must decide."""
    regulars = {label for label in labels if counts[label] >= REGULAR_TURNS}
    known = {label for label in labels if may_be_person(" ".join(_name_words(label)))}
    if len(regulars) > 1:
        return known | regulars
    if 2 * len(known) < len(labels):  # as "Joy" is among "Anger" and "Fear"
        return set()
    # Among known names, one that is unknown needs a full name's form, or to come back.
    others = {label for label in labels if counts[label] > 1 or len(_name_words(label)) > 1}
    return known | others if 2 * len(known) > len(labels) else known


def _labels_of(caption: list[_Labelled]) -> Iterator[_Labelled]:
    """The lines that start with a label, unless they go on with the sentence of the line before."""
    for before, each in zip([None, *caption], caption, strict=False):
        if each.label and (not before or each.is_new_speaker or before.label or not before.line.text[-1:].isalpha()):
            yield each


def _reads_as_prose(line: _Labelled, counts: Counter[str], is_punctuated: bool, words: set[str]) -> bool:
    first, *others = _name_words(line.label)
    # A speaker's turn starts with a capital, and a sentence goes on after its colon without one.
    goes_on = is_punctuated and line.rest[:1].islower()
    if not line.has_colon:
        return first[0].islower() or not line.rest or goes_on
    if counts[line.label] > 1:
        return goes_on and first[0].isupper() and not _has_form_of_name(line)
    is_phrase = bool(others) and first[0].isupper() and others[-1].islower()  # "The worst part"
    is_ordinary_word = first.istitle() and line.label.lower() in words
    return goes_on or is_phrase or is_ordinary_word


def _has_form_of_name(line: _Labelled) -> bool:
    """As "Joy Example", "Caller 2" and the "ANNA" of "ANNA: Hello" have."""
    first, *others = _name_words(line.label)
    if not line.has_colon:
        return False
    if others:
        return first[0].isupper() and (others[-1][0].isupper() or others[-1].isdecimal())
    return first.isupper() and not line.rest[:1].islower()


def _starts_sentence(text: str) -> bool:
    return text[:1].isupper() and not re.match(r"I\b", text)


def _turns(lines: list[_Labelled], names: set[str]) -> list[tuple[str | None, str]]:
    turns: list[tuple[str | None, list[str]]] = []
    voice = None
    for each in lines:
        if each.label in names:
            turns.append((each.label, [each.rest]))
        elif not turns or each.is_new_speaker or each.line.voice not in (voice, None):
            turns.append((each.line.voice, [each.line.text]))
        else:
            turns[-1][1].append(each.line.text)
        voice = each.line.voice or voice
    return [(speaker, text) for speaker, parts in turns if (text := without_sounds(" ".join(parts)))]
