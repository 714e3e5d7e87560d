"""A comparison's figures."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..display.formatting import metric_title, printable

MARKERS = "os^D"  # one for each round of the ten colours


def draw_convergence(report: dict[str, Any], path: Path) -> None:
    """Each line is the mean over seeds on validation data, and its band their range, while every seed ran."""
    datasets = report["datasets"]
    figure = Figure(figsize=(12, _height(report)), layout="constrained")
    for panels, (name, dataset) in zip(
        figure.subplots(len(datasets), 2, squeeze=False), datasets.items(), strict=True
    ):
        for axes, metric in zip(panels, dataset["main_metrics"], strict=True):
            for index, row in enumerate(dataset["rows"]):
                epochs = range(1, min(map(len, row["histories"])) + 1)
                values = np.array(
                    [[history[epoch - 1][metric] for epoch in epochs] for history in row["histories"]], float
                )
                colour = _colour(row, index)
                style = MARKERS[index // 10 % len(MARKERS)] + ("-" if "differences" in row else "--")
                axes.plot(epochs, values.mean(axis=0), style, color=colour, label=_name(row))
                axes.fill_between(
                    epochs, values.min(axis=0), values.max(axis=0), color=colour, alpha=0.15, linewidth=0
                )
            axes.set(xlabel="Epoch", ylabel=f"Validation {metric_title(metric)}")
            axes.set_title(printable(name), parse_math=False)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.spines[["top", "right"]].set_visible(False)
        panels[1].legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(path, dpi=150)


def draw_errors(report: dict[str, Any], path: Path) -> None:
    """The distribution of the clips' errors, over all seeds."""
    datasets = report["datasets"]
    figure = Figure(figsize=(9, _height(report)), layout="constrained")
    for [axes], (name, dataset) in zip(figure.subplots(len(datasets), squeeze=False), datasets.items(), strict=True):
        for index, row in enumerate(dataset["rows"]):
            lowest, low, median, high, highest = row["error_percentiles"].values()
            axes.hlines(index, lowest, highest, color=_colour(row, index), linewidth=1)
            axes.barh(index, high - low, 0.6, left=low, color=_colour(row, index))
            axes.vlines(median, index - 0.3, index + 0.3, color="black")
        axes.set_yticks(range(len(dataset["rows"])), list(map(_name, dataset["rows"])))
        axes.set(xlabel="A clip's error: the median, the middle half, and 5% to 95%", xlim=(0, None))
        axes.set_title(printable(name), parse_math=False)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=150)


def _name(row: dict[str, Any]) -> str:
    return printable(f"{row['model']} ({row['modalities']})").replace("$", r"\$")


def _colour(row: dict[str, Any], index: int) -> str:
    return f"C{(index - 1) % 10}" if "differences" in row else "dimgrey"


def _height(report: dict[str, Any]) -> float:
    return sum(max(4, 1 + 0.25 * len(dataset["rows"])) for dataset in report["datasets"].values())
