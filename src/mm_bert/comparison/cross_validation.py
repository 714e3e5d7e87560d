"""Folds of videos or speakers, so that every clip is scored by a model that has not heard its group."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import datasets
import numpy as np

from ..data.access import column_of, iter_clips, subset
from ..data.folds import fold_of_each
from ..data.seen.clips import SeenClips
from ..data.seen.marks import marks_of, units_of
from ..data.splits import hold_out
from ..errors import InputError
from ..training.data_checks import TrainingData


def folded(data: TrainingData, count: int, splits: Sequence[str], earlier: SeenClips) -> list[TrainingData]:
    """The clips of these splits, dealt `count` ways. Each fold is one's test split, and validation is drawn."""
    parts = [data.splits[split] for split in splits if split in data.splits]
    are_datasets = all(isinstance(part, datasets.Dataset) and part.format["type"] != "custom" for part in parts)
    pool = (
        datasets.concatenate_datasets(parts) if are_datasets else [clip for part in parts for clip in iter_clips(part)]
    )
    marks, conversations = marks_of(iter_clips(pool)), column_of(pool, "conversation")
    units = np.array(units_of(marks, [each.group for each in marks], conversations))
    is_new = ~earlier.with_their_groups(marks, conversations)  # what an earlier model saw is only trained on
    if (available := len(set(units[is_new]))) < max(count, 4) or count < 2:
        raise InputError(
            f"--folds-by-group needs 2 or more folds, and at least 4 videos or speakers, with one for each fold. "
            "Those who share a conversation count as one. "
            f"There are {count} folds and {available} of those."
        )
    fold_of_clip = np.full(len(pool), -1)
    fold_of_clip[is_new] = fold_of_each(units[is_new].tolist(), count)
    facts, folds = replace(data.facts, drawn=["validation", "test"]), []
    for fold in range(count):
        is_test = fold_of_clip == fold
        is_validation = np.isin(
            units, list(hold_out(Counter(units[is_new & ~is_test].tolist()), ["validation"], fold))
        )
        chosen = {"train": ~is_test & ~is_validation, "validation": is_validation & is_new, "test": is_test}
        folds.append(
            TrainingData({name: subset(pool, np.flatnonzero(each).tolist()) for name, each in chosen.items()}, facts)
        )
    return folds
