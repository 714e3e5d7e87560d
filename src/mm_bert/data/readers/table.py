"""A table with a row for each clip: a user's own, or MMSA's label.csv."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...media.recording import Recording
from ...models.errors import InputError, name_some
from ...models.features import MODALITIES
from ..corpus import ARRAY_COLUMNS, Corpus, ReadOptions, SourceClip
from ..splits import split_named
from .cells import array_file, as_array, as_number, as_seconds, as_text, as_words, local_file
from .table_files import is_blank, read_rows

# Each column of the schema, and the headers that mean it, best first.
HEADERS = {
    "id": ("id",),
    "text": ("text", "transcript", "raw_text", "sentence", "utterance"),
    "label": ("label", "labels", "sentiment", "score"),
    "split": ("split", "mode", "set", "subset", "partition"),
    "group": ("group", "speaker", "speaker_id", "video_id"),
    "video_id": ("video_id",),
    "clip_id": ("clip_id",),
    "path": ("path", "file", "filename", "file_name", "file_path"),
    "channel": ("channel",),
    "start": ("start", "start_time"),
    "end": ("end", "end_time"),
    "words": ("words",),
    **{name: (name,) for name in ARRAY_COLUMNS},
    "audio": ("audio", "acoustic", "audio_features"),
    "vision": ("vision", "visual", "vision_features", "visual_features"),
}


def read_table(path: Path, options: ReadOptions) -> Corpus:
    if unknown := [name for name in options.columns if name not in HEADERS]:
        raise InputError(f"There is no column {unknown[0]!r} to name. Choose from {', '.join(HEADERS)}.")
    essential = [
        _plain(each) for name in ("text", "path") for each in (options.columns.get(name), *HEADERS[name]) if each
    ]
    known = {*map(_plain, options.columns.values()), *(header for some in HEADERS.values() for header in some)}

    def known_columns(cells: Sequence[Any]) -> int:
        found = known.intersection(map(_plain, cells))
        return 0 if found.isdisjoint(essential) else len(found)

    table = read_rows(path, known_columns)
    columns = _find_columns(path, table.header, options.columns)
    corpus = Corpus(table.format, [], tuple(name for name in ARRAY_COLUMNS if name in columns))
    corpus.files.append(raw_folder := path.parent / "Raw")
    is_mmsas_table = path.suffix == ".csv" and columns.keys() >= {"video_id", "clip_id"} and "path" not in columns
    corpus.recordings_implied = is_mmsas_table and raw_folder.is_dir()
    has_features = not columns.keys().isdisjoint(MODALITIES)
    corpus.lists_recordings = ("path" in columns or corpus.recordings_implied) and not has_features
    for place, cells in table.rows:
        row = {name: cells[index] for name, index in columns.items()}
        if all(map(is_blank, cells)):
            continue
        corpus.clips.append(_clip(row, path, place, len(corpus.clips)))
        if corpus.lists_recordings:
            corpus.clips[-1].recording = _recording(row, path, place, options.channel, corpus.recordings_implied)
        corpus.files += [file for name in corpus.array_columns if (file := array_file(row[name], path.parent))]
    return corpus


def _plain(header: Any) -> str:
    return re.sub(r"[\s_-]+", "_", str(header).strip().lower())


def _find_columns(path: Path, header: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
    headers = [_plain(name) for name in header]
    taken = {_plain(name) for name in named.values()}
    columns = {}
    for name, spellings in HEADERS.items():
        # A column that the user named for one purpose has no other, except that a video id can also group.
        usual = [spelling for spelling in spellings if spelling not in taken or spelling == "video_id"]
        found = [each for each in ([_plain(named[name])] if name in named else usual) if each and each in headers]
        if found and headers.count(found[0]) > 1:
            raise InputError(f"{path.name} has two columns called {found[0]!r}. Rename or remove one.")
        if found:
            columns[name] = headers.index(found[0])
    # Recordings can be transcribed, so a table of them needs no text.
    has_recordings = "path" in columns and not columns.keys() & set(MODALITIES)
    for name in [name for name, header in named.items() if header] + ([] if has_recordings else ["text"]):
        if name not in columns:
            raise InputError(
                f"{path.name} has no column {named.get(name, name)!r}; its columns are {name_some(header, 12)}. "
                f"Name the right one: --columns {name}=NAME, or columns={{{name!r}: NAME}} in Python."
            )
    if "video_id" in named and "group" not in columns:
        columns["group"] = columns["video_id"]
    return columns


def _clip(row: dict[str, Any], path: Path, place: str, index: int) -> SourceClip:
    def required(name: str) -> str:
        if not (value := as_text(row[name])):
            raise InputError(f"{path.name}, {place}: column {name!r} is empty.")
        if value == "#NAME?":
            raise InputError(
                f"{path.name}, {place}: {name} is #NAME?. A spreadsheet took an id that starts with '-' for a "
                "formula. Restore the column, and import it as text."
            )
        return value

    if "id" in row:
        clip_id = required("id")
    elif "clip_id" in row:
        clip_id = "_".join(required(name) for name in ("video_id", "clip_id") if name in row)
    elif "path" in row:  # one file may hold many clips
        clip_id = "@".join(
            filter(None, [required("path"), *(as_text(row.get(name)) for name in ("start", "channel"))])
        )
    else:
        clip_id = str(index)
    of_clip = f"of clip {clip_id!r} ({path.name}, {place})"
    start, end = (as_seconds(row.get(name), f"The {name} {of_clip}") for name in ("start", "end"))
    return SourceClip(
        id=clip_id,
        text=" ".join(as_text(row.get("text")).split()),
        label=as_number(row.get("label"), f"The label {of_clip}"),
        group=required("group") if "group" in row else as_text(row.get("path")) or clip_id,
        split=split_named(as_text(row["split"]), f"The split {of_clip}") if "split" in row else None,
        words=as_words(row.get("words"), f"The words {of_clip}"),
        interval=None if start is None or end is None else (start, end),
        arrays={
            name: partial(as_array, row[name], path.parent, f"The {name} {of_clip}")
            for name in ARRAY_COLUMNS
            if name in row
        },
    )


def _recording(row: dict[str, Any], table: Path, place: str, channel: int | None, is_implied: bool) -> Recording:
    if is_implied:  # MMSA's layout, where each clip is already cut
        return Recording(
            table.parent / "Raw" / as_text(row["video_id"]) / f"{as_text(row['clip_id'])}.mp4", channel=channel
        )
    start, end = (as_seconds(row.get(name), f"The {name} ({table.name}, {place})") for name in ("start", "end"))
    own_channel = as_number(row.get("channel"), f"The channel ({table.name}, {place})")
    return Recording(
        local_file(row["path"], table.parent), start or 0.0, end, channel if own_channel is None else int(own_channel)
    )
