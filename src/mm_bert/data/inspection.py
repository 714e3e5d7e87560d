"""Describes a source: what was found in it, and what is odd about it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

from ..errors import InputError
from ..targets.base import Target, as_float, is_missing
from ..targets.number import Number
from ..targets.scales import STANDARD_RANGE
from .access import column_of, ids_of, iter_clips
from .facts import DataFacts
from .labels import encoded_labels, labels_of, target_of
from .loading import open_source
from .marks import marks_of
from .seen import SeenClips
from .standard import STANDARD_SIZES


def inspect_dataset(source: Any, label_range: Sequence[float] | None = None, **options: Any) -> dict[str, Any]:
    """What `mm-bert inspect` prints. Labels may be missing, and what `train` would say of them is a note."""
    data, facts = open_source(source, **options)
    if options.get("modalities") and "modalities" not in facts.options_taken:
        raise InputError(f"--modalities has no effect on this data ({facts.format}): it names no recordings.")
    facts.label_range = list(label_range) if label_range else facts.label_range
    target, notes = _target(data, facts)
    standard = STANDARD_SIZES.get(facts.corpus or "", {})
    splits: dict[str, dict[str, Any]] = {}
    splits_of_group = defaultdict(list)
    earlier = SeenClips()
    copies: list[str] = []
    for name, clips in data.items():
        groups = dict.fromkeys(column_of(clips, "group"))
        for group in groups:
            splits_of_group[group].append(name)
        splits[name] = {"clips": len(clips), "standard_clips": standard.get(name), "groups": len(groups)}
        splits[name]["labels"] = _summary(target, clips)
        marks = marks_of(iter_clips(clips))
        copies += compress(column_of(clips, "id"), earlier.copies_among(marks, allows_edits=False))
        earlier.splits.append((name, marks))
    doubts = facts.columns.doubts.values() if facts.columns else ()
    return {
        "format": facts.format,
        "corpus": facts.corpus,
        "task": target and target.task,
        "synthetic": facts.synthetic,
        "columns": facts.columns and {"used": facts.columns.used, "unused": facts.columns.unused},
        "splits_drawn": facts.splits_drawn,
        "splits": splits,
        "features": {name: {"width": dim, "row": facts.row_kinds[name]} for name, dim in facts.feature_dims.items()},
        "extractors": facts.extractors,
        "empty": facts.missing,
        "repaired": facts.repaired,
        "groups_in_two_splits": {group: names for group, names in splits_of_group.items() if len(names) > 1},
        "copies_of_other_splits": copies,
        "notes": [*facts.notes, *doubts, *notes],
    }


def _target(data: Mapping[str, Any], facts: DataFacts) -> tuple[Target | None, list[str]]:
    labelled = [clip for clips in data.values() for clip in _labelled(clips)]
    if not labelled:
        return None, []
    try:
        return target_of([labelled], facts), []
    except InputError as error:
        numbers = [as_float(clip["label"]) for clip in labelled]
        if None in numbers:
            return None, [str(error)]
        # A scale that holds them all, and has the same middle.
        middle = sum(facts.label_range or STANDARD_RANGE) / 2
        reach = 1 + max(abs((number or 0) - middle) for number in numbers)
        return Number(label_range=(middle - reach, middle + reach)), [str(error)]


def _labelled(clips: Any) -> list[dict[str, Any]]:
    pairs = zip(ids_of(clips), labels_of(clips), strict=True)
    return [{"id": clip_id, "label": label} for clip_id, label in pairs if not is_missing(label)]


def _summary(target: Target | None, clips: Any) -> dict[str, Any]:
    labelled = _labelled(clips)
    found = target.summary(encoded_labels(labelled, target)) if target and labelled else {}
    return found | {"missing": len(clips) - len(labelled)}
