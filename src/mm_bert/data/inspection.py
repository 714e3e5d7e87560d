"""Describes a source: what was found in it, and what is odd about it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from os import PathLike
from typing import Any

import numpy as np

from ..models.errors import InputError
from ..models.label_scale import checked_range
from .access import column_of, iter_clips
from .loading import open_source
from .marks import marks_of
from .seen import SeenClips
from .standard import STANDARD_SIZES


def inspect_dataset(
    source: str | PathLike[str], label_range: Sequence[float] | None = None, **options: Any
) -> dict[str, Any]:
    """What `mm-bert inspect` prints. Labels may be missing, or on any scale, whose middle counts as zero."""
    data, facts = open_source(source, **options)
    if options.get("modalities") and "modalities" not in facts.options_taken:
        raise InputError(f"--modalities has no effect on this data ({facts.format}): it names no recordings.")
    middle = sum(checked_range(label_range or facts.scale)) / 2
    standard = STANDARD_SIZES.get(facts.corpus or "", {})
    splits, splits_of_group = {}, defaultdict(list)
    earlier = SeenClips()
    copies: list[str] = []
    for name, clips in data.items():
        groups = dict.fromkeys(column_of(clips, "group"))
        for group in groups:
            splits_of_group[group].append(name)
        splits[name] = {"clips": len(clips), "standard_clips": standard.get(name), "groups": len(groups)}
        splits[name]["labels"] = _spread(np.array(column_of(clips, "label"), dtype=float), middle)
        marks = marks_of(iter_clips(clips))
        copies += compress(column_of(clips, "id"), earlier.copies_among(marks, allows_edits=False))
        earlier.splits.append((name, marks))
    doubts = facts.columns.doubts.values() if facts.columns else ()
    return {
        "format": facts.format,
        "corpus": facts.corpus,
        "synthetic": facts.synthetic,
        "columns": facts.columns and {"used": facts.columns.used, "unused": facts.columns.unused},
        "splits_drawn": facts.splits_drawn,
        "splits": splits,
        "features": {name: {"width": dim, "row": facts.row_kinds[name]} for name, dim in facts.feature_dims.items()},
        "extractors": facts.extractors,
        "empty": facts.empty,
        "repaired": facts.repaired,
        "groups_in_two_splits": {group: names for group, names in splits_of_group.items() if len(names) > 1},
        "copies_of_other_splits": copies,
        "notes": [*facts.notes, *doubts],
    }


def _spread(labels: np.ndarray, middle: float) -> Any:
    known = labels[~np.isnan(labels)]
    counts = {
        "negative": known < middle,
        "zero": known == middle,
        "positive": known > middle,
        "missing": np.isnan(labels),
    }
    moments: dict[str, Any] = {"min": np.min, "mean": np.mean, "std": np.std, "max": np.max}
    spread = {name: float(function(known)) if len(known) else None for name, function in moments.items()}
    return spread | {name: int(chosen.sum()) for name, chosen in counts.items()}
