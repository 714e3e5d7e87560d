"""Clips that have no label: an empty cell, or a mark such as IEMOCAP's xxx."""

from collections import Counter
from collections.abc import Sequence

from ..errors import name_some
from ..targets.class_names import class_key, spelling_of
from ..targets.labels import is_missing
from .conversations import place_of, unlabelled_before
from .corpus import Corpus

PLACEHOLDERS = ("xxx", "?", "??", "???", "unlabeled", "unlabelled", "no label", "no agreement", "tbd", "todo")
MSP_LABELS, MSP_NO_AGREEMENT = "EmoClass", "X"
UNSPLIT = "unsplit"


def clear_placeholders(corpus: Corpus, named: Sequence[str] | None) -> None:
    """Takes away the labels that only say that there is none. Those that the user `named` replace the usual ones."""
    if any(clip.label is not None for clip in corpus.clips):
        corpus.options_taken.add("no_label")
    marks = set(map(class_key, _usual_placeholders(corpus) if named is None else named))
    found: Counter[str] = Counter()
    for clip in corpus.clips if marks else ():
        label = clip.label
        parts = list(label.values()) if isinstance(label, dict) else label if isinstance(label, list) else [label]
        if marked := [part for part in parts if part is not None and class_key(part) in marks]:
            found.update(map(spelling_of, marked))
            rest = [part for part in parts if part not in marked]
            clip.label = rest if rest and isinstance(label, list) else None
    corpus.label_names = [name for name in corpus.label_names if class_key(name) not in marks]
    if found and named is None:
        corpus.notes.append(
            f"{name_some(list(found))} is taken to mean no label, in {found.total()} clips. Name such values with "
            "--no-label VALUE,..., or keep them all as classes with --no-label ''."
        )


def _usual_placeholders(corpus: Corpus) -> list[str]:
    labels = [
        label for clip in corpus.clips for label in (clip.label if isinstance(clip.label, list) else [clip.label])
    ]
    names = {label for label in labels if isinstance(label, str)}
    if not names:
        return []
    # CREMA-D writes a tie between the classes H and N as H:N.
    ties = [name for name in names if ":" in name and names.issuperset(name.split(":"))]
    is_msp = list(map(class_key, corpus.label_columns)) == [class_key(MSP_LABELS)]
    return [*PLACEHOLDERS, *ties, *[MSP_NO_AGREEMENT] * is_msp]


def count_unlabelled(corpus: Corpus, leaves_out: bool) -> None:
    """If no clip has a label, they all stay, and whatever needs labels refuses them."""
    unlabelled = [clip for clip in corpus.clips if is_missing(clip.label)]
    if not 0 < len(unlabelled) < len(corpus.clips):
        return
    corpus.unlabelled = dict(Counter(clip.split or UNSPLIT for clip in unlabelled))
    if not leaves_out:
        return
    context = {id(corpus.clips[index]) for earlier in _context_turns(corpus).values() for index in earlier}
    in_conversations = sum(bool(clip.conversation) for clip in unlabelled)
    if in_conversations:
        corpus.notes.append(
            f"{in_conversations} of {len(corpus.clips)} clips have no label, and are only context for later turns."
        )
    if alone := [clip.id for clip in unlabelled if not clip.conversation]:
        corpus.notes.append(
            f"{len(alone)} of {len(corpus.clips)} clips have no label, and are left out: {name_some(alone)}."
        )
    corpus.clips = [clip for clip in corpus.clips if id(clip) in context or not is_missing(clip.label)]


def hand_context_to_labelled_clips(corpus: Corpus) -> None:
    """Then every clip has a label, as whatever trains or evaluates expects."""
    if hosts := _context_turns(corpus):
        for host, earlier in hosts.items():
            corpus.clips[host].unlabelled_turns = [corpus.clips[index] for index in earlier]
        corpus.clips = [clip for clip in corpus.clips if not is_missing(clip.label)]


def _context_turns(corpus: Corpus) -> dict[int, list[int]]:
    return unlabelled_before([place_of(vars(clip)) for clip in corpus.clips], [clip.label for clip in corpus.clips])
