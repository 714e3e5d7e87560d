"""Names the splits, and draws those that the data does not give."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from ..models.errors import InputError
from .corpus import Corpus, SourceClip

SPLITS = ("train", "validation", "test")
SPELLINGS = {
    "train": ("train", "training", "trn"),
    "validation": ("validation", "valid", "val", "dev", "devel", "development"),
    "test": ("test", "testing", "tst"),
}
HELD_OUT_SHARE = 0.1


def split_named(name: str, what: str = "The split") -> str:
    for split, spellings in SPELLINGS.items():
        if name.strip().lower() in spellings:
            return split
    raise InputError(f"{what} is {name!r}, and must be train, validation (or dev, valid, val) or test.")


def check_ids(ids_and_splits: Iterable[tuple[str, str | None]]) -> None:
    seen: dict[str, str | None] = {}
    for clip_id, split in ids_and_splits:
        if clip_id in seen and seen[clip_id] != split:
            raise InputError(f"Clip {clip_id!r} is in two splits, {seen[clip_id]} and {split}. Keep it in one.")
        if clip_id in seen:
            raise InputError(f"Duplicate id {clip_id!r}: two clips have it. Give each clip its own id.")
        seen[clip_id] = split


def complete_splits(corpus: Corpus, seed: int) -> bool:
    """Give every clip a split, and training data a validation split. Returns whether the data gave no split."""
    given = {clip.split for clip in corpus.clips}
    if given == {None}:
        _hold_out(corpus.clips, ("validation", "test"), seed)
    elif "train" in given and "validation" not in given:
        _hold_out([clip for clip in corpus.clips if clip.split == "train"], ("validation",), seed)
        if drawn := sum(clip.split == "validation" for clip in corpus.clips):
            corpus.notes.append(f"The data has no validation split, so {drawn} training clips were held out for it.")
    return given == {None}


def _hold_out(clips: list[SourceClip], splits: tuple[str, ...], seed: int) -> None:
    """Move whole groups, so that no video or speaker is on both sides. The order of the rows has no effect."""
    sizes = Counter(clip.group for clip in clips)
    waiting = sorted(sizes, key=lambda group: hashlib.sha256(f"{seed} {group}".encode()).digest())
    largest = max(waiting, key=sizes.__getitem__)
    waiting.remove(largest)  # one dominant speaker must not leave training with the scraps
    chosen = {}
    for position, split in enumerate(splits, start=1):
        filled = 0
        while waiting and filled < HELD_OUT_SHARE * len(clips):
            group = waiting.pop()
            chosen[group] = split
            filled += sizes[group]
            if len(waiting) <= len(splits) - position:  # each later split needs a group too
                break
    for clip in clips:
        clip.split = chosen.get(clip.group, "train")
