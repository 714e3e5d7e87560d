"""Tables and results for the terminal."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..display.formatting import printable
from ..display.tables import FigureTable
from ..files.json_files import to_json
from ..inference.prediction import Prediction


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
    print(_line(result, result.id if result.channel is None else f"{result.id}, channel {result.channel}"))
    for each in result.utterances:
        speaker = f" {each.speaker}" if each.speaker else ""
        print("   ", _line(each, f"{each.start:.1f} to {each.end:.1f} s{speaker}: {each.text}"))
    for message in result.warnings:
        print("   ", printable(message))


def _line(result: Prediction, name: str) -> str:
    missing = f" (no {', no '.join(result.missing)})" if result.missing else ""
    return printable(f"{result.headline}  {name}{missing}")
