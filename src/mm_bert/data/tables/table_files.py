"""Reads the rows of a table file, whatever saved it."""

import csv
import io
import mmap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from ...errors import InputError, name_some
from ...files.outputs import naming_full_disk
from ...files.results import without_formula_guard
from ...files.text import read_text
from ...libraries.failed_downloads import refuse_failed_download
from ...media.recording import RECORDING_KEYS
from ...media.subtitles import SUBTITLE_SUFFIXES, holds_segments, read_cues
from ..labels import class_named, class_names_in
from .headers import MMSA_HEADER, is_data_row, is_mmsas_row, name_by_position
from .json_records import read_records

TITLE_LINES = 30  # how far down the header may be
DELIMITERS = ",;\t|"
LONGEST_CELL = 2**30  # characters; features may stand in a cell
PARQUET_ROWS = 256  # decoded at a time

CSV_LIMIT = Lock()

HeaderTest = Callable[[Sequence[Any]], int]


@dataclass
class Table:
    format: str
    header: list[str]
    rows: list[tuple[str, Sequence[Any]]]  # each with its place in the file, such as "line 7"
    class_names: dict[str, list[str]] = field(default_factory=dict)  # of each `ClassLabel` column
    recording_column: str | None = None  # the header of an `Audio` column, or one like it
    delimiter: str | None = None
    conversation: str | None = None  # where all rows are the turns of one
    # What the program that wrote the table is known to mean by its columns. The user's own choice comes first.
    usual_roles: dict[str, str] = field(default_factory=dict)  # each role's header
    reserved: set[str] = field(default_factory=set)  # the headers that take no role unless they are named
    label_doubt: str | None = None  # what to ask if no column is left for the label


def read_rows(path: Path, known_columns: HeaderTest) -> Table:
    """The header is the row with the most known columns, or else the first."""
    refuse_failed_download(path)
    return TABLE_READERS.get(path.suffix.lower(), _delimited)(path, known_columns)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module has one limit for the whole process."""
    with CSV_LIMIT:
        usual = csv.field_size_limit(LONGEST_CELL)
        try:
            yield
        finally:
            csv.field_size_limit(usual)


@_long_cells()
def _delimited(path: Path, known_columns: HeaderTest) -> Table:
    lines = io.StringIO(read_text(path), newline="").readlines()
    if lines and lines[0].startswith("sep="):  # a hint to Excel
        lines[0] = "\n"
    headers = [
        (-count, number, delimiter)
        for number, line in enumerate(lines[:TITLE_LINES])
        for delimiter in DELIMITERS
        if (count := known_columns(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))
    ]
    _, start, delimiter = min(headers, key=lambda header: header[:2], default=(0, 0, _commonest_delimiter(lines)))
    # Tab-separated files are mostly written unquoted, where a quotation mark is part of the text.
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE) if delimiter == "\t" else (csv.QUOTE_MINIMAL,):
        reader = csv.reader(lines[start:], delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
        rows: list[tuple[str, Sequence[Any]]] = []
        line = start + 1
        try:
            for cells in reader:
                rows.append((f"line {line}", list(map(without_formula_guard, cells))))
                line = start + reader.line_num + 1
        except csv.Error:
            continue
        table = _under_header(path, "TSV table" if delimiter == "\t" else "CSV table", rows, known_columns)
        table.delimiter = delimiter
        return table
    raise InputError(f"{path.name}, line {line}: a quotation mark is not closed, or text follows the closing one.")


def _commonest_delimiter(lines: list[str]) -> str:
    """The one that cuts most lines into the same number of cells. Commas come last, since sentences hold them."""

    def regularity(delimiter: str) -> int:
        widths = Counter(len(next(csv.reader([line], delimiter=delimiter), [])) for line in lines[:TITLE_LINES])
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max(DELIMITERS[::-1], key=regularity)


def _workbook(path: Path, known_columns: HeaderTest) -> Table:
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                for name in workbook.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"{path.name} is a truncated or damaged workbook: {error}") from error
    counts = {name: [known_columns(row) for row in rows[:TITLE_LINES]] for name, rows in sheets.items()}
    starts = {name: by_row.index(max(by_row)) for name, by_row in counts.items() if any(by_row)}
    if len(starts) > 1:
        raise InputError(f"{path.name} has clips on several sheets, {name_some(list(starts))}. Put them on one.")
    name, start = next(iter(starts.items()), (next(iter(sheets)), 0))
    rows = islice(((f"row {number}", row) for number, row in enumerate(sheets[name], start=1)), start, None)
    return _under_header(path, "Excel table", rows, known_columns)


def _under_header(
    path: Path, format: str, rows: Iterable[tuple[str, Sequence[Any]]], known_columns: HeaderTest
) -> Table:
    filled = [(place, cells) for place, cells in rows if not all(map(is_blank, cells))]
    if not filled:
        raise InputError(f"{path.name} is empty.")
    if is_mmsas_row(filled[0][1]):
        filled.insert(0, ("", MMSA_HEADER))
    elif not known_columns(filled[0][1]) and is_data_row(filled[0][1], [cells for _, cells in filled[1:TITLE_LINES]]):
        filled.insert(0, ("", list(map(name_by_position, range(len(filled[0][1]))))))
    header = [str(cell) for cell in filled[0][1]]
    # Joined files repeat their header.
    body = [(place, cells) for place, cells in filled[1:] if cells != filled[0][1]]
    for place, cells in body:
        if not all(map(is_blank, cells[len(header) :])):
            raise InputError(
                f"{path.name}, {place}: {len(cells)} cells under {len(header)} columns. Put quotation marks around "
                "a value that holds the separator."
            )
    return Table(format, header, [(place, [*cells, *[None] * (len(header) - len(cells))]) for place, cells in body])


def _json(path: Path, known_columns: HeaderTest) -> Table:
    if path.suffix.lower() == ".json" and holds_segments(path):
        return _subtitles(path, known_columns)
    return table_of_records("JSON Lines table", list(read_records(path, known_columns).items()))


def table_of_records(format: str, records: Sequence[tuple[str, Mapping[Any, Any]]]) -> Table:
    """Each record comes with its place."""
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    return Table(format, list(map(str, keys)), [(place, list(map(record.get, keys))) for place, record in records])


def _subtitles(path: Path, known_columns: HeaderTest) -> Table:
    rows: list[tuple[str, Sequence[Any]]] = [
        (f"cue {number}", [number, cue.start, cue.end, cue.text, cue.speaker or "unknown"])
        for number, cue in enumerate(read_cues(path), start=1)
    ]
    return Table("subtitle table", ["id", "start", "end", "text", "speaker"], rows, conversation=path.name)


def _parquet(path: Path, known_columns: HeaderTest) -> Table:
    try:
        table = _memory_mapped(pq.ParquetFile(path, memory_map=True))
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # such as a full disk, which is no fault of the file's
            raise
        raise InputError(f"{path.name} is a truncated or damaged Parquet file: {error}") from error
    return table_from_arrow("Parquet table", table)


def table_from_arrow(format: str, arrow: pa.Table, features: datasets.Features | None = None) -> Table:
    """`datasets` keeps its kinds of column in the schema, also in a Parquet file."""
    if features is None and b"huggingface" in (arrow.schema.metadata or {}):
        features = datasets.Features.from_arrow_schema(arrow.schema)
    table, columns = Table(format, arrow.column_names, []), []
    for name, column in zip(arrow.column_names, arrow.columns, strict=True):
        if names := class_names_in((features or {}).get(name)):
            table.class_names[name] = names
            columns.append([class_named(index, names) for index in column.to_pylist()])
        elif pa.types.is_nested(getattr(column.type, "storage_type", column.type)):
            # Features stay Arrow scalars until their clip is written: as lists they would take ten times the memory.
            columns.append(list(column))
        else:
            columns.append(column.to_pylist())
        if pa.types.is_struct(column.type) and {each.name for each in column.type} & set(RECORDING_KEYS):
            table.recording_column = name
    table.rows = [(f"row {number}", cells) for number, cells in enumerate(zip(*columns, strict=True), start=1)]
    return table


def _memory_mapped(parquet: pq.ParquetFile) -> pa.Table:
    """Decoded into a temporary file, so that the features need not fit in memory."""
    with naming_full_disk(gettempdir(), "TMPDIR"), TemporaryFile() as file:
        with pa.ipc.new_stream(file, parquet.schema_arrow) as stream:
            for batch in parquet.iter_batches(PARQUET_ROWS):
                stream.write(batch)
        file.flush()
        return pa.ipc.open_stream(pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))).read_all()


TABLE_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), _delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
    **dict.fromkeys(SUBTITLE_SUFFIXES, _subtitles),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
}
