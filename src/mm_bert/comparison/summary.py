"""From each run's scores to means, differences from the control, and verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..evaluation.intervals import Difference, GroupBootstrap
from .grid import CONTROL, Variant


def summarise(bootstrap: GroupBootstrap, scores: Mapping[Variant, Sequence[np.ndarray]]) -> list[dict[str, Any]]:
    scored = {variant: bootstrap.score(runs) for variant, runs in scores.items()}
    rows = []
    for variant, own in scored.items():
        row: dict[str, Any] = {"model": variant.title, "modalities": variant.letters}
        row["metrics"] = {name: _over_seeds(values) for name, values in own.estimates.items()}
        if variant != CONTROL:
            differences = {name: bootstrap.difference(own, scored[CONTROL], name) for name in own.estimates}
            row["differences"] = {name: asdict(difference) for name, difference in differences.items()}
            row["verdict"] = verdict(differences["mae"], variant.features, len(scores[variant]), bootstrap.groups)
        rows.append(row)
    return rows


def verdict(mae: Difference, features: Sequence[str], seeds: int, groups: int) -> str:
    """It rests on MAE alone: asking eight metrics would find a difference by chance."""
    if seeds < 2 or groups < 2:
        return f"too few {'seeds' if seeds < 2 else 'videos or speakers'} to tell"
    if not mae.is_clear:
        return "no clear difference"
    return f"{' and '.join(features)} {'help' if mae.mean < 0 else 'hurt'}{'s' if len(features) == 1 else ''}"


def _over_seeds(values: np.ndarray) -> dict[str, Any]:
    return {
        "mean": float(values.mean()),
        "std": float(values.std(ddof=1)) if len(values) > 1 else None,
        "seeds": values.tolist(),
    }
