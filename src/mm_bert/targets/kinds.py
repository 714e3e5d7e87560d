"""The kinds of target, and which of them some labels or a saved model call for."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError
from .base import Target
from .classes import Classes
from .labels import LabelOptions, encode_all, require_labels
from .multi_label import MultiLabel
from .number import Number
from .several_numbers import SeveralNumbers

# The first that suits the labels is chosen. A new kind needs its module, and its place here.
KINDS: dict[str, type[Target]] = {each.task: each for each in (MultiLabel, SeveralNumbers, Classes, Number)}


def target_for_labels(labels: Sequence[Any], ids: Sequence[str], options: LabelOptions) -> Target:
    """The target that the user named, or else the one that the labels call for."""
    require_labels(labels, ids)
    if options.task is not None and options.task not in KINDS:
        raise InputError(f"There is no task {options.task!r}. Choose from {', '.join(KINDS)}.")
    suitable = (kind for kind in KINDS.values() if kind.suits(labels, options))
    kind = KINDS[options.task] if options.task else next(suitable)
    target = kind.for_labels(labels, ids, options)
    encode_all(target.encode, labels, ids)
    return target


def target_from_fields(saved: Mapping[str, Any]) -> Target:
    """From a config's fields. One that was made by transformers' conventions alone has no `target_details`."""
    names = tuple(name for _, name in sorted((int(key), name) for key, name in saved["id2label"].items()))
    details = dict(saved.get("target_details") or {})
    implied = (kind.task for kind in KINDS.values() if kind.is_implied_by(saved.get("problem_type"), len(names)))
    task = details.pop("task", None) or next(implied)
    if task not in KINDS:
        raise InputError(f"This model's task is {task!r}, which this release does not know. Upgrade mm_bert.")
    return KINDS[task].from_fields(names, details, saved)
