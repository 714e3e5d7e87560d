"""What is known of a dataset beyond its columns. It travels as JSON in `dataset.info.description`."""

import json
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ..errors import InputError, InputWarning, name_some
from ..processing.alignment import infer_row_kind, words_of
from ..processing.features import MODALITIES, as_rows
from ..processing.report import describe_repairs
from ..targets.labels import LabelOptions
from ..targets.scales import STANDARD_RANGE, checked_range
from .access import Clips, iter_clips
from .corpus import ColumnUse


@dataclass
class DataFacts:
    format: str = "dataset in memory"
    corpus: str | None = None  # of a standard corpus, where recognised
    synthetic: bool = False
    feature_dims: dict[str, int] = field(default_factory=dict)
    row_kinds: dict[str, str] = field(default_factory=dict)
    label_range: list[float] | None = None  # where the user or the corpus states it
    task: str | None = None  # where the user states it
    label_names: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    extra_labels: list[str] = field(default_factory=list)
    feature_columns: dict[str, list[str]] = field(default_factory=dict)
    extractors: dict[str, Any] | None = None
    drawn: list[str] = field(default_factory=list)  # the held-out splits that the data did not give
    columns: ColumnUse | None = None
    options_taken: list[str] = field(default_factory=list)
    repaired: dict[str, int] = field(default_factory=dict)  # non-finite values, by clip
    missing: dict[str, list[str]] = field(default_factory=dict)  # the clips that lack each modality
    unlabelled: dict[str, int] = field(default_factory=dict)  # the clips that were left out, by their given split
    notes: list[str] = field(default_factory=list)
    loaded_with: dict[str, Any] | None = None  # the arguments of `load_dataset`

    @classmethod
    def from_json(cls, text: str) -> DataFacts:
        saved = json.loads(text)
        names = {entry.name for entry in fields(cls)}
        facts = cls(**{name: value for name, value in saved.items() if name in names})
        facts.columns = ColumnUse(**saved["columns"]) if saved.get("columns") else None
        return facts

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    def override_label_range(self, label_range: Sequence[float] | None) -> None:
        """The user's range, if there is one, replaces that of the data."""
        if label_range is not None:
            self.label_range = list(checked_range(label_range))

    def messages(self) -> list[str]:
        messages = self.notes + ([describe_repairs(self.repaired)] if self.repaired else [])
        if wordless := self.missing.get("text"):
            messages.append(f"Column 'text' is empty for clips {name_some(wordless)}.")
        return messages

    def warn(self) -> None:
        for message in self.messages():
            warnings.warn(message, InputWarning, stacklevel=3)

    @property
    def title(self) -> str:
        return "synthetic demo data" if self.synthetic else self.corpus or "own data"

    @property
    def label_options(self) -> LabelOptions:
        return LabelOptions(self.task, self.label_range, self.label_names, self.corpus)

    @property
    def splits_drawn(self) -> bool:
        return "test" in self.drawn


class FeatureCensus:
    """Learns the widths and row kinds of clips as they pass by."""

    def __init__(self) -> None:
        self.feature_dims: dict[str, int] = {}
        self.word_counts: list[int] = []
        self.row_counts: dict[str, list[int]] = {name: [] for name in MODALITIES}
        self.timed: set[str] = set()

    def add(self, clip: Mapping[str, Any]) -> None:
        self.word_counts.append(len(words_of(clip)))
        for name, counts in self.row_counts.items():
            rows = as_rows(clip.get(name), f"The {name} of clip {clip.get('id', len(counts))!r}")
            counts.append(len(rows))
            if len(rows):
                self.feature_dims.setdefault(name, rows.shape[1])
            if (times := clip.get(f"{name}_times")) is not None and len(times):
                self.timed.add(name)

    @property
    def row_kinds(self) -> dict[str, str]:
        return {
            name: infer_row_kind(self.row_counts[name], self.word_counts, name in self.timed)
            for name in self.feature_dims
        }


def recorded_facts(clips: object) -> DataFacts | None:
    """`concatenate_datasets` joins its datasets' descriptions with an empty line."""
    found = []
    for part in str(getattr(getattr(clips, "info", None), "description", "")).split("\n\n"):
        with suppress(AttributeError, TypeError, ValueError):  # not made by `load_dataset`
            found.append(DataFacts.from_json(part))
    return merged(found) if found else None


def merged(parts: list[DataFacts]) -> DataFacts:
    first = parts[0]
    if all(part == first for part in parts):
        return first
    agreed: dict[str, Any] = {}
    for part in parts:
        kinds = {f"kind of {name} row": kind for name, kind in part.row_kinds.items()}
        headers = {f"{name} columns": names for name, names in part.feature_columns.items()}
        labels = {"label range": part.label_range or list(STANDARD_RANGE), "task": part.task}
        for what, value in {**labels, **kinds, **headers, **(part.extractors or {})}.items():
            if agreed.setdefault(what, value) != value:
                raise InputError(f"The data joins datasets that differ in their {what}: {agreed[what]} and {value}.")
    return DataFacts(
        format="joined datasets",
        corpus=first.corpus if all(part.corpus == first.corpus for part in parts) else None,
        synthetic=any(part.synthetic for part in parts),
        feature_dims={name: width for part in parts for name, width in part.feature_dims.items()},
        row_kinds={name: kind for part in parts for name, kind in part.row_kinds.items()},
        label_range=next((part.label_range for part in parts if part.label_range), None),
        task=first.task,
        label_names=list(dict.fromkeys(name for part in parts for name in part.label_names)),
        label_columns=first.label_columns,
        extra_labels=list(dict.fromkeys(name for part in parts for name in part.extra_labels)),
        feature_columns={name: names for part in parts for name, names in part.feature_columns.items()},
        extractors={key: value for part in parts for key, value in (part.extractors or {}).items()} or None,
        drawn=sorted({split for part in parts for split in part.drawn}),
    )


def facts_of(clips: Clips) -> DataFacts:
    """The recorded facts, with the features as they are now: the user may have added or changed a column."""
    facts = recorded_facts(clips) or DataFacts()
    census = FeatureCensus()
    for clip in iter_clips(clips):
        census.add(clip)
    unchanged = {name for name, width in census.feature_dims.items() if facts.feature_dims.get(name) == width}
    facts.row_kinds = census.row_kinds | {name: facts.row_kinds[name] for name in unchanged}
    facts.feature_columns = {name: names for name, names in facts.feature_columns.items() if name in unchanged}
    facts.feature_dims = census.feature_dims
    return facts
