"""Reads one cell of a table as words, a file or an array."""

import ast
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...errors import InputError
from ...files.typed_values import NO_VALUE, as_text
from ...media.recording import is_media_file
from ..access import array_from_arrow
from .table_files import is_blank


def as_words(cell: Any, what: str) -> list[str] | None:
    if isinstance(cell, pa.Scalar):
        cell = cell.as_py()
    if isinstance(cell, np.ndarray | tuple):
        cell = list(cell)
    if is_blank(cell):
        return None
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        # The quoted items of a list, as JSON, Python or NumPy prints one.
        try:
            cell = [ast.literal_eval(item) for item in re.findall(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", cell)]
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{what} must be a list of quoted words.") from error
    return [as_text(word) for word in cell] if isinstance(cell, list) else as_text(cell).split()


def array_file(cell: Any, folder: Path) -> Path | None:
    """The .npy file that a cell names."""
    is_named = isinstance(cell, str | Path) and str(cell).strip()[-4:].lower() == ".npy"
    return local_file(cell, folder) if is_named else None


def local_file(cell: Any, folder: Path) -> Path:
    """Relative to the table's folder, with either kind of slash. A URL is just a file that does not exist."""
    return folder / os.path.expanduser(as_text(cell).replace("\\", "/"))  # noqa: PTH111 (Path's raises on "~x")


def as_array(cell: Any, folder: Path, what: str) -> Any:
    """Features or times, as anything that NumPy can take."""
    if isinstance(cell, pa.Scalar):
        return array_from_arrow(cell, what)
    if file := array_file(cell, folder):
        return _from_file(file, what)
    if is_blank(cell) or (isinstance(cell, str) and cell.strip().lower() in NO_VALUE):
        return None
    if isinstance(cell, float) and math.isnan(cell):
        return None
    return _from_brackets(cell.strip(), what) if isinstance(cell, str) else cell


def _from_file(file: Path, what: str) -> np.ndarray:
    if not file.is_file():
        raise InputError(f"{what} names {file}, which does not exist. Paths are relative to the table's folder.")
    try:
        return np.lib.format.open_memmap(file, mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{what} names {file}, which is truncated or not a .npy file of numbers.") from error


def _from_brackets(text: str, what: str) -> Any:
    """Rows as JSON, Python or NumPy prints them."""
    if "..." in text:
        raise InputError(f"{what} was shortened with '...' when it was saved. Save it whole, as Parquet or .npy.")
    if is_media_file(text):
        raise InputError(f"{what} names a recording. Call that column path, or say so with --columns path=NAME.")
    if not text.startswith("[") or text.count("[") != text.count("]"):
        raise InputError(f"{what} is {text[:40]!r}, and must be numbers in brackets or the path of a .npy file.")
    rows = [row.replace("null", "nan").replace(",", " ").split() for row in re.findall(r"\[([^\[\]]*)\]", text)]
    return rows[0] if text.count("[") == 1 else rows
