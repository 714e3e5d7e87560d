"""Reads clips out of a `datasets.Dataset` or a plain list, in the same way."""

from collections.abc import Iterator, Sequence
from typing import Any

from .corpus import ARRAY_COLUMNS

CHUNK_SIZE = 64


def with_arrays(clips: Any) -> Any:
    """A dataset gives its features as NumPy arrays, ten times faster than as lists. Labels stay float64."""
    if not hasattr(clips, "with_format"):
        return clips
    columns = [name for name in ARRAY_COLUMNS if name in clips.column_names]
    return clips.with_format("numpy", columns=columns, output_all_columns=True) if columns else clips.with_format(None)


def take(clips: Any, indices: Sequence[int]) -> list[dict[str, Any]]:
    return clips.__getitems__(indices) if hasattr(clips, "__getitems__") else [clips[index] for index in indices]


def iter_chunks(clips: Any, indices: Sequence[int] | None = None) -> Iterator[list[dict[str, Any]]]:
    clips = with_arrays(clips)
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
