"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..formatting import printable
from ..result_tables import FigureTable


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
