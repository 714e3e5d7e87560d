"""Tells what the pipeline was given: clips, or recordings."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import datasets

from ..data.corpus import SCHEMA_COLUMNS, TURN_COLUMNS
from ..data.facts import recorded_facts
from ..data.frames import is_frame, records_of_frame
from ..errors import InputError, InputWarning, name_some
from ..media.recording import RECORDING_KEYS, Recording, held_source, is_media_file
from ..processing.features import MODALITIES
from ..processing.named_features import feature_rows
from ..processing.processor import Clip
from .subtitles import names_subtitles

DATA_FILE = re.compile(r".*\.(csv|tsv|txt|xlsx?|ods|jsonl?|parquet|pkl|pickle|csd|npy)", re.IGNORECASE)
FOLDER = re.compile(r"(\.{0,2}/|~/|[A-Za-z]:\\)\S+|\S+/")
KNOWN_KEYS = (*SCHEMA_COLUMNS, *RECORDING_KEYS, "sampling_rate", "start", "end", "channel")
WHAT_AN_INPUT_IS = "An input is a string, a path, or a dict with 'text', 'path' or 'raw'."


def is_one_input(inputs: object) -> bool:
    return isinstance(inputs, str | PathLike | Mapping)


def as_inputs(inputs: Any, feature_columns: Mapping[str, list[str]]) -> datasets.Dataset | list[Clip]:
    """A dataset of clips as it is, or else a list of what `as_input` gives."""
    if is_frame(inputs):  # to iterate over a DataFrame gives its headers
        inputs = table_rows(records_of_frame(inputs), feature_columns)
    elif hasattr(inputs, "column_names") and hasattr(inputs, "__len__"):
        holds_recordings = any(map(_is_recording_column, inputs.features.values()))
        is_spread = any(name not in inputs.column_names for name in feature_columns)
        if "path" not in inputs.column_names and not holds_recordings and not is_spread:
            facts = recorded_facts(inputs)
            columns = [name for name in inputs.column_names if not (facts and name in facts.extra_labels)]
            _warn_of_unused(_unknown_keys(dict.fromkeys(columns, ""), feature_columns))
            return inputs
        if holds_recordings:  # undecoded, since `datasets` would need a decoder of its own
            inputs = [clip for chunk in inputs.with_format("arrow").iter(64) for clip in chunk.to_pylist()]
        inputs = table_rows(inputs, feature_columns)
    return [as_input(each, feature_columns) for each in inputs]


def table_rows(
    rows: Iterable[Mapping[str, Any]], feature_columns: Mapping[str, list[str]]
) -> Iterator[dict[str, Any]]:
    """The known cells of each row. A table often has other columns too, so they get a warning and not an error."""
    named: set[str] = set()
    for row in map(_with_recording_unpacked, rows):
        unknown = _unknown_keys(row, feature_columns)
        known = {key: value for key, value in row.items() if key not in unknown}
        _require_content(known, unknown, feature_columns)
        _warn_of_unused([key for key in unknown if key not in named])
        named.update(unknown)
        yield known


def _unknown_keys(given: Mapping[str, Any], feature_columns: Mapping[str, list[str]]) -> list[str]:
    known = {*KNOWN_KEYS, *chain.from_iterable(feature_columns.values())}
    # A row of our own datasets may have extra labels, which are numbers under names of the user's choice.
    is_own_row = given.keys() >= {"group", "position"}
    return [key for key in given if key not in known and not (is_own_row and _may_be_extra_label(given[key]))]


def _may_be_extra_label(value: Any) -> bool:
    """A dataset's format may make a number an array or a tensor."""
    return (
        value is None or isinstance(value, Real) or (getattr(value, "ndim", None) == 0 and not isinstance(value, str))
    )


def _warn_of_unused(columns: list[str]) -> None:
    if columns:
        warnings.warn(f"These columns were not used: {name_some(columns, 20)}.", InputWarning, stacklevel=2)


def _require_content(given: Mapping[str, Any], unknown: list[str], feature_columns: Mapping[str, list[str]]) -> None:
    if given.keys().isdisjoint(chain(["text"], MODALITIES, RECORDING_KEYS, *feature_columns.values())):
        raise InputError(f"{WHAT_AN_INPUT_IS} This one has only {name_some([*given, *unknown], 20) or 'no key'}.")


def _refuse_unknown_keys(given: Mapping[str, Any], feature_columns: Mapping[str, list[str]]) -> None:
    if unknown := _unknown_keys(given, feature_columns):
        known = name_some(KNOWN_KEYS, len(KNOWN_KEYS))
        headers = "".join(f", and the {name} columns {name_some(each)}" for name, each in feature_columns.items())
        raise InputError(
            f"An input has keys that would not be used: {name_some(unknown, 20)}. Remove or rename them. The known "
            f"keys are {known}{headers}."
        )


def _is_recording_column(feature: Any) -> bool:
    return type(feature).__name__ in ("Audio", "Video") or (isinstance(feature, Mapping) and "array" in feature)


def as_input(given: object, feature_columns: Mapping[str, list[str]]) -> Mapping[str, Any]:
    """A clip as it is, or a dict with `subtitles`, or one with a `recording` and any features that came with it."""
    if isinstance(given, str | PathLike):
        given = _text_or_path(given)
    if not isinstance(given, Mapping):
        raise InputError(WHAT_AN_INPUT_IS)
    if isinstance(given.get("recording"), Recording) or isinstance(given.get("subtitles"), Path):
        return given
    if given.keys() <= {"id", "path"} and names_subtitles(given.get("path")):
        return {"id": given.get("id"), "subtitles": Path(given["path"]).expanduser()}
    if any(map(_holds_recording, given.values())):  # a row of a dataset with an `Audio` column
        [given] = table_rows([given], feature_columns)
    _refuse_unknown_keys(given, feature_columns)
    _require_content(given, [], feature_columns)
    given = _with_gathered_columns(given, feature_columns)
    features = {key: value for key, value in given.items() if key.startswith(MODALITIES) and value is not None}
    source: Any = held_source(given)
    if source is None and given.get("path") is not None and (not features or is_media_file(given["path"])):
        source = Path(given["path"]).expanduser()
    if source is None:
        return given
    recording = Recording(source, given.get("start") or 0.0, given.get("end"), given.get("channel"))
    words = {key: given[key] for key in ("words", "word_times") if features and key in given}
    text = given.get("text") if str(given.get("text") or "").strip() else None  # None has it transcribed
    place = {key: given[key] for key in TURN_COLUMNS if key in given}
    return {"id": given.get("id"), "text": text, "recording": recording, **place, **words, **features}


def _holds_recording(value: Any) -> bool:
    return isinstance(value, Mapping) and not value.keys().isdisjoint(RECORDING_KEYS)


def _with_recording_unpacked(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """An `Audio` column's value is a dict of its own."""
    for key, value in given.items():
        if _holds_recording(value):
            return {name: each for name, each in given.items() if name != key} | dict(value)
    return given


def _with_gathered_columns(given: Mapping[str, Any], feature_columns: Mapping[str, list[str]]) -> Mapping[str, Any]:
    """A model that was trained on a column for each feature takes the same."""
    gathered = {}
    for name, headers in feature_columns.items():
        missing = [header for header in headers if header not in given]
        if given.get(name) is not None or len(missing) == len(headers):
            continue
        if missing:
            raise InputError(f"The input lacks the {name} columns {name_some(missing)}.")
        gathered[name] = feature_rows([{header: given[header] for header in headers}], f"The {name}")
    return {**given, **gathered}


def _text_or_path(given: str | PathLike) -> dict[str, Any]:
    if names_subtitles(given):
        return {"path": given}
    name = os.fspath(given)
    is_folder = os.path.isdir(os.path.expanduser(name)) and name.strip(".")  # noqa: PTH111, PTH112 (Path's raise on long text)
    if is_folder or DATA_FILE.fullmatch(name) or (FOLDER.fullmatch(name) and not is_media_file(name)):
        raise InputError(
            f"{name!r} names a folder or a data file. Give its recordings as a list, or load it with "
            "mm_bert.load_clips. To score these very words, give {'text': ...}."
        )
    return {"path": given} if isinstance(given, PathLike) or is_media_file(name) else {"text": name}
