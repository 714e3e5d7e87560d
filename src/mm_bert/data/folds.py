"""Deals videos or speakers into folds."""

from collections import Counter
from collections.abc import Sequence

from .seen.marks import digest


def fold_of_each(groups: Sequence[str], count: int) -> list[int]:
    """Each clip's fold. The largest group goes first, to the emptiest fold, whatever the order of the clips."""
    sizes, filled, fold_of = Counter(groups), [0] * count, {}
    for group in sorted(sizes, key=lambda group: (-sizes[group], digest(group))):
        fold_of[group] = filled.index(min(filled))
        filled[fold_of[group]] += sizes[group]
    return [fold_of[group] for group in groups]
