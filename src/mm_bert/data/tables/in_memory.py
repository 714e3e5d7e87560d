"""Makes a table of what a program holds: a DataFrame, a `Dataset`, or a list with a dict for each clip."""

from collections.abc import Iterable, Mapping, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

import datasets

from ...errors import InputError
from ...media.recording import RECORDING_KEYS
from ..access import column_of
from ..conversations import all_turns
from ..corpus import UNLABELLED_TURNS, UTTERANCE_COLUMNS, Corpus, ReadOptions
from ..facts import DataFacts, recorded_facts
from ..frames import is_frame, records_of_frame
from .table import read_clips
from .table_files import Table, table_from_arrow, table_of_records


def table_in_memory(data: Any) -> Table:
    if isinstance(data, datasets.Dataset) and data.format["type"] != "custom":
        return table_from_arrow("Dataset table", data.with_format("arrow")[:], data.features)
    if isinstance(data, Mapping):  # of columns
        if len({len(column) if isinstance(column, Sized) else -1 for column in data.values()} | {-1}) != 2:
            raise InputError("A dict must hold splits, such as 'train', or else columns that are all of one length.")
        data = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    records = records_of_frame(data) if is_frame(data) else list(data) if isinstance(data, Iterable) else [data]
    if not all(isinstance(record, Mapping) for record in records):
        raise InputError("Data must be a path, a DataFrame, a Dataset, a list of dicts, or a dict of such splits.")
    if is_frame(data) and data.index.names == [None] and data.index.inferred_type == "string":  # ids, most likely
        records = [{"": name, **record} for name, record in zip(data.index, records, strict=True)]
    rows = [(f"row {number}", record) for number, record in enumerate(records, start=1)]
    table = table_of_records("DataFrame table" if is_frame(data) else "in-memory table", rows)
    for index, name in enumerate(table.header):
        if any(isinstance(cells[index], Mapping) and cells[index].keys() & RECORDING_KEYS for _, cells in table.rows):
            table.recording_column = name
    return table


def read_in_memory(data: Any, options: ReadOptions) -> Corpus:
    """Paths are relative to the working folder."""
    earlier = recorded_facts(data)
    if earlier and not options.extra_labels:
        options = replace(options, extra_labels=[name for name in earlier.extra_labels if name in data.column_names])
    if UNLABELLED_TURNS in getattr(data, "column_names", ()):
        data = list(all_turns(data))
    table = table_in_memory(data)
    if earlier and {"group", "speaker"} <= set(table.header):  # the groups were settled when it was loaded
        table.usual_roles["group"] = "group"
    corpus = read_clips(table, Path("the data").absolute(), options)
    if earlier:
        _carry_over(earlier, data, corpus)
    return corpus


def _carry_over(facts: DataFacts, data: Any, corpus: Corpus) -> None:
    """What `load_dataset` knew of these clips still holds."""
    corpus.name, corpus.synthetic, corpus.extractors = facts.corpus, facts.synthetic, facts.extractors
    corpus.row_kinds, corpus.feature_columns = facts.row_kinds, facts.feature_columns
    corpus.label_range, corpus.label_columns, corpus.task = facts.label_range, facts.label_columns, facts.task
    corpus.label_names = corpus.label_names or facts.label_names
    columns = (column_of(data, name) for name in ("recording_hash", *UTTERANCE_COLUMNS))
    for clip, recording_hash, whole, start, end in zip(corpus.clips, *columns, strict=True):
        clip.recording_hash, clip.whole = recording_hash, None if whole is None else (whole, start, end)
    if corpus.columns:
        corpus.columns.doubts.pop("path", None)
