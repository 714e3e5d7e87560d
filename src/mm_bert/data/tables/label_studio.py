"""Turns Label Studio's exports (JSON, JSON-MIN, CSV and TSV) into a plain table.

That table has a row for each annotation, or for each labelled region of one.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...errors import InputError
from ...files.typed_values import as_text
from ...media.recording import is_media_file
from ..corpus import ReadOptions
from .headers import HEADERS, plain
from .recording_files import name_in_address
from .table_files import Table, is_blank, table_of_records

BOOKKEEPING = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
# The keys under which a result holds its answer, and the columns that the templates give a label.
ANSWER_KEYS = ("choices", "labels", "paragraphlabels", "hypertextlabels", "taxonomy", "rating", "number")
TEMPLATE_LABELS = ("choice", "topic", "intent", "rating")

Record = dict[str, Any]


def is_label_studios(table: Table) -> bool:
    """By its columns, or by its labels if those columns were deleted."""
    header = list(map(plain, table.header))
    if _is_full_json(table) or {"annotationid", "annotator", "leadtime"} <= set(header):
        return bool(table.rows)
    columns = [index for index, name in enumerate(header) if name in (*HEADERS["label"], *TEMPLATE_LABELS)]
    return any(_has_answer(_decoded(cells[index])) for _, cells in table.rows for index in columns)


def _is_full_json(table: Table) -> bool:
    if not {"data", "annotations"} <= set(table.header):
        return False
    data, annotations = table.header.index("data"), table.header.index("annotations")
    return all(isinstance(cells[data], dict) and isinstance(cells[annotations], list) for _, cells in table.rows)


def plain_table(table: Table, name: str, options: ReadOptions) -> Table:
    # A spreadsheet's user may have changed the letter case or the spaces of a header.
    spellings = {plain(key): key for key in (*BOOKKEEPING, "id", "transcription")}
    keys = [spellings.get(plain(key), key) for key in table.header]
    records = [(place, dict(zip(keys, cells, strict=True))) for place, cells in table.rows]
    if is_full := _is_full_json(table):
        records = [(place, each) for place, task in records for each in _annotations(task)]
    else:
        records = [
            (place, {"id": number} | {key: _decoded(cell) for key, cell in record.items()})
            for number, (place, record) in enumerate(records)
        ]
    header = list(dict.fromkeys(key for _, record in records for key in record))
    answered = [key for key in header if any(_has_answer(record.get(key)) for _, record in records)]
    # A CSV file has single choices as plain text, so any of its columns may be an answer.
    label = _label_column(header, answered if is_full else header, answered, options)
    rows = [(place, row) for place, record in records for row in _rows(record, label, f"{name}, {place}")]

    found = table_of_records(f"Label Studio {table.format}", rows)
    found.delimiter, found.reserved = table.delimiter, set(BOOKKEEPING)
    found.usual_roles = {"label": label} if label else {}
    for key in header:
        cells = [text for _, row in rows if (text := as_text(row.get(key)))]
        if cells and all(is_media_file(name_in_address(cell)) for cell in cells):
            found.usual_roles.setdefault("path", key)
    return found


def _decoded(cell: Any) -> Any:
    """A cell's results, as a list. A cell that holds none stays as it is."""
    content = cell
    if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            content = json.loads(" ".join(cell.split()))
    content = [content] if isinstance(content, dict) else content
    is_results = isinstance(content, list) and all(isinstance(each, dict | str) for each in content)
    return content if is_results else cell


def _annotations(task: Record) -> Iterator[Record]:
    """The task's data with each annotation's results. Skipped annotations and a model's predictions are no labels."""
    annotations = [each for each in task["annotations"] if isinstance(each, dict) and not each.get("was_cancelled")]
    for annotation in [each for each in annotations if each.get("ground_truth")] or annotations or [{}]:
        results: dict[str, list[Any]] = {}
        for result in annotation.get("result") or ():
            if "from_name" in result and "value" in result:  # a relation between two regions has neither
                results.setdefault(result["from_name"], []).append(result["value"])
        data = {f"data_{key}" if key == "id" else key: cell for key, cell in task["data"].items()}
        yield {"id": task.get("id"), **data, "annotator": as_text(annotation.get("completed_by")), **results}


def _has_answer(cell: Any) -> bool:
    return isinstance(cell, list) and any(isinstance(each, dict) and each.keys() & ANSWER_KEYS for each in cell)


def _label_column(header: list[str], possible: list[str], answered: list[str], options: ReadOptions) -> str | None:
    if named := options.columns.get("label") or next(iter(options.targets), None):
        return next((key for key in header if plain(key) == plain(named)), None)
    spellings = [*options.trained_columns.get("label", ()), *HEADERS["label"], *TEMPLATE_LABELS]
    # A score is more likely to have been imported with the task than to be an answer.
    spellings.sort(key=lambda spelling: spelling == "score")
    usual = (key for spelling in spellings for key in possible if plain(key) == plain(spelling))
    return next(usual, answered[0] if len(answered) == 1 else None)


def _rows(record: Record, label: str | None, where: str) -> list[Record]:
    """One row, or one for each region that the label belongs to."""
    results = {key: cell for key, cell in record.items() if isinstance(cell, list)}
    regions = list(dict.fromkeys(filter(None, (_span(each) for cell in results.values() for each in cell))))
    answers = results.get(label or "", [])
    if any(isinstance(each, dict) and ("ranges" in each or "sequence" in each) for each in answers):
        raise InputError(f"{where}: {label!r} is given for frames. Give a table with start and end in seconds.")
    if not regions or (len(answers) < 2 and not any(map(_span, answers))):
        return [record | {key: _answer(cell) for key, cell in results.items()}]

    rows = []
    for number, region in enumerate(regions):
        own = {key: _of_region(cell, number, regions, f"{where}: {key!r}") for key, cell in results.items()}
        row = record | {key: _answer(cell) for key, cell in own.items()}
        start, end, words = region
        row["id"] = f"{as_text(record.get('id'))}@{start}-{end}"
        # The task's text covers more than this region. A transcription is the region's, if there is no other region.
        for key in record.keys() - results.keys():
            if plain(key) in map(plain, HEADERS["text"]) and (key != "transcription" or len(regions) > 1):
                row[key] = None
        # The clips of one text stay in one split, as do those of one recording.
        rows.append(row | ({"text": words, "group": record.get("id")} if words else {"start": start, "end": end}))
    return rows


def _span(result: Any) -> tuple[Any, Any, str] | None:
    """A region's start and end, and its words if it is a part of a text."""
    if not isinstance(result, dict) or not {"start", "end"} <= result.keys():
        return None
    return result["start"], result["end"], words if isinstance(words := result.get("text"), str) else ""


def _of_region(results: list[Any], number: int, regions: list[tuple[Any, Any, str]], what: str) -> list[Any]:
    if not any(isinstance(each, str) for each in results):
        # A result with no region holds for them all, unless it is a transcript.
        whole = [each for each in results if not _span(each) and "text" not in each]
        return [each for each in results if _span(each) == regions[number]] or whole
    if len(results) != len(regions):  # the short exports leave out the times, so only the order is known
        raise InputError(f"{what} has {len(results)} values for {len(regions)} regions. Use the full JSON export.")
    return [results[number]]


def _answer(results: list[Any]) -> Any:
    """A name, a number, a transcript, or a list of several names."""
    values: list[Any] = []
    for result in results:
        if isinstance(result, str):
            values.append(result)
        elif key := next((key for key in ANSWER_KEYS if key in result), None):
            answers = result[key] if isinstance(result[key], list) else [result[key]]
            # A taxonomy gives the path to each name.
            values += [" / ".join(map(str, each)) if isinstance(each, list) else each for each in answers]
        elif isinstance(result.get("text"), list):
            values.append(" ".join(map(str, result["text"])))
    values = [value for value in values if not is_blank(value)]
    return values if len(values) > 1 else next(iter(values), None)
