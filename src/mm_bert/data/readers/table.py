"""A table with a row for each clip: a user's own, or MMSA's label.csv."""

from pathlib import Path
from typing import Any

from ...processing.features import MODALITIES
from ...targets.classes import Classes
from ...targets.number import CH_SIMS
from ...typed_values import as_text
from ..corpus import ARRAY_COLUMNS, ColumnUse, Corpus, ReadOptions
from ..marks import digest
from ..splits import split_in_name
from .cells import array_file
from .columns import check_named, header_test, index_of_named
from .doubts import find_doubts
from .headers import CH_SIMS_LABELS
from .label_cells import read_labels, read_numbers
from .layout import Layout
from .table_files import Table, is_blank, read_rows
from .table_row import Row

JUDGED_ROWS = 5000  # of an unused column, to tell what it may be
MELD_SCENE = ("Season", "Episode", "StartTime")
MELD_FOLDERS = {"train": "train_splits", "validation": "dev_splits_complete", "test": "output_repeated_splits_test"}


def read_table(path: Path, options: ReadOptions, keeps_times: bool = False) -> Corpus:
    check_named(options.columns)
    return read_clips(read_rows(path, header_test(options.columns)), path, options, keeps_times)


def read_clips(table: Table, path: Path, options: ReadOptions, keeps_times: bool = False) -> Corpus:
    """`path` names the table, and its folder is where relative paths start."""
    check_named(options.columns)
    layout = Layout.of(path.name, table, options, keeps_times)
    columns, headers = layout.roles, {role: table.header[index] for role, index in layout.roles.items()}
    rows = [Row(cells, layout, headers, path, place) for place, cells in table.rows if not all(map(is_blank, cells))]
    corpus = Corpus(table.format, [row.clip(index) for index, row in enumerate(rows)])
    corpus.array_columns = tuple(name for name in ARRAY_COLUMNS if name in columns or name in layout.features)
    corpus.feature_columns = {name: list(found) for name, found in layout.features.items()}
    corpus.options_taken |= {"columns", "targets", "extra_labels"}
    if set(CH_SIMS_LABELS) <= set(table.header):
        corpus.name = CH_SIMS
    _add_labels(corpus, rows, table, layout, options.task)
    if layout.meld_ids and set(MELD_SCENE) <= set(table.header):
        # A speaker says "Hi" in many episodes, and those lines are no copies of each other.
        scene = {name: table.header.index(name) for name in MELD_SCENE}
        for row, clip in zip(rows, corpus.clips, strict=True):
            clip.recording_hash = digest(*map(as_text, row.named(scene).values()), clip.text)
    if options.key:
        key = index_of_named(path.name, table.header, "key", options.key)
        for row, clip in zip(rows, corpus.clips, strict=True):
            clip.keys = [as_text(row.all_cells[key])]

    has_features = not set(corpus.array_columns).isdisjoint(MODALITIES)
    raw_folder = _implied_folder(path, layout)
    corpus.files += [raw_folder] if raw_folder else []
    corpus.recordings_implied = raw_folder is not None and raw_folder.is_dir() and not has_features
    # Beside features, a column of file names may name the files that the features were read from.
    names_recordings = "path" in columns and (not has_features or any(row.has_recording for row in rows))
    corpus.lists_recordings = names_recordings or corpus.recordings_implied
    for row, clip in zip(rows, corpus.clips, strict=True):
        if corpus.lists_recordings:
            clip.recording = row.recording(options.channel, raw_folder, clip.id)
        corpus.files += [
            file for name in corpus.array_columns if (file := array_file(row.cells.get(name), path.parent))
        ]

    unused = _unused_columns(table, layout.indices)
    settled = {*columns, *options.columns} | ({"text"} if "words" in columns else set())
    paths = [f"{row.file_name or row.place}@{row.text('channel')}" for row in rows] if names_recordings else []
    doubts = find_doubts(path.name, unused, settled, paths)
    corpus.columns = ColumnUse(path.name, layout.describe(table.header), list(unused), doubts)
    return corpus


def _add_labels(corpus: Corpus, rows: list[Row], table: Table, layout: Layout, task: str | None) -> None:
    places = [f"The label {row.of_clip(clip.id)}" for row, clip in zip(rows, corpus.clips, strict=True)]
    labels: list[Any] = [None] * len(rows)
    if layout.targets:
        corpus.label_columns = list(layout.targets)
        labels = [read_numbers(row.named(layout.targets), place) for row, place in zip(rows, places, strict=True)]
    elif "label" in layout.roles:
        header = table.header[layout.roles["label"]]
        corpus.label_columns, corpus.label_names = [header], table.class_names.get(header, [])
        task = Classes.task if corpus.label_names and task is None else task
        labels = read_labels([row.cells["label"] for row in rows], places, task)
    for row, clip, label, place in zip(rows, corpus.clips, labels, places, strict=True):
        clip.label, clip.extra_labels = label, read_numbers(row.named(layout.extra_labels), place)


def _implied_folder(path: Path, layout: Layout) -> Path | None:
    """Where MMSA and MELD keep the recordings that their tables do not name."""
    if path.suffix != ".csv" or "path" in layout.roles:
        return None
    if layout.meld_ids and (split := split_in_name(path)):
        return path.parent / MELD_FOLDERS[split]
    return path.parent / "Raw" if layout.roles.keys() >= {"video_id", "clip_id"} else None


def _unused_columns(table: Table, used: set[int]) -> dict[str, list[str]]:
    def is_plain(cell: Any) -> bool:
        return isinstance(cell, str | int | float) or hasattr(cell, "isoformat")

    unused = {}
    for index, name in enumerate(table.header):
        if index not in used and name.strip():
            cells = (cells[index] for _, cells in table.rows[:JUDGED_ROWS])
            unused[name] = [text[:200] for cell in cells if is_plain(cell) and (text := as_text(cell))]
    return unused
