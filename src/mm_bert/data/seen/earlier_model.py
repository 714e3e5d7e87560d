"""Keeps the clips that an earlier model has seen out of the splits that were drawn."""

import warnings

import numpy as np

from ...errors import InputError, InputWarning
from ..access import Clips, Splits, iter_clips, subset
from ..facts import DataFacts
from .clips import SeenClips, with_their_groups
from .marks import marks_of
from .overlap import RIVALS


def without_earlier_clips(data: Splits, facts: DataFacts, earlier: SeenClips) -> dict[str, Clips]:
    """The splits that were drawn lose what an earlier model has seen. Those that the data gives are kept."""
    kept = dict(data)
    drawn = [split for split in facts.drawn if split in data]
    if not drawn or not earlier.splits:
        return kept
    marks = marks_of(clip for clips in data.values() for clip in iter_clips(clips))
    split_of_clip = np.repeat(list(data), [len(clips) for clips in data.values()])
    for split in drawn:
        is_seen = with_their_groups(earlier.copies_among(marks, RIVALS[split]), marks)[split_of_clip == split]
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
