"""From each run's scores to means, differences from the control, and verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..evaluation.intervals import Difference, GroupBootstrap
from .grid import CONTROL, Variant


def summarise(
    bootstrap: GroupBootstrap, scores: Mapping[Variant, Sequence[np.ndarray]], settings: Mapping[str, Any]
) -> list[dict[str, Any]]:
    scored = {variant: bootstrap.score(runs) for variant, runs in scores.items()}
    rows = []
    for variant, own in scored.items():
        row: dict[str, Any] = {"model": variant.title(settings), "modalities": variant.letters}
        row["metrics"] = {name: _over_seeds(values) for name, values in own.estimates.items()}
        if variant != CONTROL:
            differences = {name: bootstrap.difference(own, scored[CONTROL], name) for name in own.estimates}
            row["differences"] = {name: asdict(difference) for name, difference in differences.items()}
            main, seeds = differences[bootstrap.target.main_metric], len(scores[variant])
            row["verdict"] = verdict(
                main, variant.features, seeds, bootstrap.groups, bootstrap.target.higher_is_better
            )
        rows.append(row)
    return rows


def verdict(main: Difference, features: Sequence[str], seeds: int, groups: int, higher_is_better: bool = False) -> str:
    """It rests on the main metric alone: asking them all would find a difference by chance."""
    if seeds < 2 or groups < 2:
        return f"too few {'seeds' if seeds < 2 else 'videos or speakers'} to tell"
    if not main.is_clear:
        return "no clear difference"
    effect = "help" if (main.mean > 0) == higher_is_better else "hurt"
    return f"{' and '.join(features)} {effect}{'s' if len(features) == 1 else ''}"


def _over_seeds(values: np.ndarray) -> dict[str, Any]:
    return {
        "mean": float(values.mean()),
        "std": float(values.std(ddof=1)) if len(values) > 1 else None,
        "seeds": values.tolist(),
    }
