"""Lays figures out as tables, for the terminal and the model card."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .formatting import figure, printable


class FigureTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def single_figures(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Without the tables, such as `per_class`."""
    return {name: value for name, value in metrics.items() if not isinstance(value, dict | list)}


def tables_of_run(results: Mapping[str, Any], title: str) -> Iterator[FigureTable]:
    """Each held-out split's figures side by side, then the tables of the last split."""
    columns = {
        name.replace("_", " "): each for name, each in results.items() if name.startswith(("validation", "test"))
    }
    split = "test" if "test" in results else "validation"
    if guess := results.get("constant_guess", {}).get(split):
        columns[f"constant guess on {split}"] = guess
    names = single_figures(results["validation"])
    yield FigureTable(
        title, ["metric", *columns], [[name, *(figure(each[name]) for each in columns.values())] for name in names]
    )
    yield from breakdown_tables(results[split], f"{split} clips")


def breakdown_tables(metrics: Mapping[str, Any], clips: str) -> Iterator[FigureTable]:
    for key, by_name in metrics.items():
        if key.startswith("per_"):
            noun, header = key.removeprefix("per_"), list(next(iter(by_name.values())))
            rows = [[name, *map(figure, figures.values())] for name, figures in by_name.items()]
            yield FigureTable(f"Each {noun}, on the {clips}", [noun, *header], rows)
    if "confusion" in metrics:
        names = list(metrics["per_class"])
        rows = [[name, *map(str, counts)] for name, counts in zip(names, metrics["confusion"], strict=True)]
        yield FigureTable("A row for each true class, and a column for each predicted one", ["", *names], rows)


def markdown_text(text: object) -> str:
    """Users' text stays text."""
    return re.sub(r"[\\`*\[\]<>|&$~!#]|(?<![^\W_])_|_(?![^\W_])", lambda sign: "\\" + sign[0], printable(text))


def as_markdown(table: FigureTable) -> str:
    lines = [
        map(markdown_text, table.header),
        ["---"] * len(table.header),
        *(map(markdown_text, row) for row in table.rows),
    ]
    return f"### {markdown_text(table.title)}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
