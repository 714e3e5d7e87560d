"""Tells what the pipeline was given: clips, or recordings."""

import os
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ..media.recording import Recording, as_waveform, is_media_file
from ..models.errors import InputError
from ..models.features import MODALITIES

DATA_FILE = re.compile(r".*\.(csv|tsv|txt|xlsx?|ods|jsonl?|parquet|pkl|pickle|csd|npy)", re.IGNORECASE)
FOLDER = re.compile(r"(\.{0,2}/|~/|[A-Za-z]:\\)\S+|\S+/")


def as_inputs(inputs: Any) -> Any:
    """A dataset of clips as it is, or else a list of what `as_input` gives."""
    if hasattr(inputs, "iloc") and hasattr(inputs, "columns"):  # to iterate over a DataFrame gives its headers
        inputs = inputs.astype(object).where(inputs.notna(), None).to_dict("records")
    is_dataset = hasattr(inputs, "column_names") and hasattr(inputs, "__len__")
    return inputs if is_dataset and "path" not in inputs.column_names else [as_input(each) for each in inputs]


def as_input(given: Any) -> Mapping[str, Any]:
    """A clip as it is, or a dict with a `recording`, and any features that came with it."""
    if isinstance(given, str | PathLike):
        given = _text_or_path(given)
    if not isinstance(given, Mapping) or not given.keys() & {"text", "path", "raw", "array"}:
        raise InputError("An input is a string, a path, or a dict with 'text', 'path' or 'raw'.")
    features = {key: value for key, value in given.items() if key.startswith(MODALITIES) and value is not None}
    if given.keys() & {"raw", "array"}:
        source: Any = as_waveform(given.get("raw", given.get("array")), given.get("sampling_rate"))
    elif given.get("path") is not None and (not features or is_media_file(given["path"])):
        source = Path(given["path"]).expanduser()
    else:
        return given
    recording = Recording(source, given.get("start") or 0.0, given.get("end"), given.get("channel"))
    words = {key: given[key] for key in ("words", "word_times") if features and key in given}
    return {"id": given.get("id"), "text": given.get("text") or None, "recording": recording, **words, **features}


def _text_or_path(given: str | PathLike) -> dict[str, Any]:
    name = os.fspath(given)
    is_folder = os.path.isdir(os.path.expanduser(name)) and name.strip(".")  # noqa: PTH111, PTH112 (Path's raise on long text)
    if is_folder or DATA_FILE.fullmatch(name) or (FOLDER.fullmatch(name) and not is_media_file(name)):
        raise InputError(
            f"{name!r} names a folder or a data file. Give its recordings as a list, or load it with "
            "mm_bert.load_clips. To score these very words, give {'text': ...}."
        )
    return {"path": given} if isinstance(given, PathLike) or is_media_file(name) else {"text": name}
