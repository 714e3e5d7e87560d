"""`train`: from data to a folder with the best model."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, Unpack

import torch

from ..data.options import DATA_OPTIONS
from ..data.sources import DataSource
from ..errors import InputError
from ..models.modeling import MMBertForSequenceClassification
from ..models.registry import model_class_named
from ..processing.processor import MMBertProcessor
from ..settings import settings_of
from .arguments import split_settings
from .data_checks import TrainingData, fitted_target
from .new_model import build_model
from .options import TrainOptions
from .output import run_folder
from .trainer import Trainer

# A model that is given as an object has settled these.
OF_THE_MODEL = ("backbone", "init_from", "modalities", "max_length")


def train(
    data: DataSource | TrainingData, output: str | PathLike[str], **options: Unpack[TrainOptions]
) -> dict[str, Any]:
    """Fine-tune a model, and save its best epoch on validation data, with its processor, in `output`.

    Args:
        data: what `load_dataset` takes or gives: a path, a name, a DataFrame, a `Dataset`, or a dict of splits.
        options: `recipe`; any field of `TrainingArguments` or of the model's config, which overrides it; and any
            option of `load_dataset`. `model` is a name, or a model of your own with its `processor`.

    Returns:
        What `metrics.json` holds: the validation and test metrics, the best epoch, and each epoch's history.
    """
    return train_with(Trainer, data, output, options)


def train_with(
    make_trainer: Callable[..., Trainer],
    data: DataSource | TrainingData,
    output: str | PathLike[str] | None,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    settings = dict(options)
    loading = pop_data_options(settings)
    model, processor = _given_model(settings)
    arguments, config_fields = split_settings(settings)
    with run_folder(output, arguments) as folder:
        modalities = processor.modalities if processor else arguments.modalities
        is_aligned = (model.config if model else model_class_named(arguments.model).config_class).word_aligned
        data = TrainingData.of(data, loading, modalities, arguments.cpu, is_aligned, arguments.degraded_share > 0)
        if model is None or processor is None:
            target = fitted_target(data.splits, data.facts)
            torch.manual_seed(arguments.seed)
            model, processor = build_model(data.splits["train"], data.facts, target, arguments, config_fields)
        return make_trainer(model, processor, arguments, data, output).train_in(folder)


def pop_data_options(settings: dict[str, Any]) -> dict[str, Any]:
    """`modalities` and `cpu` stay, since training needs them too."""
    return {
        name: settings.pop(name) for name in DATA_OPTIONS if name in settings and name not in ("modalities", "cpu")
    }


def _given_model(settings: dict[str, Any]) -> tuple[MMBertForSequenceClassification | None, MMBertProcessor | None]:
    processor = settings.pop("processor", None)
    if isinstance(settings.get("model", ""), str) != (processor is None):
        raise InputError("Give a model's name alone, or a model together with its processor.")
    if processor is None:
        return None, None
    model = settings.pop("model")
    settled = [*OF_THE_MODEL, *(entry.name for entry in settings_of(model.config))]
    if idle := [name for name in settled if name in settings]:
        raise InputError(f"{idle[0]} has no effect on a model that is already built. Give it to new_model.")
    return model, processor
