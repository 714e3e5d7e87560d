"""Finds the same clips in two sources that name them differently. The labels must bear a match out."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from ..corpus import SourceClip
from ..splits import SPLITS
from .sdk import SEGMENT_ID, mosi_clip_id

Matches = list[SourceClip | None]
Key = Callable[[SourceClip], Hashable]


def match_clips(clips: list[SourceClip], references: list[SourceClip]) -> Matches | None:
    """Each clip's reference, by the way of matching that finds most and contradicts no label."""
    sound = [matches for matches in _attempts(clips, references) if _labels_agree(clips, matches)]
    best = max(sound, key=lambda matches: sum(map(bool, matches)), default=[])
    return best if sum(map(bool, best)) >= len(clips) / 2 else None


def plain_words(text: str) -> tuple[str, ...]:
    """The sources differ in case and punctuation."""
    return tuple(re.sub(r"[^\w\s]", "", text.lower()).split())


def _attempts(clips: list[SourceClip], references: list[SourceClip]) -> Iterator[Matches]:
    yield _by_key(clips, references, lambda clip: mosi_clip_id(clip.id))
    if any(reference.label is not None for reference in references):  # only labels can show that this count holds
        yield _by_key(clips, references, lambda clip: SEGMENT_ID.sub(r"\1_\2", clip.id))
        in_split_order = [reference for split in SPLITS for reference in references if reference.split == split]
        if len(in_split_order) == len(clips) and all(map(_could_be_same, clips, in_split_order, strict=True)):
            yield list(in_split_order)
    yield _by_key(
        clips, references, lambda clip: clip.interval and (clip.group, *(round(t, 2) for t in clip.interval))
    )
    yield _by_key(clips, references, lambda clip: clip.text and (clip.group, plain_words(clip.text), _rounded(clip)))


def _by_key(clips: list[SourceClip], references: list[SourceClip], key: Key) -> Matches:
    """A key that is empty, or that two clips of one source share, matches nothing."""
    own_keys, their_keys = [key(clip) for clip in clips], [key(reference) for reference in references]
    own_counts, their_counts = Counter(own_keys), Counter(their_keys)
    by_key = dict(zip(their_keys, references, strict=True))
    return [by_key[each] if each and own_counts[each] == their_counts[each] == 1 else None for each in own_keys]


def _could_be_same(clip: SourceClip, reference: SourceClip) -> bool:
    is_same_speech = clip.group == reference.group or plain_words(clip.text) == plain_words(reference.text)
    return is_same_speech and clip.split == reference.split


def _labels_agree(clips: list[SourceClip], matches: Matches) -> bool:
    pairs = ((clip.label, match.label) for clip, match in zip(clips, matches, strict=True) if match)
    return all(own is None or theirs is None or abs(own - theirs) < 0.006 for own, theirs in pairs)


def _rounded(clip: SourceClip) -> float | None:
    return None if clip.label is None else round(clip.label, 2)
