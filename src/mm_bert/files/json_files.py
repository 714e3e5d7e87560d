"""Writes JSON that any parser reads, and reads it with errors that name the file."""

import json
from pathlib import Path
from typing import Any

from ..errors import InputError


def to_json(value: Any, indent: int | None = None) -> str:
    """An undefined metric is NaN in Python, which JSON lacks, so it is written as null."""
    return json.dumps(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None), indent=indent)


def read_json_object(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{file} must be a JSON object.")
    return content
