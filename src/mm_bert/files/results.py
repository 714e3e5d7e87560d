"""Writes rows of results as .csv, .jsonl or .xlsx. In each, text stays text."""

import csv
import math
import re
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from ..errors import InputError
from .json_files import to_json
from .outputs import replacing

SUFFIXES = (".csv", ".jsonl", ".xlsx")
SHEET = "mm_bert scores"
# How our .csv and .jsonl files begin: with an id, then `evaluate`'s text, label and score, or `predict`'s transcript.
SIGNATURE = re.compile(
    rb'\xef\xbb\xbf"id",("text","label",("prediction",)?"score|.*"transcript",.*"problem")'
    rb'|\{"id": .*("text": .*"label": .*"score(_.*)?": \S+\}\r?\n|"transcript": .*"problem": )'
)
FORMULA = re.compile(r"'* *[=+\-@\t\r]")  # with any apostrophes, so that guarding can be undone
LONGEST_CELL = 32_767  # Excel's limits
MOST_ROWS = 1_048_575
LARGEST_EXACT = 10**15 - 1  # a workbook keeps 15 digits of a number

Rows = Callable[[], Iterable[dict[str, Any]]]  # called once for the header, and once for the cells


def is_results_file(file: Path) -> bool:
    if file.suffix.lower() == ".xlsx":
        with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(file) as workbook:
            return f'name="{SHEET}"'.encode() in workbook.read("xl/workbook.xml")
        return False
    with file.open("rb") as handle:
        return SIGNATURE.match(handle.read(2**16)) is not None


def without_formula_guard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def write_results(path: Path, rows: Rows) -> None:
    with replacing(path) as draft:
        if path.suffix.lower() == ".jsonl":
            with draft.open("w") as file:
                file.writelines(f"{to_json(row)}\n" for row in rows())
            return
        if path.suffix.lower() == ".xlsx":
            _write_workbook(draft, _cells(rows))
            return
        with draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
            write_csv(file, rows)


def write_csv(file: TextIO, rows: Rows) -> None:
    file.write("\ufeff")  # without the mark, Excel garbles accents
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_guarded, row) for row in _cells(rows))


def _cells(rows: Rows) -> Iterable[list[Any]]:
    header = list(dict.fromkeys(key for row in rows() for key in row))
    return chain([header], ([_as_cell(row.get(key)) for key in header] for row in rows()))


def _as_cell(value: Any) -> Any:
    if isinstance(value, list):
        return "; ".join(map(str, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return to_json(value) if isinstance(value, dict) else value


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _write_workbook(path: Path, rows: Iterable[list[Any]]) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet(SHEET)
        sheet.freeze_panes(1, 1)
        for number, row in enumerate(rows):
            if number > MOST_ROWS:
                raise InputError(f"A workbook holds {MOST_ROWS} rows. Write .csv or .jsonl.")
            for column, cell in enumerate(row):
                if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) > LARGEST_EXACT):
                    text = str(cell).encode(errors="backslashreplace").decode()
                    sheet.write_string(
                        number, column, text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 6] + " (cut)"
                    )
                else:
                    sheet.write(number, column, cell)
