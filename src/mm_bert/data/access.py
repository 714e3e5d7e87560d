"""Reads clips out of a `datasets.Dataset` or a plain list, in the same way."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import datasets
import numpy as np
import pyarrow as pa

from ..errors import InputError
from ..processing.processor import Clip
from .corpus import NUMPY_COLUMNS, UNLABELLED_TURNS

CHUNK_SIZE = 64


class Clips(Protocol):
    """Clips that can be counted and read by position: a `datasets.Dataset`, a list, a torch dataset or a `ClipView`.

    The functions of this module read any of these, each in its fastest way.
    """

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Clip: ...


type Splits = Mapping[str, Clips]  # by the names train, validation and test


class ClipView(ABC):
    """Clips that are made from other clips when they are read, many at a time."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitems__(self, indices: Sequence[int]) -> list[Clip]: ...

    def __getitem__(self, index: int) -> Clip:
        return self.__getitems__([index])[0]


class ArrowClips(ClipView):
    """A dataset's clips, with features as views of its memory. The dataset's own formats copy, and take longer."""

    def __init__(self, dataset: datasets.Dataset) -> None:
        self.dataset = dataset.with_format("arrow")

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitems__(self, indices: Sequence[int]) -> list[Clip]:
        table = self.dataset[indices]
        columns = {name: _values(name, column) for name, column in zip(table.column_names, table.columns, strict=True)}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _values(name: str, column: pa.ChunkedArray) -> list[Any]:
    if name == UNLABELLED_TURNS and pa.types.is_list(column.type):
        return [[_turn(each) for each in cell.values or ()] for cell in column]
    if name not in NUMPY_COLUMNS:
        return column.to_pylist()
    # Each touch of an extension type rebuilds it in Python, so the cells are read from its storage.
    plain = column.cast(getattr(column.type, "storage_type", column.type))
    return [array_from_arrow(cell, f"Column {name!r}") for cell in plain]


def _turn(cells: pa.StructScalar) -> Clip:
    return {
        name: array_from_arrow(cell, f"An unlabelled turn's {name}") if name in NUMPY_COLUMNS else cell.as_py()
        for name, cell in cells.items()
    }


def array_from_arrow(cell: pa.Scalar, what: str) -> np.ndarray | None:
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


def readable(clips: Clips) -> Clips:
    """The clips in the form that `take` reads fastest. A dataset with a transform of the user's keeps it."""
    return ArrowClips(clips) if isinstance(clips, datasets.Dataset) and clips.format["type"] != "custom" else clips


def take(clips: Clips, indices: Sequence[int]) -> list[Clip]:
    return clips.__getitems__(indices) if hasattr(clips, "__getitems__") else [clips[index] for index in indices]


def iter_chunks(clips: Clips, indices: Sequence[int] | None = None) -> Iterator[list[Clip]]:
    clips = readable(clips)
    indices = range(len(clips)) if indices is None else indices
    for start in range(0, len(indices), CHUNK_SIZE):
        yield take(clips, indices[start : start + CHUNK_SIZE])


def iter_clips(clips: Clips) -> Iterator[Clip]:
    for chunk in iter_chunks(clips):
        yield from chunk


def column_of(clips: Clips, name: str) -> list[Any]:
    """A column's values, with None where a clip lacks it."""
    if not isinstance(clips, datasets.Dataset):
        return [clip.get(name) for clip in iter_clips(clips)]
    return clips.with_format("arrow")[name][:].to_pylist() if name in clips.column_names else [None] * len(clips)


def ids_of(clips: Clips) -> list[str]:
    return [str(index if clip_id is None else clip_id) for index, clip_id in enumerate(column_of(clips, "id"))]


def groups_of(clips: Clips) -> list[str]:
    """A clip with no group is a group of its own."""
    pairs = zip(column_of(clips, "group"), ids_of(clips), strict=True)
    return [clip_id if group is None else str(group) for group, clip_id in pairs]


def subset(clips: Clips, indices: Sequence[int]) -> Clips:
    if len(indices) == len(clips):
        return clips
    return clips.select(indices, keep_in_memory=True) if hasattr(clips, "select") else take(clips, indices)
