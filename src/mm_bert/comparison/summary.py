"""From each run's scores to means, differences from the control, and verdicts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..evaluation.intervals import Difference, GroupBootstrap
from .variants import Grid, Variant

PERCENTILES = (5, 25, 50, 75, 95)


def summarise(
    bootstrap: GroupBootstrap, scores: Mapping[Variant, Sequence[np.ndarray]], grid: Grid
) -> dict[Variant, dict[str, Any]]:
    target, scored = bootstrap.target, {variant: bootstrap.score(runs) for variant, runs in scores.items()}

    def differences(variant: Variant, other: Variant) -> dict[str, Difference]:
        return {name: bootstrap.difference(scored[variant], scored[other], name) for name in scored[other].estimates}

    rows = {}
    for variant, own in scored.items():
        errors = np.concatenate([target.errors(run, bootstrap.labels) for run in scores[variant]])
        row: dict[str, Any] = {"metrics": {name: _over_seeds(values) for name, values in own.estimates.items()}}
        row["error_percentiles"] = dict(
            zip(map(str, PERCENTILES), np.percentile(errors, PERCENTILES).tolist(), strict=True)
        )
        if variant.features:
            found, seeds = differences(variant, grid.control_of(variant)), len(scores[variant])
            row["differences"] = _described(found)
            row["verdict"] = verdict(
                found[target.main_metric], variant.features, seeds, bootstrap.groups, target.higher_is_better
            )
        if (base := grid.base_of(variant)) != variant and base in scored:
            row["ablation"] = _described(differences(variant, base))
        rows[variant] = row
    return rows


def _described(differences: Mapping[str, Difference]) -> dict[str, dict[str, Any]]:
    # With one seed there is no test, and an interval alone would leave out the seed's luck.
    return {
        name: asdict(each) | {"is_clear": each.is_clear and not math.isnan(each.p_value)}
        for name, each in differences.items()
    }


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
