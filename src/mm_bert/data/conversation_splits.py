"""Settles how a corpus's conversations stand to its splits and its groups."""

from collections import Counter, defaultdict

from scipy.cluster.hierarchy import DisjointSet

from ..errors import name_some
from .corpus import Corpus, ReadOptions, SourceClip

FEWEST_CIRCLES, LARGEST_CIRCLE = 4, 0.6  # a circle is the conversations that shared speakers tie together


def settle_conversations(corpus: Corpus, options: ReadOptions) -> None:
    turns = [clip for clip in corpus.clips if clip.conversation]
    if not turns:
        return
    _tell_namesakes_apart(corpus, turns)
    is_grouped_by_user = "group" in options.columns or options.speaker_pattern
    if not is_grouped_by_user and _are_tied_together(turns):
        for clip in turns:
            clip.group = str(clip.conversation)
        if corpus.columns:
            corpus.columns.used["group"] = "the conversation, since the speakers recur"


def _tell_namesakes_apart(corpus: Corpus, turns: list[SourceClip]) -> None:
    """MELD numbers its dialogues afresh in each split. Then one name has a first turn in several."""
    numbers: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for clip in turns:
        if clip.split:
            numbers[str(clip.conversation)][clip.split].append(clip.turn or 0)
    shared = {name: by_split for name, by_split in numbers.items() if len(by_split) > 1}
    restarts = [name for name, by_split in shared.items() if len(set(map(min, by_split.values()))) == 1]
    if len(restarts) > len(shared) / 2:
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
