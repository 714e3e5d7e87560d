"""A comparison's tables, as plain cells and as Markdown and LaTeX."""

from collections.abc import Iterator
from typing import Any

from ..formatting import figure, interval, metric_title, printable
from ..result_tables import FigureTable

LATEX_NAMES = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless"}
LATEX_NAMES |= {">": "textgreater", "|": "textbar"}
LATEX = {ord(sign): f"\\{name}{{}}" for sign, name in LATEX_NAMES.items()}
LATEX |= {ord(sign): f"\\{sign}" for sign in "&%$#_{}"} | {ord("±"): r"$\pm$", ord("["): "{[}", ord("]"): "{]}"}


def tables_of(report: dict[str, Any]) -> Iterator[FigureTable]:
    for name, dataset in report["datasets"].items():
        control, *fused = rows = dataset["rows"]
        main, groups = dataset["main_metrics"][0], f"{dataset['groups']} videos or speakers"
        seeds = f"{report['seeds']} seed{'s' * (report['seeds'] > 1)}"
        title = f"{name}, {dataset['split']} split: mean ± standard deviation over {seeds}."
        yield FigureTable(
            " ".join([title, *dataset["notes"]]),
            ["model", "modalities", *control["metrics"]],
            [[row["model"], row["modalities"], *map(_spread, row["metrics"].values())] for row in rows]
            + [["Constant guess", "", *(figure(dataset["constant_guess"][metric]) for metric in control["metrics"])]],
        )
        yield FigureTable(
            f"{name}: {metric_title(main)} against text alone, over {seeds} and {groups}",
            ["model", "modalities", "change", "95% interval", "p over seeds", "verdict"],
            [[row["model"], row["modalities"], *_change(row["differences"][main]), row["verdict"]] for row in fused],
        )


def as_latex(table: FigureTable) -> str:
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
