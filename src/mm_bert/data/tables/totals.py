"""Finds the rows of a spreadsheet that sum up the others, and so are no clips."""

import math
import re
import statistics
from collections.abc import Callable, Sequence
from typing import Any

from ...errors import name_some
from ...files.typed_values import NUMBER
from .layout import Layout
from .table_files import Table, is_blank

TOTAL = re.compile(r"(?:grand |sub-? ?)?totals?:?|sum:?|summe|gesamt|totale|totaal|合计|总计|合計", re.IGNORECASE)
STATISTICS: dict[str, Callable[[list[float]], float]] = {
    **dict.fromkeys(("average", "avg", "mean", "overall"), statistics.fmean),
    **{"median": statistics.median, "count": len, "min": min, "max": max},
}
STATISTIC = re.compile(rf"({'|'.join(STATISTICS)}):?", re.IGNORECASE)
MOST_LAST_ROWS = 6  # one for each statistic
ROUNDING = 0.0051  # a spreadsheet saves what it shows, which is often two decimals


def leave_out_totals(table: Table, layout: Layout) -> list[str]:
    """Removes them from the table, and gives a note that names them."""
    content = [layout.roles[role] for role in ("text", "words", "path") if role in layout.roles]
    if not content:
        return []
    rows = [cells for _, cells in table.rows]
    label = layout.roles.get("label")
    totals = {number for number, cells in enumerate(rows) if _is_titled(cells, content, label)}
    clips = [number for number in range(len(rows)) if number not in totals]
    # Several last rows may each sum up the same clips, so the longest such ending is tried first.
    for count in range(min(MOST_LAST_ROWS, len(clips) - 2), 0, -1):
        above = [rows[number] for number in clips[:-count]]
        if all(_sums_up(rows[number], above, content) for number in clips[-count:]):
            totals.update(clips[-count:])
            break
    if not totals:
        return []
    places = [table.rows[number][0] for number in sorted(totals)]
    table.rows = [row for number, row in enumerate(table.rows) if number not in totals]
    return [f"These rows sum up the others, and are left out: {name_some(places)}."]


def _is_titled(cells: Sequence[Any], content: list[int], label: int | None) -> bool:
    """A row with no words or recording of its own, and a title such as "Total" in any column but the label's."""
    if not all(is_blank(cells[index]) or _fits(TOTAL, cells[index]) for index in content):
        return False
    others = [cell for index, cell in enumerate(cells) if index != label and _is_text(cell)]
    return bool(others) and all(_fits(TOTAL, cell) or _fits(STATISTIC, cell) for cell in others)


def _sums_up(cells: Sequence[Any], above: list[Sequence[Any]], content: list[int]) -> bool:
    """A review may be blank, or the one word "Average", so the numbers must show it."""
    titles = [cell for index, cell in enumerate(cells) if not is_blank(cell) and (index in content or _is_text(cell))]
    if not all(_fits(STATISTIC, title) for title in titles):
        return False
    wanted = [STATISTICS[title.strip(" :").casefold()] for title in titles] or [math.fsum, statistics.fmean]
    numbers = {index: number for index, cell in enumerate(cells) if (number := _number(cell)) is not None}
    for index, number in numbers.items():
        column = [each for row in above if (each := _number(row[index])) is not None]
        if not column or not any(math.isclose(number, of(column), abs_tol=ROUNDING) for of in wanted):
            return False
    return bool(numbers)


def _fits(pattern: re.Pattern[str], cell: Any) -> bool:
    return isinstance(cell, str) and pattern.fullmatch(cell.strip()) is not None


def _is_text(cell: Any) -> bool:
    return not is_blank(cell) and _number(cell) is None


def _number(cell: Any) -> float | None:
    if isinstance(cell, str):
        return float(cell.replace(",", ".")) if _fits(NUMBER, cell) else None
    return float(cell) if isinstance(cell, int | float) else None
