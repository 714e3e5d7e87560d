"""Checks the options of a load, and that each of them has an effect."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from ..errors import InputError
from ..processing.alignment import ROW_KINDS
from ..processing.features import MODALITIES
from ..targets.kinds import KINDS
from .corpus import SCHEMA_COLUMNS, ReadOptions
from .facts import DataFacts
from .tables.numbers import DECIMAL_MARKS

DATA_OPTIONS = (*(entry.name for entry in fields(ReadOptions) if entry.name != "needs_labels"), "label_range")
LABEL_OPTIONS = ("no_label", "label_pattern")  # a model saves these, and `evaluate` starts from them
NEEDS = {
    "columns": "a table or .csd files",
    "targets": "a table, or files with several labels",
    "extra_labels": "a table",
    "recordings": "a table that names recordings",
    "decimal_mark": "a table",
    "no_label": "labels",
    "key": "--features",
    "row_kinds": "features of that modality",
    "split_seed": "splits to draw",
    "transcripts": "one of the research formats",
    "folds": "a folder of .csd files",
    "piece_tokenizer": "rows of word-pieces",
    **dict.fromkeys(("extractors", "channel", "skip_missing", "skip_failed"), "recordings to extract from"),
}


class DataOptions(TypedDict, total=False):
    """The options of `load_dataset`, for editors and type checkers. docs/data.md describes them."""

    columns: Mapping[str, str]
    task: str | None
    targets: Sequence[str]
    extra_labels: Sequence[str]
    label_range: Sequence[float] | None
    features: Mapping[str, str | PathLike[str]]
    key: str | None
    trained_columns: Mapping[str, Sequence[str]]
    row_kinds: Mapping[str, str]
    split_seed: int
    transcripts: str | PathLike[str] | None
    folds: str | PathLike[str] | None
    piece_tokenizer: str
    modalities: str | None
    extractors: Mapping[str, Any] | None
    channel: int | None
    word_times: bool
    degraded_copies: bool
    speaker_pattern: str | None
    label_pattern: str | None
    no_label: Sequence[str] | None
    decimal_mark: str | None
    recordings: str | PathLike[str] | None
    skip_missing: bool
    skip_failed: bool
    cpu: bool


class IdleOption(InputError):
    def __init__(self, option: str, subject: str, needs: str | None = None) -> None:
        flag = "An extractor's setting" if option == "extractors" else f"--{option.replace('_', '-')}"
        super().__init__(
            f"{flag} has no effect on {subject}: it needs {needs or NEEDS.get(option, 'a table')}. Leave it out."
        )
        self.option = option


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    if unknown := [name for name in options if name not in DATA_OPTIONS]:
        raise InputError(f"There is no data option {unknown[0]!r}. Choose from {', '.join(DATA_OPTIONS)}.")
    paths: dict[str, Any] = {
        name: str(Path(path).expanduser().absolute())
        for name in ("transcripts", "folds", "recordings")
        if (path := options.get(name))
    }
    paths["features"] = {
        name: str(Path(path).expanduser().absolute()) for name, path in options.get("features", {}).items()
    }
    lists = {name: _as_names(options.get(name, ())) for name in ("targets", "extra_labels")}
    if (no_label := options.get("no_label")) is not None:
        lists["no_label"] = _as_names(no_label if isinstance(no_label, str) else list(map(str, no_label)))
    checked = ReadOptions(**{**options, **paths, **lists})
    if checked.task not in (None, *KINDS):
        raise InputError(f"There is no task {checked.task!r}. Choose from {', '.join(KINDS)}.")
    if sum(map(bool, (checked.targets, checked.columns.get("label"), checked.label_pattern))) > 1:
        raise InputError("Choose one of --targets, --columns label= and --label-pattern.")
    if checked.decimal_mark not in (None, *DECIMAL_MARKS):
        raise InputError(f"--decimal-mark is point or comma, not {checked.decimal_mark!r}.")
    if checked.recordings and not Path(checked.recordings).is_dir():
        raise InputError(f"There is no folder {checked.recordings} for --recordings.")
    if unknown := [name for name in checked.features if name not in MODALITIES]:
        raise InputError(f"--features takes a table for audio or vision, not for {unknown[0]!r}.")
    if taken := [name for name in checked.extra_labels if name in SCHEMA_COLUMNS]:
        raise InputError(f"An extra label cannot be called {taken[0]!r}, as a column of every clip is. Rename it.")
    for name, kind in checked.row_kinds.items():
        if name not in MODALITIES or kind not in ROW_KINDS:
            raise InputError(f"Row kinds must give audio or vision as word, frame or clip, not {name}={kind}.")
    return checked


def _as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    listed = tuple(name.strip() for name in (names.split(",") if isinstance(names, str) else names))
    if len(set(listed)) < len(listed):
        raise InputError(f"A name is given twice in {', '.join(listed)}.")
    return listed


def require_effect(options: ReadOptions, facts: DataFacts, subject: str | None = None) -> None:
    for name in NEEDS:
        value = getattr(options, name)
        # A trained model's extractors, which have their revisions, go with any data.
        is_asked = value != getattr(ReadOptions(), name) and not (
            name == "extractors" and (not value or "method" in value)
        )
        if is_asked and name not in facts.options_taken:
            raise IdleOption(name, subject or f"this data ({facts.format})")


def load_each[Source, Loaded](
    load: Callable[..., Loaded],
    sources: Sequence[Source],
    options: Mapping[str, Any],
    used_elsewhere: Collection[str] = (),
) -> list[Loaded]:
    """Several sources with one set of options, each of which must have an effect on some source."""
    loaded, idle = [], []
    for source in sources:
        own = dict(options)
        while True:
            try:
                loaded.append(load(source, **own))
                break
            except IdleOption as error:
                idle.append(error.option)
                if idle.count(error.option) == len(sources) and error.option not in used_elsewhere:
                    raise
                del own[error.option]
    return loaded
