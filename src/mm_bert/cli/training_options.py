"""An option for every training argument and config field."""

import argparse
from collections import defaultdict
from collections.abc import Collection
from dataclasses import Field
from typing import Any

from ..models.registry import MODELS
from ..settings import settings_of
from ..training.arguments import TrainingArguments
from ..training.recipes import RECIPE_HELP, RECIPE_NAMES
from .options import add_setting, given


def add_training_options(parser: argparse.ArgumentParser, leave_out: Collection[str] = ()) -> None:
    group = parser.add_argument_group("training")
    group.add_argument("--recipe", choices=RECIPE_NAMES, default=argparse.SUPPRESS, help=RECIPE_HELP)
    for entry in settings_of(TrainingArguments):
        if entry.name not in leave_out:
            add_setting(
                group,
                entry,
                f"{entry.default}; one of {', '.join(MODELS)}" if entry.name == "model" else entry.default,
            )
    group = parser.add_argument_group("architecture")
    for by_model in _config_fields().values():
        add_setting(group, next(iter(by_model.values())), _defaults(by_model))


def training_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return given(arguments, ["recipe", *(entry.name for entry in settings_of(TrainingArguments)), *_config_fields()])


def _defaults(by_model: dict[str, Field]) -> str:
    models_by_default = defaultdict(list)
    for model, entry in by_model.items():
        models_by_default[entry.default].append(model)
    return "; ".join(
        str(default) if len(models) == len(MODELS) else f"{default} for {', '.join(models)}"
        for default, models in models_by_default.items()
    )


def _config_fields() -> dict[str, dict[str, Field]]:
    """Each config field, for each model that has it."""
    found: dict[str, dict[str, Field]] = {}
    for model, model_class in MODELS.items():
        for entry in settings_of(model_class.config_class):
            found.setdefault(entry.name, {})[model] = entry
    return found
