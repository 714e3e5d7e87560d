"""What is doubtful about some splits. `train` and `inspect` both take their warnings from here."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...targets.base import Target
from ..access import Clips, Splits, iter_clips
from ..corpora.standard import describe_other_sizes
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

    @classmethod
    def of(cls, split: str, clips: Clips, seen: SeenClips) -> Overlap:
        marks = marks_of(iter_clips(clips))
        copies = seen.copies_among(marks, RIVALS[split], allows_edits=False)
        return cls(split, copies, seen.groups_among(marks, RIVALS[split]))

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


def notes_on_splits(data: Splits, facts: DataFacts, target: Target | None, overlaps: Iterable[Overlap]) -> list[str]:
    """`target` has been fitted to the training split."""
    notes = [note for overlap in overlaps for note in overlap.notes()]
    if not facts.splits_drawn:
        notes += filter(None, [describe_other_sizes(facts.corpus, {name: len(clips) for name, clips in data.items()})])
    return notes + (target.notes() if target else [])


def require_training_splits(data: Splits) -> None:
    for split in ("train", "validation"):
        if len(data.get(split, ())) == 0:
            raise InputError(
                f"Training needs a {split} split, and the data has none. Add a split column, or give clips of at "
                "least three videos or speakers so that the splits can be drawn. --columns group=NAME says which "
                "column names them."
            )
