"""Draws how a model's main metric changes as its input is damaged."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..display.formatting import metric_title
from ..files.outputs import replacing

AXIS_TITLES = {"noise": "Size, in the training data's deviations"}
MAKER = "mm_bert"


def draw_robustness(report: dict[str, Any], metric: str, path: Path) -> None:
    """Each band is the 95% interval of the change from the undamaged clips."""
    curves = report["robustness"]
    figure = Figure(figsize=(1 + 3 * len(curves), 3.4), layout="constrained")
    [panels] = figure.subplots(1, len(curves), sharey=True, squeeze=False)
    for axes, (name, points) in zip(panels, curves.items(), strict=True):
        levels = [0, *(point["level"] for point in points)]
        changes = np.array([(0, 0), *(point[f"{metric}_change"]["interval"] for point in points)])
        axes.plot(levels, [report[metric], *(point[metric] for point in points)], "o-")
        axes.fill_between(levels, *(report[metric] + changes.T), alpha=0.15, linewidth=0)
        axes.axhline(report["constant_guess"][metric], color="dimgrey", linestyle="--", label="Constant guess")
        axes.set(title=name.capitalize(), xlabel=AXIS_TITLES.get(name, "Share"))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel(metric_title(metric))
    panels[0].legend(frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=150, metadata={"Software": MAKER})


def is_our_plot(file: Path) -> bool:
    with file.open("rb") as handle:
        return f"Software\0{MAKER}".encode() in handle.read(256)
