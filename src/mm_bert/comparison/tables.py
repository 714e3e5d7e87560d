"""A comparison's tables, as plain cells and as Markdown and LaTeX."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..formatting import figure, interval, printable

LATEX_NAMES = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless"}
LATEX_NAMES |= {">": "textgreater", "|": "textbar"}
LATEX = {ord(sign): f"\\{name}{{}}" for sign, name in LATEX_NAMES.items()}
LATEX |= {ord(sign): f"\\{sign}" for sign in "&%$#_{}"} | {ord("±"): r"$\pm$", ord("["): "{[}", ord("]"): "{]}"}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def tables_of(report: dict[str, Any]) -> Iterator[Table]:
    for name, dataset in report["datasets"].items():
        control, *fused = rows = dataset["rows"]
        seeds = f"{report['seeds']} seed{'s' * (report['seeds'] > 1)}"
        title = f"{name}, {dataset['split']} split: mean ± standard deviation over {seeds}."
        yield Table(
            " ".join([title, *dataset["notes"]]),
            ["model", "modalities", *control["metrics"]],
            [[row["model"], row["modalities"], *map(_spread, row["metrics"].values())] for row in rows]
            + [["Constant guess", "", *map(figure, dataset["constant_guess"].values())]],
        )
        yield Table(
            f"{name}: MAE against text alone, over {seeds} and {dataset['groups']} videos or speakers",
            ["model", "modalities", "change", "95% interval", "p over seeds", "verdict"],
            [[row["model"], row["modalities"], *_change(row["differences"]["mae"]), row["verdict"]] for row in fused],
        )


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~!#]", lambda sign: "\\" + sign[0], printable(text))

    lines = [map(escaped, table.header), ["---"] * len(table.header), *(map(escaped, row) for row in table.rows)]
    return f"### {escaped(table.title)}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def as_latex(table: Table) -> str:
    """It needs the booktabs package."""
    header, *rows = (" & ".join(cell.translate(LATEX) for cell in row) + r" \\" for row in (table.header, *table.rows))
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{printable(table.title).translate(LATEX)}}}"]
    lines += [rf"\begin{{tabular}}{{ll{'r' * (len(table.header) - 2)}}}", r"\toprule", header, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _spread(metric: dict[str, Any]) -> str:
    return figure(metric["mean"]) + ("" if metric["std"] is None else f" ± {figure(metric['std'])}")


def _change(difference: dict[str, Any]) -> list[str]:
    p_value = "< 0.001" if difference["p_value"] < 0.001 else figure(difference["p_value"])
    return [f"{difference['mean']:+.3f}", interval(difference["interval"]), p_value]
