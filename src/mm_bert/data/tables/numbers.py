"""Decides from the whole table whether a number such as 1,250 has thousands or decimals."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from ...errors import InputError
from ...files.typed_values import AMBIGUOUS_NUMBER, decimal_mark_of
from .table_files import Table

DECIMAL_MARKS = {"point": ".", "comma": ","}


def settle_numbers(table: Table, name: str, indices: Collection[int], stated: str | None) -> None:
    """Rewrites the ambiguous numbers in these columns, so that each can be read by itself.

    The decimal mark is the one that the user `stated`, or else that of the column's other numbers, or else that of
    the other columns.
    """
    columns = {index: [cells[index] for _, cells in table.rows if isinstance(cells[index], str)] for index in indices}
    if not stated and not any("," in cell for cells in columns.values() for cell in cells):
        return
    marks = {index: _marks_in(cells) for index, cells in columns.items()}
    # A spreadsheet separates cells with semicolons where the comma is the decimal mark.
    usual = set().union(*marks.values()) or ({","} if table.delimiter == ";" else set())
    for number, (place, cells) in enumerate(table.rows):
        settled = list(cells)
        for index in indices:
            if isinstance(cell := cells[index], str) and AMBIGUOUS_NUMBER.fullmatch(cell.strip()):
                known = {DECIMAL_MARKS[stated]} if stated else marks[index] or usual
                settled[index] = _plain(cell, known, f"{name}, {place}: {table.header[index]!r}")
        table.rows[number] = (place, settled)


def _marks_in(cells: Iterable[Any]) -> set[str]:
    return {mark for cell in cells if (mark := decimal_mark_of(cell))}


def _plain(number: str, marks: set[str], where: str) -> str:
    if len(marks) == 1:
        return number.replace(",", ".") if marks <= set(number) else re.sub(r"[.,]", "", number)
    if "," in number:
        raise InputError(
            f"{where} is {number!r}, whose comma may separate thousands or decimals. Use --decimal-mark point for "
            f"{number.replace(',', '')}, or --decimal-mark comma for {number.replace(',', '.')}."
        )
    return number
