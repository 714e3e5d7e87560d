"""Tells what was given as data: a name, a path, something in memory, or one of those for each split."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

import datasets
import pyarrow as pa

from ..errors import InputError, name_some
from ..processing.processor import Clip
from .access import Clips, Splits, take
from .conversations import has_unlabelled_turns
from .corpora.downloads import DOWNLOADS
from .corpus import ARRAY_COLUMNS, SCHEMA_COLUMNS, TURN_COLUMNS
from .facts import recorded_facts
from .frames import Frame, is_frame
from .splits import SPLIT_OF, SPLITS, split_named
from .tables.split_files import files_by_split

SAVED_DATASET_FILES = ("dataset_dict.json", "state.json")  # of a `save_to_disk` folder

type DataSource = (
    str  # a path, or a name such as mosi
    | PathLike[str]
    | Sequence[str | PathLike[str]]  # a file for each split
    | Frame
    | Clips
    | Iterable[Clip]
    | Mapping[str, DataSource]  # by split
    | Mapping[str, Collection[Any]]  # by column
)


def is_by_split(source: object) -> TypeGuard[Mapping[str, DataSource]]:
    return isinstance(source, Mapping) and any(str(name).lower() in SPLIT_OF for name in source)


def located(source: DataSource) -> DataSource:
    """With absolute paths and the splits' usual names. A local folder called mosi comes before the download."""
    if isinstance(source, list | tuple) and source and all(isinstance(each, str | PathLike) for each in source):
        return located(source[0] if len(source) == 1 else files_by_split(list(map(Path, source))))
    if is_by_split(source):
        return _splits_located(source)
    if not isinstance(source, str | PathLike):
        return source
    path = Path(source).expanduser().absolute()
    if source == "demo" or (source in DOWNLOADS and not path.exists()):
        return str(source)
    if not path.exists():
        raise InputError(f"There is no file or folder {str(source)!r}. The names are demo, {', '.join(DOWNLOADS)}.")
    is_saved_dataset = any((path / name).is_file() for name in SAVED_DATASET_FILES)
    return located(datasets.load_from_disk(str(path))) if is_saved_dataset else path


def _splits_located(given: Mapping[str, DataSource]) -> DataSource:
    if list(given) == ["train"]:  # as `datasets` calls any data that has no splits
        return located(given["train"])
    by_split = {split_named(name): located(each) for name, each in given.items() if not _is_empty(each)}
    if len({split_named(name) for name in given}) < len(given):
        raise InputError(f"Two of the splits {name_some(list(given), 4)} are the same one.")
    if names := [each for each in by_split.values() if isinstance(each, str)]:
        raise InputError(f"{names[0]} has splits of its own. Give it alone.")
    if list(by_split) == ["train"]:  # the others were empty
        return by_split["train"]
    return {split: by_split[split] for split in SPLITS if split in by_split}


def _is_empty(split: DataSource) -> bool:
    return not isinstance(split, str) and isinstance(split, Sized) and len(split) == 0


def is_on_disk(source: DataSource) -> bool:
    """Of a source that was located."""
    return all(isinstance(each, str | Path) for each in (source.values() if is_by_split(source) else [source]))


def is_loaded(data: object) -> TypeGuard[Splits]:
    """Whether these are training and validation splits in the clip schema, which need no reading."""
    if not isinstance(data, Mapping) or not {"train", "validation"} <= data.keys() <= set(SPLITS):
        return False
    return all(map(_is_in_schema, data.values()))


def _is_in_schema(clips: DataSource) -> bool:
    if isinstance(clips, str | PathLike | Mapping) or is_frame(clips) or not isinstance(clips, Sized):
        return False
    if not isinstance(clips, datasets.Dataset | list) or len(clips) == 0:
        return True  # such as a torch dataset, which may make each clip when it is asked for
    if has_unlabelled_turns(clips):
        return False
    if isinstance(clips, list):
        columns = {key for clip in clips for key in clip}
        has_recordings = any(isinstance(clip.get("audio"), Mapping) for clip in clips if isinstance(clip, Mapping))
    elif clips.format["type"] == "custom" or (recorded_facts(clips) and "path" not in clips.column_names):
        return True
    else:
        columns = set(clips.column_names)
        has_recordings = "audio" in columns and pa.types.is_struct(clips.data.schema.field("audio").type)
    if "group" not in columns and not columns.isdisjoint(TURN_COLUMNS):  # reading finds the groups
        return False
    return {"text", "label"} <= columns <= set(SCHEMA_COLUMNS) and not has_recordings and not _names_files(clips)


def _names_files(clips: Clips) -> bool:
    first = take(clips, [0])[0]
    return any(isinstance(first.get(name), str | PathLike) for name in ARRAY_COLUMNS)
