"""Parses a large JSON body in little memory, and in short steps.

A parser in C holds the GIL until it is done, which stalls every other caller even if it runs on a thread. It also
makes a Python object of each number, which takes 8 to 25 times the body's size. Streaming parsers refuse the NaN that
Python's `json` writes for a lost feature. So the standard library's Python parser walks the structure, and lists of
numbers become arrays, a slice at a time.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from json.decoder import JSONArray, JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any

import numpy as np
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from ..libraries.threads import stop_if_abandoned

SLICE = 2**16  # characters, which take about a millisecond
MOST_VALUES = 2_000_000  # of a body; a list or a table of numbers counts as one
MOST_KEYS = 50_000  # of one object, which is checked in one step

# Each matches as many items as fit in a slice, with the comma or the closing bracket after them.
ROW = r'\s*+\[[^][{}"]*+\]\s*+'
SOME_ROWS = re.compile(rf"{ROW}(?:,{ROW})*[],]")
SOME_NUMBERS = re.compile(r'[^][{}"]+[],]')

type Place = tuple[str, int]  # the text, and a position in it
type Scanner = Callable[[str, int], tuple[Any, int]]  # gives the value at a position, and the position after it


def parse_json(body: bytes) -> Any:
    """As `json.loads`, but a list of numbers, or of rows of numbers, is an array."""
    try:
        return json.loads(body, cls=_Decoder)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise HTTPException(400, f"The body is not valid JSON: {cause}.") from None


class _Decoder(json.JSONDecoder):
    def __init__(self) -> None:
        super().__init__(object_hook=_checked_object)
        self.parse_array, self.parse_object = self._array, self._object
        self.scan_once = py_make_scanner(self)
        self.values = 0

    def _array(self, place: Place, scan: Scanner) -> tuple[Any, int]:
        with suppress(ValueError, OverflowError):
            return _numbers(*place)
        return JSONArray(place, self._checking(scan))

    def _object(self, place: Place, strict: bool, scan: Scanner, *hooks: Any) -> tuple[Any, int]:
        return JSONObject(place, strict, self._checking(scan), *hooks)

    def _checking(self, scan: Scanner) -> Scanner:
        def scan_and_check(text: str, position: int) -> tuple[Any, int]:
            stop_if_abandoned()
            self.values += 1
            if self.values > MOST_VALUES:
                raise HTTPException(413, f"The request has over {MOST_VALUES:,} separate values. Send it in parts.")
            value, end = scan(text, position)
            if isinstance(value, str):
                value.encode()  # refuses half of a surrogate pair, which is no letter
            return value, end

        return scan_and_check


def _checked_object(content: dict[str, Any]) -> dict[str, Any]:
    if len(content) > MOST_KEYS:
        raise HTTPException(413, f"An object has {len(content):,} keys, past the limit of {MOST_KEYS:,}.")
    "".join(content).encode()  # as for values
    return content


def _numbers(text: str, position: int) -> tuple[np.ndarray, int]:
    """Reads on from an opening bracket. Raises `ValueError` unless there are numbers, or rows of one width."""
    some_items = SOME_ROWS if SOME_ROWS.match(text, position, position + SLICE) else SOME_NUMBERS
    numbers, row_shapes = bytearray(), set()  # it grows in place, where joining slices would need twice the memory
    while text[position - 1] != "]":
        stop_if_abandoned()
        found = some_items.match(text, position, position + SLICE)
        if not found or not (items := from_json(f"[{found[0][:-1]}]")):
            raise ValueError("These are not numbers.")
        some = np.array(items, float)
        numbers += some.tobytes()
        row_shapes.add(some.shape[1:])
        position = found.end()
    [row_shape] = row_shapes  # a ValueError if the width changes
    return np.frombuffer(numbers).reshape(-1, *row_shape), position
