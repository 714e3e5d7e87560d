"""Finds each row's conversation, turn and speaker."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import groupby
from typing import Any

from ...errors import InputError, name_some
from ...files.typed_values import as_seconds, as_text
from ..corpus import Corpus
from .headers import HEADERS, plain, unit_of, without_unit
from .table_row import Row


def add_turns(corpus: Corpus, rows: Sequence[Row], of_all: str | None, named: Mapping[str, str]) -> None:
    """With no column for it, a conversation is a recording that several rows share, or the one `of_all` the rows."""
    members: dict[str, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        is_cut = "conversation" not in row.cells and row.held is None and row.text("start")
        if name := row.file_name if is_cut else of_all or row.text("conversation"):
            members[name].append(index)
    has_column = any("conversation" in row.cells for row in rows)
    if named.get("conversation") == "" or not (has_column or any(len(indices) > 1 for indices in members.values())):
        return
    role, unordered = next((role for role in ("turn", "start") if role in rows[0].cells), None), []
    for name, indices in members.items():
        own = [rows[index] for index in indices]
        moments = _moments(own, role, is_named=bool(named.get("turn"))) if role else indices
        unordered += [name] * (moments is None)
        turns = _numbered(moments or indices, keeps_whole=role == "turn" and moments is not None)
        for index, row, turn in zip(indices, own, turns, strict=True):
            clip = corpus.clips[index]
            clip.conversation, clip.turn = name, turn
            clip.speaker = row.text("speaker") or _channel_of(row)
    runs = [name for name, _ in groupby(clip.conversation for clip in corpus.clips if clip.conversation)]
    if role is None and len(runs) > 2 * len(members):
        corpus.notes.append(
            "The conversations' rows are mixed, and no column orders the turns, so the rows' order is taken for "
            "theirs. If it is not, use --columns turn=NAME."
        )
    if role and unordered:
        corpus.notes.append(
            f"The rows' order is taken for that of the turns in {name_some(unordered)}, since not every cell of "
            f"{rows[0].headers[role]!r} is a number or a time such as 2026-01-31 14:05:00. Name another column with "
            "--columns turn=NAME, or none with --columns turn=."
        )


def span_in(cells: Mapping[str, Any]) -> tuple[float, float] | None:
    """A turn's start and end. With no recording these have no role, and so may hold anything."""
    headers = {without_unit(header): header for header in cells}

    def seconds(role: str) -> float | None:
        header = next((headers[key] for key in map(plain, HEADERS[role]) if key in headers), None)
        return None if header is None else as_seconds(cells[header], "", unit_of(header))

    with suppress(InputError):
        start, end = seconds("start"), seconds("end")
        if start is not None and end is not None and start <= end:
            return start, end
    return None


def _channel_of(row: Row) -> str | None:
    """A table that `predict` wrote has channels, and no column that is known to name recordings."""
    cell = row.cells.get("channel", row.named(row.layout.plain_columns).get("channel"))
    return f"Channel {as_text(cell)}" if as_text(cell).isdecimal() else None


def _moments(rows: Sequence[Row], role: str, is_named: bool) -> list[float] | None:
    """Of one conversation: numbers, times in a recording, or dates. None if the column cannot order it."""
    if role == "start" and len({row.file_name for row in rows}) == len(rows) and rows[0].file_name:
        return list(range(len(rows)))  # the starts in separate files say nothing of their order
    moments = [_seconds(row.cells[role]) for row in rows]
    for row, moment in zip(rows, moments, strict=True):
        # An id may never have been meant as the order. To pass over a date would read a newest-first log backwards.
        if moment is None and (is_named or (row.text(role) and not plain(row.headers[role]).endswith("id"))):
            raise InputError(
                f"{row.table.name}, {row.place}: the turn, {row.headers[role]!r}, is {row.text(role)[:40]!r}, and "
                "must be a number or a time such as 2026-01-31 14:05:00. To go by the order of the rows, use "
                "--columns turn=."
            )
    return None if None in moments else [moment for moment in moments if moment is not None]


def _seconds(cell: Any) -> float | None:
    try:
        return as_seconds(cell.isoformat() if isinstance(cell, time) else cell, "")
    except InputError:
        try:
            return datetime.fromisoformat(as_text(cell)).timestamp()
        except ValueError:
            return None


def _numbered(moments: Sequence[float], keeps_whole: bool) -> list[int]:
    """Whole numbers stay as the user gave them, and anything else becomes its rank."""
    if keeps_whole and all(float(each).is_integer() and abs(each) < 2**53 for each in moments):
        return list(map(int, moments))
    ranks = {moment: rank for rank, moment in enumerate(sorted(set(moments)))}
    return [ranks[moment] for moment in moments]
