"""Reads text, numbers and times as people type them."""

import math
import re
import unicodedata
from datetime import timedelta
from typing import Any

from ..errors import InputError

NO_VALUE = ("na", "n/a", "nan", "none", "null", "#n/a", "-")  # never applied to a transcript or an id
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
CLOCK_TIME = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
AMBIGUOUS_NUMBER = re.compile(r"[+\N{MINUS SIGN}-]?[1-9]\d{0,2}[.,]\d{3}")  # thousands or decimals
GROUPED_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}(?P<gap>[ ',.])\d{3}(?:(?P=gap)\d{3})*(?:(?!(?P=gap))[.,]\d+)?")
PLAIN_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


def as_text(cell: Any) -> str:
    if isinstance(cell, float):  # a spreadsheet holds the id 7 as 7.0
        return "" if math.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    if isinstance(cell, bytes):
        cell = cell.decode()
    return "" if cell is None else str(cell).strip()


def as_float(value: Any) -> float | None:
    """None for what is not one finite number."""
    if isinstance(value, str) and "_" in value:  # Python would read 1_1 as 11
        return None
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return number if math.isfinite(number) else None


def as_number(cell: Any, what: str) -> float | None:
    """Takes a decimal comma and separated thousands too, wherever the number itself shows which is meant."""
    text = _with_plain_signs(cell)
    if not text or text.lower() in NO_VALUE:
        return None
    if AMBIGUOUS_NUMBER.fullmatch(text):
        if "," in text:
            raise InputError(f"{what} is {text!r}, whose comma may separate thousands or decimals. Leave it out.")
    elif grouped := GROUPED_NUMBER.fullmatch(text):
        text = text.replace(grouped["gap"], "")
    if not NUMBER.fullmatch(text):
        raise InputError(f"{what} is {text[:40]!r}, which is not a number.")
    return float(text.replace(",", "."))


def decimal_mark_of(cell: Any) -> str | None:
    """The point or the comma, if this number shows which of them its writer uses for decimals."""
    text = _with_plain_signs(cell)
    if AMBIGUOUS_NUMBER.fullmatch(text):
        return None
    if grouped := GROUPED_NUMBER.fullmatch(text):
        if grouped["gap"] in ".,":
            return "." if grouped["gap"] == "," else ","
    elif not NUMBER.fullmatch(text):
        return None
    return next((mark for mark in ".," if mark in text), None)


def _with_plain_signs(cell: Any) -> str:
    return unicodedata.normalize("NFKC", as_text(cell)).translate(PLAIN_SIGNS)


def as_seconds(cell: Any, what: str, unit: float = 1.0) -> float | None:
    """A number of `unit` seconds, or a clock time such as 1:02:03.5."""
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    text = as_text(cell)
    if ":" not in text:
        if unit >= 1 and AMBIGUOUS_NUMBER.fullmatch(text):  # seconds often have three decimals
            text = text.replace(",", ".")
        return None if (number := as_number(text, what)) is None else number * unit
    if not (clock := CLOCK_TIME.fullmatch(text)):
        raise InputError(
            f"{what} is {text[:40]!r}, which is neither seconds nor a time such as 1:02:03.5. A timecode's frames "
            "depend on the frame rate, so give them as a fraction of a second."
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return 3600 * hours + 60 * minutes + seconds
