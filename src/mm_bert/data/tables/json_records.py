"""Finds a record for each clip in a JSON or JSON Lines file."""

import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError, name_some
from ...files.text import read_text
from ..splits import split_of

Records = dict[str, Any]  # by their places in the file, such as "line 7"


def read_records(path: Path, known_columns: Callable[[Sequence[Any]], int]) -> Records:
    text = read_text(path)
    lines = {f"line {number}": line for number, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip()}
    first_line = next(iter(lines.values()), "{}").strip()
    if len(lines) != 1 and first_line.startswith("{") and first_line.endswith("}"):
        records = {place: _parsed(line, f"{path.name}, {place}") for place, line in lines.items()}
    else:
        records = _records_in(_parsed(text, path.name), path.name, known_columns)
    for place, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path.name}, {place}: each clip must be a JSON object.")
    return records


def _parsed(text: str, where: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        content: dict[str, Any] = {}
        for key, value in pairs:
            if key in content:  # json would keep the last one alone
                raise InputError(f"{where} has the key {key!r} twice in one object. Rename or remove one.")
            content[key] = value
        return content

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{where}: truncated or invalid JSON ({error}).") from error


def _records_in(content: Any, name: str, known_columns: Callable[[Sequence[Any]], int]) -> Records:
    if not isinstance(content, dict):
        return _numbered(content if isinstance(content, list) else [content])
    values = list(content.values())
    if known_columns(list(content)):
        if all(isinstance(value, dict) for value in values):  # columns, as pandas writes them
            rows = dict.fromkeys(row for column in values for row in column)
            return {f"record {row!r}": {key: column.get(row) for key, column in content.items()} for row in rows}
        if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
            return _numbered([dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)])
        if not any(_is_list_of_clips(value, known_columns) for value in values):
            return _numbered([content])
    if all(isinstance(value, dict) for value in values):  # by their ids, as in MUStARD
        return {f"record {key!r}": {"key" if "id" in each else "id": key} | each for key, each in content.items()}
    lists = {key: value for key, value in content.items() if _is_list_of_clips(value, known_columns)}
    if len(lists) < 2:
        return _numbered(next(iter(lists.values()), [content]))
    if not all(map(split_of, lists)):
        raise InputError(f"{name} has several lists of clips, {name_some(list(lists))}. Save the one that you mean.")
    return _numbered([{"split": split} | record for split, records in lists.items() for record in records])


def _is_list_of_clips(value: Any, known_columns: Callable[[Sequence[Any]], int]) -> bool:
    is_records = isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)
    return is_records and known_columns(list(value[0])) > 0


def _numbered(records: list[Any]) -> Records:
    return {f"record {number}": record for number, record in enumerate(records, start=1)}
