"""Dataclass fields that hold their own help and bounds, so that Python and the command line share them."""

import math
from collections.abc import Sequence
from dataclasses import Field, field, fields
from numbers import Integral, Real
from typing import Any, get_args

from .errors import InputError

TRUTHS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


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


def kind_of(entry: Field) -> Any:
    """Its type, without None."""
    return (get_args(entry.type) or (entry.type,))[0]


def value_for(entry: Field, given: Any) -> Any:
    """A setting's value, from one that may have been typed as text."""
    if not isinstance(given, str) or kind_of(entry) is str:
        return given
    if given.lower() == "none" and entry.default is None:
        return None
    try:
        return TRUTHS[given.lower()] if kind_of(entry) is bool else kind_of(entry)(given)
    except KeyError, ValueError:
        noun = {bool: "true or false", int: "a whole number", float: "a number"}[kind_of(entry)]
        raise InputError(f"{entry.name} must be {noun}, not {given!r}.") from None
