"""Tells what the pipeline was given: clips, or recordings."""

import os
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ..data.frames import is_frame, records_of_frame
from ..errors import InputError, name_some
from ..media.recording import RECORDING_KEYS, Recording, held_source, is_media_file
from ..processing.features import MODALITIES
from ..processing.named_features import feature_rows

DATA_FILE = re.compile(r".*\.(csv|tsv|txt|xlsx?|ods|jsonl?|parquet|pkl|pickle|csd|npy)", re.IGNORECASE)
FOLDER = re.compile(r"(\.{0,2}/|~/|[A-Za-z]:\\)\S+|\S+/")


def is_one_input(inputs: Any) -> bool:
    return isinstance(inputs, str | PathLike | Mapping)


def as_inputs(inputs: Any, feature_columns: Mapping[str, list[str]]) -> Any:
    """A dataset of clips as it is, or else a list of what `as_input` gives."""
    if is_frame(inputs):  # to iterate over a DataFrame gives its headers
        inputs = records_of_frame(inputs)
    elif hasattr(inputs, "column_names") and hasattr(inputs, "__len__"):
        holds_recordings = any(map(_is_recording_column, inputs.features.values()))
        is_spread = any(name not in inputs.column_names for name in feature_columns)
        if "path" not in inputs.column_names and not holds_recordings and not is_spread:
            return inputs
        if holds_recordings:  # undecoded, since `datasets` would need a decoder of its own
            inputs = [clip for chunk in inputs.with_format("arrow").iter(64) for clip in chunk.to_pylist()]
    return [as_input(each, feature_columns) for each in inputs]


def _is_recording_column(feature: Any) -> bool:
    return type(feature).__name__ in ("Audio", "Video") or (isinstance(feature, Mapping) and "array" in feature)


def as_input(given: Any, feature_columns: Mapping[str, list[str]]) -> Mapping[str, Any]:
    """A clip as it is, or a dict with a `recording`, and any features that came with it."""
    if isinstance(given, str | PathLike):
        given = _text_or_path(given)
    if isinstance(given, Mapping) and isinstance(given.get("recording"), Recording):
        return given
    if isinstance(given, Mapping):
        given = _with_gathered_columns(_with_recording_unpacked(given), feature_columns)
    if not isinstance(given, Mapping) or not given.keys() & {"text", *MODALITIES, *RECORDING_KEYS}:
        raise InputError("An input is a string, a path, or a dict with 'text', 'path' or 'raw'.")
    features = {key: value for key, value in given.items() if key.startswith(MODALITIES) and value is not None}
    source: Any = held_source(given)
    if source is None and given.get("path") is not None and (not features or is_media_file(given["path"])):
        source = Path(given["path"]).expanduser()
    if source is None:
        return given
    recording = Recording(source, given.get("start") or 0.0, given.get("end"), given.get("channel"))
    words = {key: given[key] for key in ("words", "word_times") if features and key in given}
    return {"id": given.get("id"), "text": given.get("text") or None, "recording": recording, **words, **features}


def _with_recording_unpacked(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """An `Audio` column's value is a dict of its own."""
    for key, value in given.items():
        if isinstance(value, Mapping) and value.keys() & set(RECORDING_KEYS):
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
    name = os.fspath(given)
    is_folder = os.path.isdir(os.path.expanduser(name)) and name.strip(".")  # noqa: PTH111, PTH112 (Path's raise on long text)
    if is_folder or DATA_FILE.fullmatch(name) or (FOLDER.fullmatch(name) and not is_media_file(name)):
        raise InputError(
            f"{name!r} names a folder or a data file. Give its recordings as a list, or load it with "
            "mm_bert.load_clips. To score these very words, give {'text': ...}."
        )
    return {"path": given} if isinstance(given, PathLike) or is_media_file(name) else {"text": name}
