"""Convergence curves, from validation data."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..formatting import metric_title, printable


def draw_convergence(report: dict[str, Any], path: Path) -> None:
    """Each line is the mean over seeds, and its band their range, for the epochs that every seed ran."""
    datasets = report["datasets"]
    figure = Figure(figsize=(11, 4 * len(datasets)), layout="constrained")
    for panels, (name, dataset) in zip(
        figure.subplots(len(datasets), 2, squeeze=False), datasets.items(), strict=True
    ):
        for axes, metric in zip(panels, dataset["main_metrics"], strict=True):
            for index, row in enumerate(dataset["rows"]):
                epochs = range(1, min(map(len, row["histories"])) + 1)
                values = np.array(
                    [[history[epoch - 1][metric] for epoch in epochs] for history in row["histories"]], float
                )
                colour, style = (f"C{index - 1}", "o-") if index else ("dimgrey", "o--")
                axes.plot(
                    epochs, values.mean(axis=0), style, color=colour, label=f"{row['model']} ({row['modalities']})"
                )
                axes.fill_between(
                    epochs, values.min(axis=0), values.max(axis=0), color=colour, alpha=0.15, linewidth=0
                )
            axes.set(xlabel="Epoch", ylabel=f"Validation {metric_title(metric)}")
            axes.set_title(printable(name), parse_math=False)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.spines[["top", "right"]].set_visible(False)
        panels[1].legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(path, dpi=150)
