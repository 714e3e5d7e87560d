"""Finds each row's conversation, turn and speaker."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, time
from itertools import groupby
from typing import Any

from ...errors import InputError
from ...files.typed_values import as_seconds, as_text
from ..corpus import Corpus
from .table_row import Row


def add_turns(corpus: Corpus, rows: Sequence[Row], of_all: str | None) -> None:
    """With no column for it, a conversation is a recording that several rows share, or the one `of_all` the rows."""
    members: dict[str, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        is_cut = "conversation" not in row.cells and row.held is None and row.text("start")
        if name := row.file_name if is_cut else of_all or row.text("conversation"):
            members[name].append(index)
    if not any(len(indices) > 1 for indices in members.values()) and not any(
        "conversation" in row.cells for row in rows
    ):
        return
    role = next((role for role in ("turn", "start") if role in rows[0].cells), None)
    for name, indices in members.items():
        moments = [_moment(rows[index], role) if role else index for index in indices]
        for index, turn in zip(indices, _numbered(moments, keeps_whole=role == "turn"), strict=True):
            clip, row = corpus.clips[index], rows[index]
            clip.conversation, clip.turn = name, turn
            clip.speaker = row.text("speaker") or row.text("channel") or None
    runs = [name for name, _ in groupby(clip.conversation for clip in corpus.clips if clip.conversation)]
    if role is None and len(runs) > 2 * len(members):
        corpus.notes.append(
            "The conversations' rows are mixed, and no column orders the turns, so the rows' order is taken for "
            "theirs. If it is not, use --columns turn=NAME."
        )


def _moment(row: Row, role: str) -> float:
    """A number, a time in a recording, or a date and time."""
    cell, what = row.cells[role], f"{row.table.name}, {row.place}: the turn, {row.headers[role]!r},"
    if (moment := _seconds(cell)) is None:
        raise InputError(
            f"{what} is {as_text(cell)[:40]!r}, and must be a number or a time such as 2026-01-31 14:05:00. To go by "
            "the order of the rows, use --columns turn=."
        )
    return moment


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
