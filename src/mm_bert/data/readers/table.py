"""A table with a row for each clip: a user's own, or MMSA's label.csv."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...media.recording import Recording, is_media_file
from ...models.errors import InputError
from ...models.features import MODALITIES
from ..corpus import ARRAY_COLUMNS, ColumnUse, Corpus, ReadOptions, SourceClip
from ..splits import split_named
from ..standard import CH_SIMS
from .cells import array_file, as_array, as_number, as_seconds, as_text, as_words, local_file
from .columns import check_named, find_columns, header_test
from .doubts import find_doubts
from .headers import TIMES, plain, unit_of
from .table_files import Table, is_blank, read_rows

JUDGED_ROWS = 5000  # of an unused column, to tell what it may be


def read_table(path: Path, options: ReadOptions, keeps_times: bool = False) -> Corpus:
    check_named(options.columns)
    table = read_rows(path, header_test(options.columns))
    columns = find_columns(path.name, table.header, options.columns, keeps_times)
    headers = {role: table.header[index] for role, index in columns.items()}
    rows = [
        Row({role: cells[index] for role, index in columns.items()}, headers, path, place)
        for place, cells in table.rows
        if not all(map(is_blank, cells))
    ]
    corpus = Corpus(table.format, [row.clip(index) for index, row in enumerate(rows)])
    corpus.array_columns = tuple(name for name in ARRAY_COLUMNS if name in columns)
    corpus.options_taken.add("columns")
    if {"labelt", "labela", "labelv"} <= set(map(plain, table.header)):
        corpus.name = CH_SIMS

    corpus.files.append(raw_folder := path.parent / "Raw")
    has_features = not columns.keys().isdisjoint(MODALITIES)
    is_mmsas_table = path.suffix == ".csv" and columns.keys() >= {"video_id", "clip_id"} and "path" not in columns
    corpus.recordings_implied = is_mmsas_table and raw_folder.is_dir() and not has_features
    # Beside features, a column of file names may name the files that the features were read from.
    names_recordings = "path" in columns and (not has_features or any(is_media_file(r.text("path")) for r in rows))
    corpus.lists_recordings = names_recordings or corpus.recordings_implied
    for row, clip in zip(rows, corpus.clips, strict=True):
        if corpus.lists_recordings:
            clip.recording = row.recording(options.channel)
        corpus.files += [file for name in corpus.array_columns if (file := array_file(row.cells[name], path.parent))]

    unused = _unused_columns(table, set(columns.values()))
    settled = {*columns, *options.columns} | ({"text"} if "words" in columns else set())
    paths = [f"{row.text('path')}@{row.text('channel')}" for row in rows] if names_recordings else []
    doubts = find_doubts(path.name, unused, settled, paths)
    corpus.columns = ColumnUse(path.name, headers, list(unused), doubts)
    return corpus


def _unused_columns(table: Table, used: set[int]) -> dict[str, list[str]]:
    def is_plain(cell: Any) -> bool:
        return isinstance(cell, str | int | float) or hasattr(cell, "isoformat")

    unused = {}
    for index, name in enumerate(table.header):
        if index not in used and name.strip():
            cells = (cells[index] for _, cells in table.rows[:JUDGED_ROWS])
            unused[name] = [text[:200] for cell in cells if is_plain(cell) and (text := as_text(cell))]
    return unused


@dataclass
class Row:
    cells: dict[str, Any]  # by role
    headers: dict[str, str]
    table: Path
    place: str

    def text(self, role: str) -> str:
        return as_text(self.cells.get(role))

    def clip(self, index: int) -> SourceClip:
        clip_id = self._id(index)
        of_clip = f"of clip {clip_id!r} ({self.table.name}, {self.place})"
        words = as_words(self.cells.get("words"), f"The words {of_clip}")
        start, end = self._times()
        return SourceClip(
            id=clip_id,
            text=" ".join(self.text("text").split() if "text" in self.cells else words or ()),
            label=as_number(self.cells.get("label"), f"The label {of_clip}"),
            group=self._required("group") if "group" in self.cells else self.text("path") or clip_id,
            split=split_named(self.text("split"), f"The split {of_clip}") if "split" in self.cells else None,
            words=words,
            interval=None if start is None or end is None else (start, end),
            arrays={
                name: partial(as_array, self.cells[name], self.table.parent, f"The {name} {of_clip}")
                for name in ARRAY_COLUMNS
                if name in self.cells
            },
        )

    def recording(self, channel: int | None) -> Recording:
        if "path" not in self.cells:  # MMSA's layout, where each clip is already cut
            file = self.table.parent / "Raw" / self.text("video_id") / f"{self.text('clip_id')}.mp4"
            return Recording(file, channel=channel)
        start, end = self._times()
        own_channel = as_number(self.cells.get("channel"), f"The channel ({self.table.name}, {self.place})")
        file = local_file(self.cells["path"], self.table.parent)
        return Recording(file, start or 0.0, end, channel if own_channel is None else int(own_channel))

    def _id(self, index: int) -> str:
        if "id" in self.cells:
            return self._required("id")
        if "clip_id" in self.cells:
            return "_".join(self._required(role) for role in ("video_id", "clip_id") if role in self.cells)
        if "path" in self.cells:  # one file may hold many clips
            return "@".join(filter(None, [self._required("path"), self.text("start"), self.text("channel")]))
        return str(index)

    def _times(self) -> tuple[float | None, float | None]:
        start, end, duration = map(self._seconds, TIMES)
        return start, end if duration is None else (start or 0.0) + duration

    def _seconds(self, role: str) -> float | None:
        if role not in self.cells:
            return None
        header = self.headers[role]
        try:
            return as_seconds(self.cells[role], f"{self.table.name}, {self.place}: {header!r}", unit_of(header))
        except InputError as error:
            raise InputError(f"{error} If it is no time within the recording, use --columns {role}=.") from error

    def _required(self, role: str) -> str:
        where = f"{self.table.name}, {self.place}"
        if not (value := self.text(role)):
            raise InputError(f"{where}: column {self.headers[role]!r} is empty, and each clip needs its {role}.")
        if value == "#NAME?":
            raise InputError(
                f"{where}: {role} is #NAME?. A spreadsheet took an id that starts with '-' for a formula. Restore "
                "the column, and import it as text."
            )
        return value
