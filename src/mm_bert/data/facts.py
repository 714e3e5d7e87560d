"""What is known of a dataset beyond its columns. It travels as JSON in `dataset.info.description`."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ..models.alignment import infer_row_kind, words_of
from ..models.errors import InputWarning, name_some
from ..models.features import MODALITIES, as_rows
from ..models.findings import describe_repairs
from ..models.label_scale import STANDARD_RANGE
from .access import iter_clips


@dataclass
class DataFacts:
    format: str = "dataset in memory"
    corpus: str | None = None  # "CMU-MOSI" or "CMU-MOSEI", where recognised
    synthetic: bool = False
    feature_dims: dict[str, int] = field(default_factory=dict)
    row_kinds: dict[str, str] = field(default_factory=dict)
    label_range: list[float] = field(default_factory=lambda: list(STANDARD_RANGE))
    extractors: dict[str, Any] | None = None
    splits_drawn: bool = False
    fingerprint: str = ""  # of the ids, texts and labels
    repaired: dict[str, int] = field(default_factory=dict)  # non-finite values, by clip
    empty: dict[str, list[str]] = field(default_factory=dict)  # the clips that lack each modality
    notes: list[str] = field(default_factory=list)
    loaded_with: dict[str, Any] | None = None  # the arguments of `load_dataset`

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    def warn(self) -> None:
        messages = self.notes + ([describe_repairs(self.repaired)] if self.repaired else [])
        if wordless := self.empty.get("text"):
            messages.append(f"Column 'text' is empty for clips {name_some(wordless)}.")
        for message in messages:
            warnings.warn(message, InputWarning, stacklevel=3)

    @property
    def title(self) -> str:
        return "synthetic demo data" if self.synthetic else self.corpus or "own data"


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


def recorded_facts(clips: Any) -> DataFacts | None:
    try:
        return DataFacts(**json.loads(clips.info.description))
    except (AttributeError, TypeError, ValueError):  # not made by `load_dataset`
        return None


def facts_of(clips: Any) -> DataFacts:
    """The recorded facts, with the features as they are now: the user may have added or changed a column."""
    facts = recorded_facts(clips) or DataFacts()
    census = FeatureCensus()
    for clip in iter_clips(clips):
        census.add(clip)
    unchanged = {name for name, width in census.feature_dims.items() if facts.feature_dims.get(name) == width}
    facts.row_kinds = census.row_kinds | {name: facts.row_kinds[name] for name in unchanged}
    facts.feature_dims = census.feature_dims
    return facts
