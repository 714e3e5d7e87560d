"""What a reader is asked for, and what it hands to the builder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..models.features import MODALITIES

TIME_COLUMNS = ("word_times", "audio_times", "vision_times")
ARRAY_COLUMNS = (*MODALITIES, *TIME_COLUMNS)


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # the schema's name to the table's
    row_kinds: Mapping[str, str] = field(default_factory=dict)
    split_seed: int = 0
    transcripts: str | None = None
    folds: str | None = None
    piece_tokenizer: str = "google-bert/bert-base-uncased"  # the one that made a file's word-piece rows


@dataclass
class SourceClip:
    id: str
    text: str
    label: float | None
    group: str
    split: str | None
    words: list[str] | None = None
    interval: tuple[float, float] | None = None  # within its video, in seconds
    # Each is called when the clip is written, so that no more than a few clips' features are ever in memory.
    arrays: dict[str, Callable[[], Any]] = field(default_factory=dict)

    def read(self, column: str) -> Any:
        return self.arrays[column]() if column in self.arrays else None


@dataclass
class Corpus:
    format: str
    clips: list[SourceClip]
    array_columns: tuple[str, ...] = ()
    row_kinds: dict[str, str] = field(default_factory=dict)  # inferred where the format does not say
    files: list[Path] = field(default_factory=list)  # all that was read or looked for, beside the source itself
    notes: list[str] = field(default_factory=list)  # what the user must be told on every load
    synthetic: bool = False
