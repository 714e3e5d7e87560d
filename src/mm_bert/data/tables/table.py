"""A table with a row for each clip: a user's own, or MMSA's label.csv."""

from pathlib import Path
from typing import Any

from ...errors import InputError
from ...files.typed_values import as_text
from ...media.recording import is_media_file
from ...processing.features import MODALITIES
from ...targets.classes import Classes
from ...targets.multi_label import MultiLabel
from ...targets.number import CH_SIMS
from ..corpus import ARRAY_COLUMNS, ColumnUse, Corpus, ReadOptions
from ..seen.marks import digest
from ..splits import notes_on_joined_splits, split_in_name
from .annotators import has_annotators, merge_annotations
from .cells import array_file, local_file
from .columns import check_named, header_test, index_of_named
from .doubts import find_doubts
from .headers import CH_SIMS_LABELS, HEADERS, NO_HEADER, TIMES, name_by_position, plain
from .label_cells import read_labels, read_numbers
from .label_studio import is_label_studios, plain_table
from .layout import Layout
from .name_patterns import doubt_about_ids, videos_named_by
from .numbers import settle_numbers
from .own_scores import set_own_columns_aside
from .recording_files import ANY_MEDIA_NAME, find_recordings, name_in_address
from .table_files import Table, is_blank, read_rows
from .table_row import Row
from .totals import leave_out_totals
from .turns import add_turns

JUDGED_ROWS = 5000  # of an unused column, to tell what it may be
MELD_SCENE = ("Season", "Episode", "StartTime")
MELD_FOLDERS = {"train": "train_splits", "validation": "dev_splits_complete", "test": "output_repeated_splits_test"}
MUSTARD_COLUMNS = {"id", "utterance", "sarcasm"}


def read_table(path: Path, options: ReadOptions, keeps_times: bool = False) -> Corpus:
    check_named(options.columns)
    return read_clips(read_rows(path, header_test(options.columns)), path, options, keeps_times)


def read_clips(table: Table, path: Path, options: ReadOptions, keeps_times: bool = False) -> Corpus:
    """`path` names the table, and its folder is where relative paths start."""
    check_named(options.columns)
    table = _prepared(table, path.name, options)
    layout = Layout.of(path.name, table, options, keeps_times)
    notes_on_totals = leave_out_totals(table, layout)
    settle_numbers(table, path.name, _number_columns(layout, options.task), options.decimal_mark)
    columns, headers = layout.roles, {role: table.header[index] for role, index in layout.roles.items()}
    rows = [Row(cells, layout, headers, path, place) for place, cells in table.rows]
    corpus = Corpus(table.format, [row.clip(index) for index, row in enumerate(rows)])
    corpus.notes += [*notes_on_totals, *notes_on_joined_splits(row.text("split") for row in rows)]
    corpus.array_columns = tuple(name for name in ARRAY_COLUMNS if name in columns or name in layout.features)
    corpus.feature_columns = {name: list(found) for name, found in layout.features.items()}
    corpus.options_taken |= {"columns", "targets", "extra_labels", "decimal_mark"}
    if set(CH_SIMS_LABELS) <= set(table.header):
        corpus.name = CH_SIMS
    _add_labels(corpus, rows, table, layout, options)
    if layout.meld_ids and set(MELD_SCENE) <= set(table.header):
        # A speaker says "Hi" in many episodes, and those lines are no copies of each other.
        scene = {name: table.header.index(name) for name in MELD_SCENE}
        for row, clip in zip(rows, corpus.clips, strict=True):
            clip.recording_hash = digest(*map(as_text, row.named(scene).values()), clip.text)
    if options.key:
        key = index_of_named(path.name, table.header, "key", options.key)
        for row, clip in zip(rows, corpus.clips, strict=True):
            clip.keys = [as_text(row.all_cells[key])]

    add_turns(corpus, rows, table.conversation, options.columns)
    _add_recordings(corpus, rows, path, layout, options)
    for row in rows:
        corpus.files += [
            file for name in corpus.array_columns if (file := array_file(row.cells.get(name), path.parent))
        ]
    corpus.columns = _column_use(corpus, rows, table, path.name, layout, options)
    if "group" not in columns and "conversation" in columns:
        corpus.columns.used["group"] = headers["conversation"]
        corpus.columns.doubts.pop("group", None)
    elif "group" not in columns and "group" not in options.columns:
        _group_by_ids(corpus, corpus.columns, table, layout)
    if has_annotators(table.header):
        merge_annotations(corpus)
    return corpus


def _prepared(table: Table, name: str, options: ReadOptions) -> Table:
    """With what is known from the program that wrote it, and with a name for each column that matters."""
    table.rows = [(place, cells) for place, cells in table.rows if not all(map(is_blank, cells))]
    if is_label_studios(table):
        table = plain_table(table, name, options)
    known = set(map(plain, table.header))
    for index, header in enumerate(table.header):
        if NO_HEADER.fullmatch(header) and header not in options.columns.values():
            cells = [as_text(cells[index]) for _, cells in table.rows]
            is_named = name_by_position(index) in options.columns.values()
            if not is_named and (not any(cells) or (index == 0 and all(map(str.isdecimal, cells)))):
                table.header[index] = ""  # empty, or the numbers of the rows
                continue
            table.header[index] = name_by_position(index)
            is_unique = all(cells) and len(set(cells)) == len(cells)
            if index == 0 and is_unique and known.isdisjoint({"id", "clipid"}) and not any(" " in c for c in cells):
                role = "path" if all(map(is_media_file, cells)) else "id"
                table.usual_roles.setdefault(role, table.header[index])
    set_own_columns_aside(table, name)
    # A column called audio holds features, unless it names recordings.
    for index, header in enumerate(table.header):
        if plain(header) == "audio" and known.isdisjoint(map(plain, HEADERS["path"])):
            cells = [cells[index] for _, cells in table.rows if not is_blank(cells[index])]
            if cells and all(isinstance(cell, str | Path) and is_media_file(cell) for cell in cells):
                table.usual_roles.setdefault("path", header)
    return table


def _number_columns(layout: Layout, task: str | None) -> set[int]:
    roles = TIMES if task in (Classes.task, MultiLabel.task) else (*TIMES, "label")
    several = (layout.targets, layout.extra_labels, *layout.features.values())
    return {layout.roles[role] for role in roles if role in layout.roles}.union(*(each.values() for each in several))


def _add_recordings(corpus: Corpus, rows: list[Row], path: Path, layout: Layout, options: ReadOptions) -> None:
    has_features = not set(corpus.array_columns).isdisjoint(MODALITIES)
    if implied := _implied_folder(path, layout):
        folder = Path(options.recordings or implied)
        corpus.files.append(folder)
        corpus.lists_recordings = corpus.recordings_implied = folder.is_dir() and not has_features
        for row, clip in zip(rows, corpus.clips, strict=True) if corpus.lists_recordings else ():
            clip.recording = row.implied_recording(options.channel, folder, clip.id)
    # Beside features, a column of file names may name the files that the features were read from.
    elif "path" in layout.roles and (not has_features or options.recordings or any(row.has_recording for row in rows)):
        corpus.lists_recordings = True
        folder = Path(options.recordings or path.parent)
        needs_files = options.modalities != "text" or not all(clip.text for clip in corpus.clips)
        names = [row.file_name for row in rows if row.held is None]
        found = find_recordings(names, folder, path.name, not options.recordings) if needs_files else {}
        lost = [name for name in names if name not in found and not local_file(name, folder).is_file()]
        if needs_files and lost:
            corpus.files.append(folder / ANY_MEDIA_NAME)  # they may be added later, in any folder
        if needs_files and lost and lost == names and not any(is_media_file(name_in_address(name)) for name in lost):
            raise InputError(
                f"The file names in {path.name} have no known ending, and no recording under {folder} is called "
                f"{lost[0]!r} with any ending. Name their folder with --recordings FOLDER, or use --modalities text."
            )
        for row, clip in zip(rows, corpus.clips, strict=True):
            clip.recording = row.recording(options.channel, folder, found)
    if corpus.lists_recordings:
        corpus.options_taken.add("recordings")


def _column_use(
    corpus: Corpus, rows: list[Row], table: Table, name: str, layout: Layout, options: ReadOptions
) -> ColumnUse:
    unused = _unused_columns(table, layout.indices)
    settled = {*layout.roles, *options.columns} | ({"text"} if "words" in layout.roles else set())
    names_recordings = corpus.lists_recordings and not corpus.recordings_implied
    paths = [f"{row.file_name or row.place}@{row.text('channel')}" for row in rows] if names_recordings else []
    if has_annotators(table.header):  # their rows share a file, and are one clip
        paths = list({clip.id: path for clip, path in zip(corpus.clips, paths, strict=False)}.values())
    doubtful = {header: cells for header, cells in unused.items() if header not in table.reserved}
    doubts = find_doubts(name, doubtful, settled, paths)
    if table.label_doubt and not corpus.label_columns:
        doubts["label"] = table.label_doubt
    return ColumnUse(name, layout.describe(table.header), list(unused), doubts)


def _group_by_ids(corpus: Corpus, use: ColumnUse, table: Table, layout: Layout) -> None:
    """For a table with no column of videos or speakers, whose ids may name them."""
    for header, index in layout.plain_columns.items():
        is_id = index == layout.roles.get("id")
        if not is_id and (header not in use.unused or header in table.reserved):
            continue
        cells = [as_text(cells[index]) for _, cells in table.rows]
        if videos := videos_named_by(cells):
            for clip, video in zip(corpus.clips, videos, strict=True):
                clip.group = video or clip.group
            use.used["group"] = f"the video in {header}"
            use.unused = [name for name in use.unused if name != header]
            return
        if is_id and "path" not in layout.roles and (doubt := doubt_about_ids(use.table, header, cells)):
            use.doubts.setdefault("group", doubt)


def _add_labels(corpus: Corpus, rows: list[Row], table: Table, layout: Layout, options: ReadOptions) -> None:
    places = [f"The label {row.of_clip(clip.id)}" for row, clip in zip(rows, corpus.clips, strict=True)]
    labels: list[Any] = [None] * len(rows)
    if layout.targets:
        corpus.label_columns = list(layout.targets)
        labels = [read_numbers(row.named(layout.targets), place) for row, place in zip(rows, places, strict=True)]
    elif "label" in layout.roles:
        header = table.header[layout.roles["label"]]
        corpus.label_columns, corpus.label_names = [header], table.class_names.get(header, [])
        task = Classes.task if corpus.label_names and options.task is None else options.task
        labels = read_labels([row.cells["label"] for row in rows], places, task, options.no_label)
    for row, clip, label, place in zip(rows, corpus.clips, labels, places, strict=True):
        clip.label, clip.extra_labels = label, read_numbers(row.named(layout.extra_labels), place)


def _implied_folder(path: Path, layout: Layout) -> Path | None:
    """Where MMSA, MELD and MUStARD keep the recordings that their tables do not name."""
    if "path" not in layout.roles and layout.plain_columns.keys() >= MUSTARD_COLUMNS:
        return path.parent / "utterances_final"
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
