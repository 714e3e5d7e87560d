"""Numbers and users' text, as tables show them."""

import math
from collections.abc import Sequence


def printable(text: object) -> str:
    """Users' text stays text: it can neither move the cursor nor break the line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def figure(value: float | None) -> str:
    return "undefined" if value is None or math.isnan(value) else f"{value:.3f}"


def interval(ends: Sequence[float]) -> str:
    return "undefined" if math.isnan(ends[0]) else f"{ends[0]:.3f} to {ends[1]:.3f}"
