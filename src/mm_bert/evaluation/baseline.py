"""The constant guess, which a model must beat."""

from collections.abc import Mapping, Sequence

import numpy as np

from .metrics import compute_metrics


def constant_guess(labels: np.ndarray, label_range: Sequence[float]) -> dict[str, float]:
    """The metrics of always giving these labels' median, which no other constant beats in MAE."""
    return compute_metrics(np.full(len(labels), np.median(labels)), labels, label_range)


def describe_no_skill(metrics: Mapping[str, float], guess: Mapping[str, float], clips: str) -> str | None:
    if guess["mae"] == 0:
        return f"Every one of the {clips} has the same label, so their figures say little."
    if metrics["mae"] >= guess["mae"]:
        return (
            f"On the {clips}, the model is no better than a constant guess: its MAE is {metrics['mae']:.3f}, "
            f"against {guess['mae']:.3f}."
        )
    return None
