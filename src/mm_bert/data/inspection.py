"""Describes a source: what was found in it, and what is odd about it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

from ..errors import InputError
from ..files.typed_values import as_float
from ..processing.processor import Clip
from ..targets.base import Target
from ..targets.labels import is_missing
from ..targets.number import Number
from ..targets.scales import STANDARD_RANGE
from .access import Clips, Splits, column_of, ids_of
from .corpora.standard import STANDARD_SIZES, describe_other_sizes
from .facts import DataFacts
from .labels import encoded_labels, labels_of, target_of
from .loading import notes_on_speakers, open_source, require_label_column
from .seen.clips import SeenClips
from .seen.overlap import Overlap, overlaps_of
from .sources import DataSource
from .splits import require_training_splits


class Inspection:
    """A source, loaded as `train` would load it. What `train` would refuse is only noted."""

    def __init__(self, source: DataSource, label_range: Sequence[float] | None, options: Mapping[str, Any]) -> None:
        self.data, self.facts = data, facts = open_source(source, lambda facts, clips: None, **options)
        if options.get("modalities") and "modalities" not in facts.options_taken:
            raise InputError(f"--modalities has no effect on this data ({facts.format}): it names no recordings.")
        facts.label_range = list(label_range) if label_range else facts.label_range
        self.target, self.label_notes = _target(data, facts)
        if self.target and "train" in data:
            try:
                self.target = self.target.fitted(encoded_labels(data["train"], self.target))
            except InputError as error:
                self.label_notes.append(str(error))
        self.overlaps = list(overlaps_of(data, SeenClips.of_splits(data)).values())

    def report(self) -> dict[str, Any]:
        data, facts = self.data, self.facts
        standard = STANDARD_SIZES.get(facts.corpus or "", {})
        splits: dict[str, dict[str, Any]] = {}
        splits_of_group = defaultdict(list)
        for name, clips in data.items():
            groups = dict.fromkeys(column_of(clips, "group"))
            for group in groups:
                splits_of_group[group].append(name)
            splits[name] = {"clips": len(clips), "standard_clips": standard.get(name), "groups": len(groups)}
            splits[name]["labels"] = _summary(self.target, clips)
            splits[name]["labels"]["missing"] += facts.unlabelled.get(name, 0)
        copies = [each for found in self.overlaps for each in compress(ids_of(data[found.split]), found.is_copy)]
        return {
            "format": facts.format,
            "corpus": facts.corpus,
            "task": self.target and self.target.task,
            "synthetic": facts.synthetic,
            "columns": facts.columns and {"used": facts.columns.used, "unused": facts.columns.unused},
            "splits_drawn": facts.splits_drawn,
            "splits": splits,
            "features": {
                name: {"width": dim, "row": facts.row_kinds[name]} for name, dim in facts.feature_dims.items()
            },
            "extractors": facts.extractors,
            "empty": facts.missing,
            "repaired": facts.repaired,
            "groups_in_two_splits": {group: names for group, names in splits_of_group.items() if len(names) > 1},
            "copies_of_other_splits": copies,
            "notes": self._notes(),
        }

    def _notes(self) -> list[str]:
        data, facts = self.data, self.facts
        notes = [*facts.messages(), *notes_on_speakers(facts)]
        notes += facts.columns.doubts.values() if facts.columns else ()
        notes += [*_refusal(require_label_column, facts), *self.label_notes, *_refusal(require_training_splits, data)]
        return list(dict.fromkeys(notes + notes_on_splits(data, facts, self.target, self.overlaps)))


def notes_on_splits(data: Splits, facts: DataFacts, target: Target | None, overlaps: Iterable[Overlap]) -> list[str]:
    """`target` has been fitted to the training split."""
    notes = [note for overlap in overlaps for note in overlap.notes()]
    if not facts.splits_drawn:
        notes += filter(None, [describe_other_sizes(facts.corpus, {name: len(clips) for name, clips in data.items()})])
    return notes + (target.notes() if target else [])


def _refusal[Subject](check: Callable[[Subject], None], subject: Subject) -> list[str]:
    try:
        check(subject)
    except InputError as error:
        return [str(error)]
    return []


def _target(data: Splits, facts: DataFacts) -> tuple[Target | None, list[str]]:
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


def _labelled(clips: Clips) -> list[Clip]:
    pairs = zip(ids_of(clips), labels_of(clips), strict=True)
    return [{"id": clip_id, "label": label} for clip_id, label in pairs if not is_missing(label)]


def _summary(target: Target | None, clips: Clips) -> dict[str, Any]:
    labelled = _labelled(clips)
    found = target.summary(encoded_labels(labelled, target)) if target and labelled else {}
    return found | {"missing": len(clips) - len(labelled)}
