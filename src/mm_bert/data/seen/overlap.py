"""Finds the seen clips in held-out splits, to warn of them or to leave them out."""

import warnings
from dataclasses import dataclass

import numpy as np

from ...errors import InputError, InputWarning
from ..access import Clips, Splits, column_of, iter_clips, subset
from ..facts import DataFacts
from .clips import LEARNT_FROM, SeenClips
from .marks import marks_of

# What each held-out split must not share clips with. An earlier model may be validated on the same clips again.
RIVALS = {"validation": ("train",), "test": LEARNT_FROM}


@dataclass
class Overlap:
    split: str
    is_copy: np.ndarray
    shares_group: np.ndarray

    def counts(self) -> dict[str, int]:
        return {"copies": int(self.is_copy.sum()), "clips_of_seen_groups": int(self.shares_group.sum())}

    def notes(self) -> list[str]:
        clips = f"of the {len(self.is_copy)} {self.split} clips"
        rivals = " or ".join(RIVALS[self.split]).replace("train", "training")
        claims = {
            f"are copies of {rivals} clips": self.is_copy,
            f"share a video or speaker with {rivals} clips": self.shares_group,
        }
        return [f"{chosen.sum()} {clips} {claim}." for claim, chosen in claims.items() if chosen.any()]

    def clean_parts(self) -> dict[str, np.ndarray]:
        """The clips to give further figures for, by the figures' names."""
        parts = {}
        if self.is_copy.any():
            parts[f"{self.split}_without_copies"] = ~self.is_copy
        if (self.shares_group & ~self.is_copy).any():
            parts[f"{self.split}_of_new_groups"] = ~self.is_copy & ~self.shares_group
        return {name: chosen for name, chosen in parts.items() if chosen.any()}


def overlaps_of(data: Splits, seen: SeenClips) -> dict[str, Overlap]:
    """What each held-out split shares with the seen clips."""
    overlaps = {}
    for split in (name for name in data if name != "train"):
        marks = marks_of(iter_clips(data[split]))
        copies = seen.copies_among(marks, RIVALS[split], allows_edits=False)
        overlaps[split] = Overlap(split, copies, seen.groups_among(marks, RIVALS[split]))
    return overlaps


def without_earlier_clips(data: Splits, facts: DataFacts, earlier: SeenClips) -> dict[str, Clips]:
    """The splits that were drawn lose what an earlier model has seen. Those that the data gives are kept."""
    kept = dict(data)
    drawn = [split for split in facts.drawn if split in data]
    if not drawn or not earlier.splits:
        return kept
    marks = marks_of(clip for clips in data.values() for clip in iter_clips(clips))
    conversations = [name for clips in data.values() for name in column_of(clips, "conversation")]
    split_of_clip = np.repeat(list(data), [len(clips) for clips in data.values()])
    for split in drawn:
        is_seen = earlier.with_their_groups(marks, conversations, RIVALS[split])[split_of_clip == split]
        if is_seen.all():
            raise InputError(
                f"The earlier model has seen every clip of the drawn {split} split. Use the --split-seed that it was "
                "trained with, or add new clips."
            )
        if is_seen.any():
            message = f"{is_seen.sum()} of {len(is_seen)} {split} clips are left out: the earlier model has seen them."
            warnings.warn(message, InputWarning, stacklevel=2)
            kept[split] = subset(data[split], np.flatnonzero(~is_seen).tolist())
    return kept
