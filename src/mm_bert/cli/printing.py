"""Tables and results for the terminal."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..display.formatting import clock, printable
from ..display.tables import FigureTable
from ..files.json_files import to_json
from ..inference.jobs.result_rows import speakers_or_nobody
from ..inference.prediction import Prediction
from ..inference.speakers import Speaker


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(header))
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a pipe or a log has no edge to wrap at
    with console.capture() as capture:
        console.print(Text(printable(title), style="bold"), table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def print_tables(tables: Iterable[FigureTable]) -> None:
    for number, table in enumerate(tables):
        if number:
            print()
        print_table(*table)


def print_prediction(result: Prediction, as_json: bool) -> None:
    if as_json or not sys.stdout.isatty():
        print(to_json(result.to_dict()), flush=True)
        return
    print(_line(result, _name_of(result)))
    for each in result.utterances:
        speaker = f" {each.speaker}" if each.speaker else ""
        print("   ", _line(each, f"{each.start:.1f} to {each.end:.1f} s{speaker}: {each.text}"))
    if len(speakers := result.speakers) > 1:
        _print_each_speaker(speakers)
    _print_warnings(result)


def print_speakers(result: Prediction, as_json: bool) -> None:
    speakers = speakers_or_nobody(result)
    if as_json or not sys.stdout.isatty():
        place = {"id": result.id} | ({} if result.channel is None else {"channel": result.channel})
        for each in speakers:
            remarks = {"missing": each.prediction.missing, "warnings": result.warnings}
            print(to_json(place | each.to_dict() | {key: some for key, some in remarks.items() if some}), flush=True)
        return
    print(printable(_name_of(result)))
    _print_each_speaker(speakers)
    _print_warnings(result)


def _print_each_speaker(speakers: Sequence[Speaker]) -> None:
    for speaker in speakers:
        print(" ", _line(speaker.prediction, f"{speaker.title}: {speaker.summary}"))
        if worst := speaker.worst:
            when = "" if worst.start is None else f" at {clock(worst.start)}"
            print("     ", printable(f"worst{when}: {worst.text or '(no words)'}"))


def _print_warnings(result: Prediction) -> None:
    for message in result.warnings:
        print("   ", printable(message))


def _name_of(result: Prediction) -> str:
    return result.id if result.channel is None else f"{result.id}, channel {result.channel}"


def _line(result: Prediction, name: str) -> str:
    missing = f" (no {', no '.join(result.missing)})" if result.missing else ""
    return printable(f"{result.headline}  {name}{missing}")
