"""From a dataset's labels to a target, and to the numbers that the target makes of them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..targets.base import Target
from ..targets.kinds import target_for_labels
from ..targets.labels import encode_all
from ..targets.scales import STANDARD_RANGE
from .access import Clips, column_of, ids_of
from .facts import DataFacts


def class_names_of(clips: Clips) -> list[str]:
    return class_names_in(getattr(clips, "features", {}).get("label"))


def class_names_in(feature: object) -> list[str]:
    """The names of a `ClassLabel`, or of a list of them. Other kinds of column have none."""
    return list(getattr(getattr(feature, "feature", feature), "names", ()))


def labels_of(clips: Clips) -> list[Any]:
    """As the dataset holds them, but with a `ClassLabel`'s names in place of its numbers."""
    labels, names = column_of(clips, "label"), class_names_of(clips)
    return [class_named(label, names) for label in labels] if names else labels


def class_named(index: Any, names: Sequence[str]) -> Any:
    if isinstance(index, list):
        return [names[each] for each in index]
    return None if index is None or index < 0 else names[index]


def target_of(splits: Iterable[Clips], facts: DataFacts) -> Target:
    """The target that the labels of all these splits call for."""
    splits = list(splits)
    options = facts.label_options._replace(names=class_names_of(splits[0]) or facts.label_names)
    labels = [label for clips in splits for label in labels_of(clips)]
    return target_for_labels(labels, [clip_id for clips in splits for clip_id in ids_of(clips)], options)


def encoded_labels(clips: Clips, target: Target) -> np.ndarray:
    return encode_all(target.encode, labels_of(clips), ids_of(clips))


def scoring_target(trained: Target, facts: DataFacts | None, clips: Clips, declared: Sequence[float] | None) -> Target:
    """The target by which a trained model is scored against these labels. `declared` is the user's label range."""
    if len(clips) == 0:
        raise InputError("There are no clips to score.")
    options = (facts or DataFacts()).label_options
    # `load_dataset` has judged the scale by all of the labels, of which these may be a few.
    was_judged = facts is not None and facts.loaded_with is not None and options.label_range is None
    target = trained.for_scoring([] if was_judged and _is_standard(trained) else labels_of(clips), options, declared)
    encoded_labels(clips, target)
    return target


def _is_standard(target: Target) -> bool:
    return target.score_range(0) == STANDARD_RANGE
