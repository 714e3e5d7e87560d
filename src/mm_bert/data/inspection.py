"""Describes a source: what was found in it, and what is odd about it."""

from collections import defaultdict
from os import PathLike
from typing import Any

import numpy as np

from .access import column_of
from .loading import open_source
from .standard import STANDARD_SIZES


def inspect_dataset(source: str | PathLike[str], label_range: Any = None, **options: Any) -> dict[str, Any]:
    """What `mm-bert inspect` prints. Labels may be missing, or on any scale, so `label_range` has no effect."""
    data, facts = open_source(source, **options)
    standard = STANDARD_SIZES.get(facts.corpus or "", {})
    splits, splits_of_group = {}, defaultdict(list)
    for name, clips in data.items():
        groups = dict.fromkeys(column_of(clips, "group"))
        for group in groups:
            splits_of_group[group].append(name)
        splits[name] = {"clips": len(clips), "standard_clips": standard.get(name), "groups": len(groups)}
        splits[name]["labels"] = _spread(np.array(column_of(clips, "label"), dtype=float))
    return {
        "format": facts.format,
        "corpus": facts.corpus,
        "synthetic": facts.synthetic,
        "splits_drawn": facts.splits_drawn,
        "splits": splits,
        "features": {name: {"width": dim, "row": facts.row_kinds[name]} for name, dim in facts.feature_dims.items()},
        "extractors": facts.extractors,
        "empty": facts.empty,
        "repaired": facts.repaired,
        "groups_in_two_splits": {group: names for group, names in splits_of_group.items() if len(names) > 1},
        "notes": facts.notes,
    }


def _spread(labels: np.ndarray) -> Any:
    known = labels[~np.isnan(labels)]
    counts = {"negative": known < 0, "zero": known == 0, "positive": known > 0, "missing": np.isnan(labels)}
    moments: dict[str, Any] = {"min": np.min, "mean": np.mean, "std": np.std, "max": np.max}
    spread = {name: float(function(known)) if len(known) else None for name, function in moments.items()}
    return spread | {name: int(chosen.sum()) for name, chosen in counts.items()}
