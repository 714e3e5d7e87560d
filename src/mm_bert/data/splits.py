"""Names the splits, and draws those that the data does not give."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError, name_some
from ..processing.features import MODALITIES, as_rows
from .access import Splits
from .corpus import Corpus, SourceClip
from .seen.marks import marks_of, units_of

SPLITS = ("train", "validation", "test")
SPLIT_OF = dict.fromkeys(("train", "training", "trn"), "train")
SPLIT_OF |= dict.fromkeys(("validation", "valid", "val", "dev", "devel", "development"), "validation")
SPLIT_OF |= dict.fromkeys(("test", "testing", "tst"), "test")
HELD_OUT_SHARE = 0.1
GROUPED_BY_VOICE = (
    "The speakers are unknown, so the recordings were grouped by voice, and each group stays in one split. Names are "
    "surer: add a column speaker, or find them in the file names, as with --speaker-pattern '^([^_]+)_'."
)


def split_of(name: str) -> str | None:
    """The split that a name starts with, as in Test1 or dev-clean. A name that mentions two splits has none."""
    splits = [SPLIT_OF.get(word.removesuffix("set")) for word in re.findall(r"[^\W\d_]+", name.lower())]
    return splits[0] if splits and set(splits) <= {splits[0], None} else None


def split_named(name: str, what: str = "The split") -> str:
    if (split := split_of(name)) is None:
        raise InputError(f"{what} is {name!r}, and must be train, validation (or dev, valid, val) or test.")
    return split


def notes_on_joined_splits(names: Iterable[str]) -> list[str]:
    parts: dict[str | None, dict[str, str]] = defaultdict(dict)
    for name in sorted(set(names)):
        parts[split_of(name)][SPLIT_OF.get(name.lower(), name.lower())] = name
    return [
        f"{name_some(list(each.values()))} together form the {split} split."
        for split, each in parts.items()
        if len(each) > 1
    ]


def split_in_name(path: Path) -> str | None:
    """The one split that a file's name mentions, as in dev_sent_emo.csv."""
    found = {SPLIT_OF[word] for word in re.findall(r"[a-z]+", path.stem.lower()) if word in SPLIT_OF}
    return found.pop() if len(found) == 1 else None


def check_ids(ids_and_splits: Iterable[tuple[str, str | None]]) -> None:
    seen: dict[str, str | None] = {}
    for clip_id, split in ids_and_splits:
        if clip_id in seen and seen[clip_id] != split:
            raise InputError(f"Clip {clip_id!r} is in two splits, {seen[clip_id]} and {split}. Keep it in one.")
        if clip_id in seen:
            raise InputError(f"Duplicate id {clip_id!r}: two clips have it. Give each clip its own id.")
        seen[clip_id] = split


def splits_to_draw(corpus: Corpus) -> list[str]:
    given = {clip.split for clip in corpus.clips}
    if given == {None}:
        return ["validation", "test"]
    return ["validation"] if "train" in given and "validation" not in given else []


def complete_splits(corpus: Corpus, seed: int) -> None:
    """Give every clip a split, and training data a validation split."""
    if not (splits := splits_to_draw(corpus)):
        return
    pool = {position: clip for position, clip in enumerate(corpus.clips) if clip.split in (None, "train")}
    units = _units(pool)
    chosen = hold_out(Counter(units), splits, seed)
    for clip, unit in zip(pool.values(), units, strict=True):
        clip.split = chosen.get(unit, "train")
    if splits == ["validation"] and (drawn := sum(clip.split == "validation" for clip in corpus.clips)):
        corpus.notes.append(f"The data has no validation split, so {drawn} training clips were held out for it.")


def _units(clips: dict[int, SourceClip]) -> list[str]:
    all_marks = marks_of(
        {"id": clip.id, "position": position, "text": clip.text, "group": clip.group, "label": clip.label}
        | {"recording_hash": clip.recording_hash}
        | {name: as_rows(clip.read(name), f"The {name} of clip {clip.id!r}") for name in MODALITIES}
        for position, clip in clips.items()
    )
    groups = [
        None if clip.group == clip.id and (clip.is_numbered or clip.id == str(position)) else clip.group
        for position, clip in clips.items()
    ]
    return units_of(all_marks, groups, [clip.conversation for clip in clips.values()])


def hold_out(sizes: Counter[str], splits: list[str], seed: int) -> dict[str, str]:
    """The split of each unit that leaves training. The order of the rows has no effect."""
    waiting = sorted(sizes, key=lambda unit: hashlib.sha256(f"{seed} {unit}".encode()).digest())
    waiting.remove(max(waiting, key=sizes.__getitem__))  # one dominant speaker must not leave training the scraps
    chosen, wanted = {}, HELD_OUT_SHARE * sizes.total()
    for position, split in enumerate(splits, start=1):
        filled = 0
        while waiting and filled < wanted:
            unit = waiting.pop()
            chosen[unit] = split
            filled += sizes[unit]
            if len(waiting) <= len(splits) - position:  # each later split needs a unit too
                break
    return chosen


def require_training_splits(data: Splits) -> None:
    for split in ("train", "validation"):
        if len(data.get(split, ())) == 0:
            raise InputError(
                f"Training needs a {split} split, and the data has none. Add a split column, or give clips of at "
                "least three videos or speakers so that the splits can be drawn. --columns group=NAME says which "
                "column names them."
            )
