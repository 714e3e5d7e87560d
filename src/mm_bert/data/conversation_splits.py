"""Settles how a corpus's conversations stand to its splits and its groups."""

from collections import Counter, defaultdict

from scipy.cluster.hierarchy import DisjointSet

from ..errors import name_some
from .corpus import Corpus, ReadOptions, SourceClip
from .splits import SPLITS

FEWEST_CIRCLES, LARGEST_CIRCLE = 4, 0.6  # a circle is the conversations that shared speakers tie together


def settle_conversations(corpus: Corpus, options: ReadOptions) -> None:
    turns = [clip for clip in corpus.clips if clip.conversation]
    if not turns:
        return
    _give_each_a_split(corpus, turns)
    _tell_namesakes_apart(corpus, turns)
    names = {clip.conversation for clip in corpus.clips}
    if options.needs_labels and not turns[0].split and None not in names and len(names) < len(SPLITS):
        corpus.notes.append(
            f"A conversation stays in one split, and the data has only {len(names)}. To score each clip alone and "
            "split by speaker, use --columns conversation=."
        )
    is_grouped_by_user = "group" in options.columns or options.speaker_pattern
    if not is_grouped_by_user and _are_tied_together(turns):
        for clip in turns:
            clip.group = str(clip.conversation)
        if corpus.columns:
            corpus.columns.used["group"] = "the conversation, since the speakers recur"


def _give_each_a_split(corpus: Corpus, turns: list[SourceClip]) -> None:
    """An unlabelled turn may leave its split empty, and takes that of its conversation's nearest row."""
    if not (usual := next((clip.split for clip in corpus.clips if clip.split), None)):
        return
    given: dict[str | None, list[tuple[int, str]]] = defaultdict(list)
    for row, clip in enumerate(turns):
        given[clip.conversation] += [(row, clip.split)] if clip.split else []
    for row, clip in enumerate(turns):
        if not clip.split:
            clip.split = min(((abs(at - row), split) for at, split in given[clip.conversation]), default=(0, usual))[1]


def _tell_namesakes_apart(corpus: Corpus, turns: list[SourceClip]) -> None:
    """MELD numbers its dialogues afresh in each split. Then one name has a first turn in several."""
    numbers: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for clip in turns:
        if clip.split:
            numbers[str(clip.conversation)][clip.split].append(clip.turn or 0)
    shared = {name: by_split for name, by_split in numbers.items() if len(by_split) > 1}
    restarts = [name for name, by_split in shared.items() if len(set(map(min, by_split.values()))) == 1]
    # Turns that no column numbers start at 0 in every file, even where one conversation was dealt out to them.
    are_numbered = (corpus.columns and "turn" in corpus.columns.used) or all(map(str.isdecimal, shared))
    if are_numbered and len(restarts) > len(shared) / 2:
        for clip in turns:
            name = f"{clip.split}/{clip.conversation}"
            clip.conversation, clip.group = name, name if clip.group == clip.conversation else clip.group
    elif shared:
        corpus.notes.append(
            f"The given splits cut {len(shared)} conversations apart, which flatters the figures: "
            f"{name_some(list(shared))}. To keep each whole, let the splits be drawn with --columns split=."
        )


def _are_tied_together(turns: list[SourceClip]) -> bool:
    """So it is with speakers called agent and customer, or with a series' cast. No split can keep them apart."""
    circles = DisjointSet([("conversation", clip.conversation) for clip in turns])
    for clip in turns:
        circles.add(("group", clip.group))
        circles.merge(("group", clip.group), ("conversation", clip.conversation))
    sizes = Counter(circles["conversation", clip.conversation] for clip in turns)
    is_too_few = len(sizes) < FEWEST_CIRCLES or max(sizes.values()) > LARGEST_CIRCLE * len(turns)
    return is_too_few and len(sizes) < len({clip.conversation for clip in turns})
