"""Keeps the clips that a model learnt from out of its figures."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.access import Clips, Splits, column_of, iter_clips, subset
from ..data.conversations import with_only_context
from ..data.facts import recorded_facts
from ..data.seen.clips import LEARNT_FROM, SeenClips
from ..data.seen.marks import fingerprint_of, marks_of
from ..errors import InputError, InputWarning
from ..hub.loading import training_data_of
from ..processing.processor import MMBertProcessor

NO_HASHES = (
    "The data has no splits, and the model does not know which clips it was trained on, as after a download from the "
    "Hub or training with release 0.2.0. If it saw none of these, use --split all, or include_seen=True in Python."
)


class ChosenClips(NamedTuple):
    clips: Clips
    left_out: int


def choose_clips(
    processor: MMBertProcessor,
    clips: Clips,
    model_name: str,
    revision: str = "main",
    *,
    include_seen: bool = False,
    splits: Splits | None = None,
    asked: str | None = None,
) -> ChosenClips:
    """The clips to score, for the command `evaluate` and for the functions alike.

    Args:
        model_name: the folder or Hub id that the model came from, or "" for a model that was never saved.
        include_seen: score every clip, whatever the model has seen.
        splits: where `clips` is a whole source, its splits. The test split is then the default, unless it was drawn.
        asked: the one of `splits` that the user named, or "all".
    """
    if include_seen or (splits is None and _is_named_training_split(clips)):
        return ChosenClips(clips, 0)
    facts = recorded_facts(clips)
    is_unsplit = bool(facts and facts.splits_drawn)
    split = asked or ("all" if is_unsplit else "test")
    # A drawn split is not the one that the model was tested on, once the table has changed.
    keeps_seen = asked is not None and not (asked == "test" and is_unsplit)
    if processor.seen_clips is None and is_unsplit and not keeps_seen and model_name:
        # Such a model can only recognise its own test split, unchanged.
        split, tested = "test", clips if splits is None else splits.get("test", [])
        if fingerprint_of(tested) != training_data_of(model_name, revision).get("test_fingerprint"):
            raise InputError(NO_HASHES)
    positions = range(len(clips)) if splits is None or split == "all" else _positions_of(split, splits)
    if processor.seen_clips is None:
        return ChosenClips(subset(clips, positions), 0)
    return _without_seen(SeenClips.of(processor), clips, np.array(positions), is_unsplit, keeps_seen)


def _is_named_training_split(clips: Clips) -> bool:
    """`datasets` also calls every unsplit dataset "train", so only the name that `load_dataset` gave counts."""
    return recorded_facts(clips) is not None and str(getattr(clips, "split", None)) in LEARNT_FROM


def _positions_of(split: str, splits: Splits) -> Sequence[int]:
    if split not in splits:
        raise InputError(f"The data has no {split} split. Choose one with --split: {', '.join(splits)} or all.")
    return column_of(splits[split], "position")


def _without_seen(
    seen: SeenClips, clips: Clips, positions: np.ndarray, is_unsplit: bool, keeps_seen: bool
) -> ChosenClips:
    """The clips at `positions`, less the seen ones unless it `keeps_seen`. Warns of what it leaves out or lets in."""
    marks, names = marks_of(iter_clips(clips)), column_of(clips, "conversation")
    # As in a drawn split, a speaker of the training table is on one side only.
    is_seen = seen.with_their_groups(marks, names) if is_unsplit else seen.copies_among(marks)
    count, messages = int(is_seen[positions].sum()), []
    if keeps_seen and count:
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
        warnings.warn(message, InputWarning, stacklevel=4)
    if keeps_seen or not count:
        return ChosenClips(subset(clips, positions.tolist()), 0)
    scored = {names[index] for index in unseen} - {None}
    # A seen turn is not scored, but the later ones still follow it, as they do in prediction.
    heard = np.array([index for index in positions if not is_seen[index] or names[index] in scored])
    chosen, context = subset(clips, heard.tolist()), np.flatnonzero(is_seen[heard]).tolist()
    return ChosenClips(with_only_context(chosen, context) if context else chosen, count)
