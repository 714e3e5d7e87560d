"""The settings that a search may change, and the values that each may take."""

from collections.abc import Mapping
from dataclasses import Field
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ..errors import InputError
from ..settings import kind_of, value_for

FOR_FEATURES = {
    "fusion_learning_rate": (1e-4, 3e-2),
    "fusion_weight_decay": (0.01, 30.0),
    "modality_dropout": (0.0, 0.4),
    "fusion_dropout": (0.0, 0.5),
    "shift_limit": (0.02, 2.0),
}


def usual_space(values: Mapping[str, Any], has_features: bool) -> dict[str, Any]:
    """`values` are all the settings of the recipe. The backbone's rate stays near its own, which suits its size."""
    rate = values["learning_rate"]
    space: dict[str, Any] = {"learning_rate": (rate / 4, rate * 4)} if rate else {}
    space |= {"head_learning_rate": (1e-5, 1e-2), "batch_size": [16, 32]}
    return space | {name: span for name, span in FOR_FEATURES.items() if has_features and name in values}


def distribution_of(entry: Field, values: Any) -> BaseDistribution:
    """From a list of choices, or a tuple with a range's ends. A range that spans tenfold or more is logarithmic."""
    if not isinstance(values, list | tuple) or len(values) < 2:
        raise InputError(f"To search {entry.name}, give two or more values, or a range such as 0.1..0.5.")
    checked = [value_for(entry, value) for value in values]
    if isinstance(values, list):
        return CategoricalDistribution(checked)
    if kind_of(entry) not in (int, float) or len(checked) != 2 or None in checked or not checked[0] < checked[1]:
        raise InputError(f"The range of {entry.name} must go from one number to a greater one.")
    low, high = checked
    kind: Any = IntDistribution if kind_of(entry) is int else FloatDistribution
    return kind(low, high, log=low > 0 and high >= 10 * low)


def extremes(distribution: Any) -> list[Any]:
    return list(getattr(distribution, "choices", None) or (distribution.low, distribution.high))


def holds(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    return value is not None and distribution.low <= value <= distribution.high
