"""JSON that any parser reads."""

import json
from typing import Any


def to_json(value: Any, indent: int | None = None) -> str:
    """An undefined metric is NaN in Python, which JSON lacks, so it is written as null."""
    return json.dumps(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None), indent=indent)
