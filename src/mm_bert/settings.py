"""Dataclass fields that hold their own help and bounds, so that Python and the command line share them."""

import math
from collections.abc import Sequence
from dataclasses import Field, field, fields
from numbers import Integral, Real
from typing import Any

from .errors import InputError


def setting(
    default: Any,
    description: str,
    *,
    at_least: float | None = None,
    below: float = math.inf,
    choices: Sequence[str] | None = None,
) -> Any:
    metadata = {"help": description, "at_least": at_least, "below": below, "choices": choices}
    return field(default=default, metadata=metadata)


def settings_of(owner: Any) -> list[Field]:
    """The fields of a dataclass that were made with `setting`."""
    return [entry for entry in fields(owner) if "help" in entry.metadata]


def check_settings(owner: Any) -> None:
    for entry in settings_of(owner):
        value, rules = getattr(owner, entry.name), entry.metadata
        if value is None and entry.default is None:
            continue
        if rules["choices"] and value not in rules["choices"]:
            raise InputError(f"{entry.name} must be one of {', '.join(rules['choices'])}, not {value!r}.")
        if rules["at_least"] is None:
            continue
        kind, noun = (Real, "a number") if entry.type in (float, float | None) else (Integral, "a whole number")
        if not isinstance(value, kind) or not rules["at_least"] <= value < rules["below"]:
            upper = f" and below {rules['below']}" if math.isfinite(rules["below"]) else ""
            raise InputError(f"{entry.name} must be {noun} of at least {rules['at_least']}{upper}, not {value!r}.")
