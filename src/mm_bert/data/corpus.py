"""What a reader is asked for, and what it hands to the builder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError, name_some
from ..media.recording import Recording
from ..processing.features import DEGRADED_AUDIO, MODALITIES, names_text

TIME_COLUMNS = ("word_times", "audio_times", "vision_times")
ARRAY_COLUMNS = (*MODALITIES, *TIME_COLUMNS)
NUMPY_COLUMNS = (*ARRAY_COLUMNS, DEGRADED_AUDIO)  # readers give the first, and extraction adds the last
UTTERANCE_COLUMNS = ("whole", "whole_start", "whole_end")  # the long recording that a clip was cut from, and where
TURN_COLUMNS = ("conversation", "turn", "speaker")
UNLABELLED_TURNS = "unlabelled_turns"  # those just before a labelled clip, which are context only
SCHEMA_COLUMNS = (
    "id",
    "text",
    "label",
    "group",
    "position",
    "recording_hash",
    *UTTERANCE_COLUMNS,
    *TURN_COLUMNS,
    UNLABELLED_TURNS,
    "words",
    *NUMPY_COLUMNS,
)


@dataclass(frozen=True)
class FileOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # the schema's name to the table's, or to a pattern
    task: str | None = None
    targets: Sequence[str] = ()  # the columns of a label that has several parts
    extra_labels: Sequence[str] = ()  # further columns of numbers, for a fusion that learns from them
    features: Mapping[str, str] = field(default_factory=dict)  # for a modality, a second table that holds it
    key: str | None = None  # the column that joins the two tables
    # A trained model's headers for its label and features, which count where a table has them and names no others.
    trained_columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    row_kinds: Mapping[str, str] = field(default_factory=dict)
    split_seed: int = 0
    speaker_pattern: str | None = None  # finds the speaker in a recording's path
    label_pattern: str | None = None  # likewise, the label
    no_label: Sequence[str] | None = None  # the values that mark a clip as unlabelled, in place of the usual ones
    decimal_mark: str | None = None  # "point" or "comma"
    recordings: str | None = None  # the folder of a table's recordings, if it is not the table's own
    transcripts: str | None = None
    folds: str | None = None
    piece_tokenizer: str = "google-bert/bert-base-uncased"  # the one that made a file's word-piece rows


@dataclass(frozen=True)
class ReadOptions(FileOptions):
    """The fields below matter only to a table of recordings, or to one with unlabelled rows."""

    modalities: str | None = None  # which to extract, such as "text,audio"
    extractors: Mapping[str, Any] | None = field(
        default_factory=dict
    )  # fields of `ExtractorSettings`; None forbids them
    channel: int | None = None
    word_times: bool = True  # which only the word-aligned models need
    degraded_copies: bool = True  # of the voices, which only training needs
    skip_missing: bool = False
    skip_failed: bool = False
    cpu: bool = False  # extract on the CPU even where there is a GPU
    needs_labels: bool = False  # unlabelled clips are left out; set by the loader, and not by the user

    @property
    def needs_text(self) -> bool:
        return not self.modalities or names_text(self.modalities)

    def lacks_text(self, roles: Iterable[str]) -> bool:
        """Whether text is needed, and a table whose columns have these roles gives none. A recording gives text."""
        return self.needs_text and {"text", "words", "path"}.isdisjoint(roles)


@dataclass
class ColumnUse:
    table: str
    used: dict[str, str]  # each role's header, or a description of its headers
    unused: list[str]
    doubts: dict[str, str]  # for a role with no column, a message about the unused one that it may be

    def __str__(self) -> str:
        used = ", ".join(f"{role}={header!r}" for role, header in self.used.items())
        return f"Columns of {self.table}: {used}. Not used: {name_some(self.unused, 20) or 'none'}."

    def require_no_doubt(self, *roles: str) -> None:
        for role in roles:
            if role in self.doubts:
                raise InputError(self.doubts[role])


@dataclass
class SourceClip:
    id: str
    text: str
    label: Any  # a number, a class's name, a list of names, a number for each of several names, or None
    group: str
    split: str | None
    words: list[str] | None = None
    interval: tuple[float, float] | None = None  # within its video, in seconds
    recording: Recording | None = None
    recording_hash: str | None = None
    whole: tuple[str, float, float] | None = None  # as `UTTERANCE_COLUMNS`
    conversation: str | None = None
    turn: int | None = None  # orders a conversation's clips; those of one turn keep the order of their rows
    speaker: str | None = None
    unlabelled_turns: list[SourceClip] = field(default_factory=list)
    cells: dict[str, Any] = field(default_factory=dict)  # its row of a table, features aside
    extra_labels: dict[str, float | None] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)  # what a second table may call it, beside its id
    is_numbered: bool = False  # its id is only the number of its row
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
    name: str | None = None  # of a standard corpus, where recognised
    columns: ColumnUse | None = None
    options_taken: set[str] = field(default_factory=set)  # the fields of `ReadOptions` that have an effect on it
    label_columns: list[str] = field(default_factory=list)  # the headers that the labels came from
    label_names: list[str] = field(default_factory=list)  # the classes, where the data lists them
    label_range: list[float] | None = None  # where the data states it
    task: str | None = None  # likewise
    feature_columns: dict[str, list[str]] = field(default_factory=dict)  # of the modalities that are a column each
    unlabelled: dict[str, int] = field(default_factory=dict)  # how many such clips each split has
    synthetic: bool = False
    lists_recordings: bool = False
    recordings_implied: bool = False  # by a Raw folder beside the table, and not named in it
    extractors: dict[str, Any] | None = None  # that made the features, if they come from recordings


def recording_of(clip: SourceClip) -> Recording:
    assert clip.recording is not None
    return clip.recording
