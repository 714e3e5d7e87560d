"""Reads one row of a table as a clip."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...errors import InputError
from ...files.typed_values import as_number, as_seconds, as_text
from ...media.recording import Recording, held_source, is_media_file
from ...processing.named_features import feature_rows
from ..access import array_from_arrow
from ..corpus import ARRAY_COLUMNS, SourceClip
from ..splits import split_named
from .cells import as_array, as_words, local_file
from .headers import TIMES, unit_of
from .layout import Layout

# A spreadsheet keeps 15 digits of a number, and saves a long one as 1.23457E+18.
ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")


@dataclass
class Row:
    all_cells: Sequence[Any]
    layout: Layout
    headers: dict[str, str]
    table: Path
    place: str

    def __post_init__(self) -> None:
        self.cells = self.named(self.layout.roles)

    def named(self, indices: Mapping[str, int]) -> dict[str, Any]:
        return {name: self.all_cells[index] for name, index in indices.items()}

    def of_clip(self, clip_id: str) -> str:
        return f"of clip {clip_id!r} ({self.table.name}, {self.place})"

    @cached_property
    def held(self) -> Mapping[str, Any] | None:
        """The cell of an `Audio` column, which may hold the recording itself."""
        cell = self.cells.get("path")
        if isinstance(cell, pa.StructScalar):
            return {key: _from_arrow(value) for key, value in cell.items()} if cell.is_valid else {}
        return cell if isinstance(cell, Mapping) else None

    @property
    def file_name(self) -> str:
        return self.text("path") if self.held is None else as_text(self.held.get("path"))

    @property
    def has_recording(self) -> bool:
        return bool(self.held) or is_media_file(self.file_name)

    def text(self, role: str) -> str:
        return as_text(self.cells.get(role))

    def clip(self, index: int) -> SourceClip:
        clip_id = self._id(index)
        of_clip = self.of_clip(clip_id)
        words = as_words(self.cells.get("words"), f"The words {of_clip}")
        start, end = self._times()
        return SourceClip(
            id=clip_id,
            text=" ".join(self.text("text").split() if "text" in self.cells else words or ()),
            label=None,
            group=self._group() or clip_id,
            split=split_named(self.text("split"), f"The split {of_clip}") if self._needs_split else None,
            is_numbered=clip_id == str(index) and "id" not in self.cells,
            words=words,
            interval=None if start is None or end is None else (start, end),
            cells=self.named(self.layout.plain_columns),
            keys=[self.file_name] if self.file_name else [],
            arrays={
                name: partial(as_array, self.cells[name], self.table.parent, f"The {name} {of_clip}")
                for name in ARRAY_COLUMNS
                if name in self.cells
            }
            | {
                name: partial(feature_rows, [self.named(indices)], f"The {name} {of_clip}")
                for name, indices in self.layout.features.items()
            },
        )

    def implied_recording(self, channel: int | None, folder: Path, clip_id: str) -> Recording:
        """Of a corpus whose clips are already cut, and are named after their ids."""
        name = f"{self.text('video_id')}/{self.text('clip_id')}" if "clip_id" in self.cells else clip_id
        return Recording(folder / f"{name}.mp4", channel=channel)

    def recording(self, channel: int | None, folder: Path, found: Mapping[str, Path]) -> Recording:
        """`found` has the files that are not where the table says."""
        start, end = self._times()
        own_channel = as_number(self.cells.get("channel"), f"The channel ({self.table.name}, {self.place})")
        source = held_source(self.held) or found.get(self.file_name) or local_file(self.file_name, folder)
        return Recording(source, start or 0.0, end, channel if own_channel is None else int(own_channel))

    def _id(self, index: int) -> str:
        if "id" in self.cells:
            return self._required("id")
        if "clip_id" in self.cells:
            return "_".join(self._required(role) for role in ("video_id", "clip_id") if role in self.cells)
        if self.layout.meld_ids:
            return "dia{}_utt{}".format(*(as_text(self.all_cells[index]) for index in self.layout.meld_ids))
        if "path" in self.cells and self.held is None:  # one file may hold many clips
            return "@".join(filter(None, [self._required("path"), self.text("start"), self.text("channel")]))
        return str(index)

    @property
    def _needs_split(self) -> bool:
        """An unlabelled turn goes with the rest of its conversation."""
        is_context = self.text("conversation") and "label" in self.cells and not self.text("label")
        return "split" in self.cells and bool(self.text("split") or not is_context)

    def _group(self) -> str:
        if conversation := self.text("conversation"):
            return self.text("group") or conversation
        if "group" in self.cells:
            return self._required("group")
        return self.file_name if self.held is None else ""  # recordings that are held in cells may all have one name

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
        if ROUNDED_ID.fullmatch(value) or (isinstance(self.cells[role], float) and abs(self.cells[role]) >= 2**53):
            raise InputError(
                f"{where}: {role} is {value}, a long number that a spreadsheet has rounded. Restore the column, and "
                "import it as text."
            )
        return value


def _from_arrow(value: Any) -> Any:
    return array_from_arrow(value, "A waveform") if pa.types.is_nested(value.type) else value.as_py()
