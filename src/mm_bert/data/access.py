"""Reads clips out of a `datasets.Dataset` or a plain list, in the same way."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import InputError
from .corpus import NUMPY_COLUMNS

CHUNK_SIZE = 64


class ArrowClips:
    """A dataset's clips, with features as views of its memory. The dataset's own formats copy, and take longer."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset.with_format("arrow")

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        table = self.dataset[indices]
        columns = {name: _values(name, column) for name, column in zip(table.column_names, table.columns, strict=True)}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _values(name: str, column: Any) -> list[Any]:
    if name not in NUMPY_COLUMNS:
        return column.to_pylist()
    # Each touch of an extension type rebuilds it in Python, so the cells are read from its storage.
    plain = column.cast(getattr(column.type, "storage_type", column.type))
    return [array_from_arrow(cell, f"Column {name!r}") for cell in plain]


def array_from_arrow(cell: Any, what: str) -> np.ndarray | None:
    if not cell.is_valid:
        return None
    values = getattr(cell.value if isinstance(cell, pa.ExtensionScalar) else cell, "values", None)
    if not isinstance(values, pa.Array):
        raise InputError(f"{what} must be a list of numbers or of rows, not {cell.type}.")
    if len(values) == 0 or not pa.types.is_nested(values.type):
        return values.to_numpy(zero_copy_only=False)
    offsets = values.offsets.to_numpy() if hasattr(values, "offsets") else np.arange(2)  # fixed-size rows have none
    if len(set((offsets[1:] - offsets[:-1]).tolist())) > 1:
        raise InputError(f"{what} must be rows of numbers, all of one width.")
    return values.flatten().to_numpy(zero_copy_only=False).reshape(len(values), -1)


def readable(clips: Any) -> Any:
    """The clips in the form that `take` reads fastest. A dataset with a transform of the user's keeps it."""
    return ArrowClips(clips) if hasattr(clips, "with_format") and clips.format["type"] != "custom" else clips


def take(clips: Any, indices: Sequence[int]) -> list[dict[str, Any]]:
    return clips.__getitems__(indices) if hasattr(clips, "__getitems__") else [clips[index] for index in indices]


def iter_chunks(clips: Any, indices: Sequence[int] | None = None) -> Iterator[list[dict[str, Any]]]:
    clips = readable(clips)
    indices = range(len(clips)) if indices is None else indices
    for start in range(0, len(indices), CHUNK_SIZE):
        yield take(clips, indices[start : start + CHUNK_SIZE])


def iter_clips(clips: Any) -> Iterator[dict[str, Any]]:
    for chunk in iter_chunks(clips):
        yield from chunk


def column_of(clips: Any, name: str) -> list[Any]:
    """A column's values, with None where a clip lacks it."""
    if not hasattr(clips, "column_names"):
        return [clip.get(name) for clip in clips]
    return clips.with_format("arrow")[name][:].to_pylist() if name in clips.column_names else [None] * len(clips)


def ids_of(clips: Any) -> list[str]:
    return [str(index if clip_id is None else clip_id) for index, clip_id in enumerate(column_of(clips, "id"))]


def groups_of(clips: Any) -> list[str]:
    """A clip with no group is a group of its own."""
    pairs = zip(column_of(clips, "group"), ids_of(clips), strict=True)
    return [clip_id if group is None else str(group) for group, clip_id in pairs]


def subset(clips: Any, indices: Sequence[int]) -> Any:
    if len(indices) == len(clips):
        return clips
    return clips.select(indices, keep_in_memory=True) if hasattr(clips, "select") else take(clips, indices)
