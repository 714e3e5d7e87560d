"""The clips that a model was trained or validated on, with those of the models that it started from."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from ...errors import InputError
from ...libraries.sharing import SEEN_CLIPS_FILE
from ...processing.processor import Clip, MMBertProcessor
from ..access import Clips, Splits, iter_clips
from .marks import Marks, marks_of

SAME_TABLE = 0.2  # data that holds this share of a split's clips is taken for an edit of the split's own table
LEARNT_FROM = ("train", "validation")


@dataclass
class SeenClips:
    splits: list[tuple[str, list[Marks]]] = field(default_factory=list)  # of each run, earliest first
    is_complete: bool = True  # false after a model that did not know its own clips

    @classmethod
    def of(cls, processor: MMBertProcessor) -> SeenClips:
        if processor.seen_clips is None:
            return cls(is_complete=False)
        try:
            saved = json.loads(processor.seen_clips)
            return cls(
                [(name, [Marks(*each) for each in marks]) for name, marks in saved["splits"]], saved["complete"]
            )
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"The model's {SEEN_CLIPS_FILE} is damaged ({error}). Restore it.") from error

    @classmethod
    def of_splits(cls, data: Splits, names: Sequence[str] = LEARNT_FROM) -> SeenClips:
        """What a new model sees of those of the named splits that the data has."""
        return cls([(name, marks_of(iter_clips(data[name]))) for name in names if name in data])

    def __add__(self, later: SeenClips) -> SeenClips:
        return SeenClips(self.splits + later.splits, self.is_complete and later.is_complete)

    def store_in(self, processor: MMBertProcessor) -> None:
        """The processor keeps them, and saves them with the model."""
        processor.seen_clips = json.dumps({"complete": self.is_complete, "splits": self.splits}, separators=(",", ":"))

    def copies_among(
        self, marks: Sequence[Marks], splits: Collection[str] = LEARNT_FROM, allows_edits: bool = True
    ) -> np.ndarray:
        """Which of these clips were seen. Edited ones are found best if all of their table is given."""
        found = np.zeros(len(marks), bool)
        missing = []
        for seen in (seen for name, seen in self.splits if name in splits):
            found |= _are_copies(marks, seen)
            is_there = _are_copies(seen, marks)
            if allows_edits and is_there.mean() >= SAME_TABLE:
                missing += [each for each, there in zip(seen, is_there, strict=True) if not there]
        if not missing:
            return found
        # A seen clip that has gone from its own table may still be there, edited.
        counts = Counter(mark for _, seen in self.splits for each in seen for mark in each.likely)
        runs = sum(name == "train" for name, _ in self.splits)
        traces = {mark for each in missing for mark in each.likely if counts[mark] <= runs}
        return found | np.array([not traces.isdisjoint(each.likely) for each in marks], bool)

    def groups_among(self, marks: Sequence[Marks], splits: Collection[str] = LEARNT_FROM) -> np.ndarray:
        """Which of these clips are by a speaker, or from a video, of a name that was seen."""
        groups = {each.group for name, seen in self.splits if name in splits for each in seen} - {None}
        return np.array([each.group in groups for each in marks], bool)

    def with_their_groups(
        self, marks: Sequence[Marks], conversations: Sequence[Any], splits: Collection[str] = LEARNT_FROM
    ) -> np.ndarray:
        """The copies among these clips, and the other clips of their videos or speakers."""
        is_copy, is_known = self.copies_among(marks, splits), self.groups_among(marks, splits)
        sizes, copies = (Counter(each.group for each in some) for some in (marks, compress(marks, is_copy)))
        # New conversations repeat stock lines, so a few copied turns do not make a new group a seen one.
        groups = {
            each.group
            for each, conversation, known in compress(zip(marks, conversations, is_known, strict=True), is_copy)
            if not conversation or known or copies[each.group] > sizes[each.group] / 2
        }
        return is_copy | np.array([each.group is not None and each.group in groups for each in marks], bool)


class HeldOut:
    """The validation and test clips, with the other clips of their videos or speakers, and their bare words."""

    def __init__(self, splits: Splits) -> None:
        self.names = sorted(splits.keys() - {"train"})
        self.seen = SeenClips.of_splits(splits, self.names)
        self.words = {each.words for _, marks in self.seen.splits for each in marks}

    def removed_from(self, clips: Sequence[Clip]) -> list[Clip]:
        marks = marks_of(clips)
        is_held_out = self.seen.copies_among(marks, self.names) | self.seen.groups_among(marks, self.names)
        is_held_out |= np.array([each.is_bare and each.words in self.words for each in marks], bool)
        return list(compress(clips, ~is_held_out))


def record_training_clips(processor: MMBertProcessor, clips: Clips) -> None:
    """Adds these to the clips that the processor's model is known to have been trained on."""
    (SeenClips.of(processor) + SeenClips.of_splits({"train": clips})).store_in(processor)


def _are_copies(marks: Sequence[Marks], others: Sequence[Marks]) -> np.ndarray:
    sure = {mark for other in others for mark in other.sure}
    speakers: dict[str, set[str | None]] = defaultdict(set)
    bare_speakers: dict[str, set[str | None]] = defaultdict(set)
    for other in others:
        speakers[other.words].add(other.group)
        if other.is_bare:
            bare_speakers[other.words].add(other.group)

    def is_copy(each: Marks) -> bool:
        # With nothing else to go by, equal words are one clip, unless two people are known to have said them.
        groups = (speakers if each.is_bare else bare_speakers).get(each.words, set())
        same_words = bool(groups) and (each.group is None or not groups.isdisjoint({each.group, None}))
        return same_words or not sure.isdisjoint(each.sure)

    return np.array([is_copy(each) for each in marks], bool)
