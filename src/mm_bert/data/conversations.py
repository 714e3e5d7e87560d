"""Where each clip stands in its conversation, and the unlabelled turns that a labelled clip carries."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ..errors import InputError
from ..files.typed_values import as_float, as_text
from ..processing.processor import Clip
from ..targets.labels import is_missing
from .access import Clips, column_of, iter_clips
from .corpus import TURN_COLUMNS, UNLABELLED_TURNS
from .labels import labels_of


class Place(NamedTuple):
    conversation: str
    turn: float | None  # None leaves the order to the rows
    speaker: str | None


def place_of(clip: Clip) -> Place | None:
    """None for a clip that stands alone."""
    conversation, turn, speaker = (as_text(clip.get(name)) for name in TURN_COLUMNS)
    if not conversation:
        return None
    if turn and as_float(turn) is None:
        raise InputError(f"The turn of clip {clip.get('id')!r} is {turn[:40]!r}, and must be a number.")
    return Place(conversation, as_float(turn), speaker.casefold() or None)


def in_order(places: Sequence[Place | None]) -> list[list[int]]:
    """For each conversation, the indices of its turns from first to last."""
    members: dict[str, list[tuple[float | None, int]]] = defaultdict(list)
    for index, place in enumerate(places):
        if place:
            members[place.conversation].append((place.turn, index))
    for name, turns in members.items():
        if len({turn is None for turn, _ in turns}) > 1:
            raise InputError(f"Only some clips of conversation {name!r} have a turn. Give one to all, or to none.")
    return [[index for _, index in sorted(turns)] for turns in members.values()]


def unlabelled_before(places: Sequence[Place | None], labels: Sequence[Any]) -> dict[int, list[int]]:
    """For a labelled turn, the unlabelled ones since the label before it."""
    found = {}
    for turns in in_order(places):
        waiting: list[int] = []
        for index in turns:
            if is_missing(labels[index]):
                waiting.append(index)
            elif waiting:
                found[index], waiting = waiting, []
    return found


def labelled_turns(clips: Clips) -> Clips:
    """Of clips that a program holds, the labelled ones carry a conversation's others, as a loaded dataset's do."""
    if not has_unlabelled_turns(clips):
        return clips
    pairs = enumerate(zip(column_of(clips, "conversation"), labels_of(clips), strict=True))
    unlabelled = [index for index, (name, label) in pairs if as_text(name) and is_missing(label)]
    return with_only_context(clips, unlabelled) or clips


def with_only_context(clips: Clips, indices: Collection[int]) -> list[Clip]:
    """The other clips, which carry those at `indices` as earlier turns."""
    rows = [{**clip, "label": label} for clip, label in zip(iter_clips(clips), labels_of(clips), strict=True)]
    unscored = set(indices)
    marks = [None if index in unscored else 1.0 for index in range(len(rows))]
    for host, earlier in unlabelled_before(list(map(place_of, rows)), marks).items():
        rows[host][UNLABELLED_TURNS] = [*all_turns([rows[index] for index in earlier]), *carried_turns(rows[host])]
    return [row for index, row in enumerate(rows) if index not in unscored]


def has_unlabelled_turns(clips: Clips) -> bool:
    names = column_of(clips, "conversation")
    return any(name is not None for name in names) and any(map(is_missing, labels_of(clips)))


def has_labelled_conversations(clips: Clips) -> bool:
    """Whether context can be learnt. A label for a whole recording says nothing of how one turn follows another."""
    names, wholes = column_of(clips, "conversation"), column_of(clips, "whole")
    own = [as_text(name) for name, whole in zip(names, wholes, strict=True) if as_text(name) and whole is None]
    return len(set(own)) < len(own) or (bool(own) and any(clip.get(UNLABELLED_TURNS) for clip in iter_clips(clips)))


def carried_turns(clip: Clip) -> list[dict[str, Any]]:
    return [{**turn, "conversation": clip["conversation"]} for turn in clip.get(UNLABELLED_TURNS) or ()]


def all_turns(clips: Clips) -> Iterator[Clip]:
    """Each clip, after the unlabelled turns that it carries."""
    for clip in iter_clips(clips):
        own = {name: value for name, value in clip.items() if name != UNLABELLED_TURNS}
        shared = {name: own[name] for name in ("group", "split") if name in own}
        yield from (shared | turn for turn in carried_turns(clip))
        yield own
