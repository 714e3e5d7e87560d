"""A comparison's tables, as plain cells and as Markdown and LaTeX."""

from collections.abc import Iterator
from typing import Any

from ..display.formatting import figure, interval, metric_title, printable
from ..display.tables import FigureTable
from ..models.configuration import model_title

LATEX_NAMES = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless"}
LATEX_NAMES |= {">": "textgreater", "|": "textbar"}
LATEX = {ord(sign): f"\\{name}{{}}" for sign, name in LATEX_NAMES.items()}
LATEX |= {ord(sign): f"\\{sign}" for sign in "&%$#_{}"} | {ord("±"): r"$\pm$", ord("["): "{[}", ord("]"): "{]}"}
PUBLISHED = "Published rows use the corpus's own features and their authors' recipes. A column names its convention."
TESTED = "Each cell has the change and its p over seeds; * marks one whose 95% interval also leaves out zero."


def tables_of(report: dict[str, Any]) -> Iterator[FigureTable]:
    seeds = f"{report['seeds']} seed{'s' * (report['seeds'] > 1)}"
    for name, dataset in report["datasets"].items():
        main, groups = dataset["main_metrics"][0], f"{dataset['groups']} videos or speakers"
        fused = [row for row in dataset["rows"] if "differences" in row]
        yield _figures(f"{name}, {dataset['split']} split: mean ± standard deviation over {seeds}.", dataset)
        yield FigureTable(
            f"{name}: {metric_title(main)} against text alone, over {seeds} and {groups}",
            ["model", "modalities", "change", "95% interval", "p over seeds", "verdict"],
            [[row["model"], row["modalities"], *_change(row["differences"][main]), row["verdict"]] for row in fused],
        )
        if ablated := [row for row in dataset["rows"] if "ablation" in row]:
            firsts = ", ".join(f"{setting}={values[0]}" for setting, values in report["vary"].items())
            yield FigureTable(
                f"{name}: against the same model with {firsts}. {TESTED}",
                ["model", "modalities", *ablated[0]["ablation"]],
                [[row["model"], row["modalities"], *map(_tested, row["ablation"].values())] for row in ablated],
            )


def _figures(title: str, dataset: dict[str, Any]) -> FigureTable:
    metrics = list(dataset["rows"][0]["metrics"])

    def plain(figures: dict[str, float]) -> list[str]:
        return [*(figure(figures[metric]) if metric in figures else "" for metric in metrics), "", ""]

    rows = [
        [row["model"], row["modalities"], *map(_spread, row["metrics"].values()), *_costs(row)]
        for row in dataset["rows"]
    ]
    rows += [
        [f"{model_title(row['model'])}, published ({row['source']})", row["modalities"], *plain(row["metrics"])]
        for row in dataset["published"]
    ]
    return FigureTable(
        " ".join([title, *dataset["notes"], *[PUBLISHED] * bool(dataset["published"])]),
        ["model", "modalities", *metrics, "parameters", "seconds"],
        [*rows, ["Constant guess", "", *plain(dataset["constant_guess"])]],
    )


def _costs(row: dict[str, Any]) -> list[str]:
    return [
        form.format(row[key]) if row[key] else "" for key, form in {"parameters": "{:,}", "seconds": "{:.1f}"}.items()
    ]


def as_latex(table: FigureTable) -> str:
    """It needs the booktabs package."""
    header, *rows = (" & ".join(cell.translate(LATEX) for cell in row) + r" \\" for row in (table.header, *table.rows))
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{printable(table.title).translate(LATEX)}}}"]
    lines += [rf"\begin{{tabular}}{{ll{'r' * (len(table.header) - 2)}}}", r"\toprule", header, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _spread(metric: dict[str, Any]) -> str:
    return figure(metric["mean"]) + ("" if metric["std"] is None else f" ± {figure(metric['std'])}")


def _change(difference: dict[str, Any]) -> list[str]:
    return [f"{difference['mean']:+.3f}", interval(difference["interval"]), _p_value(difference)]


def _tested(difference: dict[str, Any]) -> str:
    return f"{difference['mean']:+.3f} ({_p_value(difference)}){' *' * difference['is_clear']}"


def _p_value(difference: dict[str, Any]) -> str:
    return "< 0.001" if difference["p_value"] < 0.001 else figure(difference["p_value"])
