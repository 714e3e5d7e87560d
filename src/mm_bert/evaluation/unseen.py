"""Keeps the clips that a model learnt from out of its figures."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..data.access import column_of, iter_clips
from ..data.facts import DataFacts, recorded_facts
from ..data.loading import join_splits
from ..data.seen.clips import SeenClips, with_their_groups
from ..data.seen.marks import digest, marks_of
from ..errors import InputError, InputWarning
from ..processing.processor import MMBertProcessor

NO_HASHES = (
    "The data has no splits, and the model does not know which clips it was trained on, as after a download from the "
    "Hub or training with release 0.2.0. If it saw none of these, use --split all, or include_seen=True in Python."
)


class Unseen(NamedTuple):
    positions: list[int]  # of the clips to score
    left_out: int


def fingerprint_of(clips: Any) -> str:
    """Of a whole split. It is published with the model, since it confirms no guess at a single clip."""
    return digest(sorted(map(str, zip(*(column_of(clips, name) for name in ("id", "text", "label")), strict=True))))


def unseen_among(
    processor: MMBertProcessor, clips: Any, candidates: Sequence[int] | None = None, include_seen: bool = False
) -> Unseen:
    """Of the `candidates` among `clips`, those that the model has not seen. Warns of what it leaves out or lets in."""
    seen, marks, facts = SeenClips.of(processor), marks_of(iter_clips(clips)), recorded_facts(clips)
    positions = np.arange(len(marks)) if candidates is None else np.array(candidates)
    is_unsplit = bool(facts and facts.splits_drawn)
    is_seen = seen.copies_among(marks)
    if is_unsplit:  # as in a drawn split, a speaker of the training table is on one side only
        is_seen = with_their_groups(is_seen, marks)
    count, messages = int(is_seen[positions].sum()), []
    if include_seen and count:
        messages.append(f"The model was trained or validated on {count} of these {len(positions)} clips.")
    elif count == len(positions):
        raise InputError(
            f"The model was trained or validated on all {count} of these clips. To score them anyway, name them "
            "with --split, or use include_seen=True in Python."
        )
    elif count:
        what = "them, or on their videos or speakers" if is_unsplit and marks[0].group else "them"
        messages.append(
            f"{count} of {len(positions)} clips are left out: the model was trained or validated on {what}."
        )
    unseen = positions[~is_seen[positions]]
    if shared := int(seen.groups_among(marks)[unseen].sum()):
        messages.append(f"{shared} of the scored clips have the name of a video or speaker that the model has seen.")
    if seen.splits and not seen.is_complete:
        messages.append("The model started from one that did not know its own clips, so those cannot be left out.")
    for message in messages:
        warnings.warn(message, InputWarning, stacklevel=3)
    return Unseen(positions.tolist(), 0) if include_seen else Unseen(unseen.tolist(), count)


def choose_clips(
    processor: MMBertProcessor, data: Any, facts: DataFacts, asked: str | None, test_fingerprint: str | None
) -> Unseen:
    """Which of a source's clips to score, by their positions. `asked` is a split, "all", or None for the default."""
    split = asked or ("all" if facts.splits_drawn else "test")
    # A drawn split is not the one that the model was tested on, once the table has changed.
    include_seen = asked is not None and not (asked == "test" and facts.splits_drawn)
    if processor.seen_clips is None and facts.splits_drawn and not include_seen:
        if "test" not in data or fingerprint_of(data["test"]) != test_fingerprint:
            raise InputError(NO_HASHES)
        split = "test"
    if split != "all" and split not in data:
        raise InputError(f"The data has no {split} split. Choose one with --split: {', '.join(data)} or all.")
    candidates = None if split == "all" else column_of(data[split], "position")
    return unseen_among(processor, join_splits(data), candidates, include_seen)
