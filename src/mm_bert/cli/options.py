"""Turns the parsed options into what the package's functions take."""

import argparse
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from ..data.options import DATA_OPTIONS, IdleOption
from ..data.splits import SPLIT_OF
from ..errors import InputError
from ..hub.loading import load_trained, options_for_model
from ..media.settings import ExtractorSettings
from ..models.modeling import MMBertPreTrainedModel
from ..processing.features import MODALITIES
from ..processing.processor import MMBertProcessor
from ..settings import settings_of
from ..training.arguments import TrainingArguments
from .option_groups import config_fields


def data_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options = given(arguments, (name for name in DATA_OPTIONS if name not in ("cpu", "modalities")))
    extractors = given(arguments, (entry.name for entry in settings_of(ExtractorSettings)))
    return options | ({"extractors": extractors} if extractors else {})


def training_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return given(arguments, ["recipe", *(entry.name for entry in settings_of(TrainingArguments)), *config_fields()])


def names_a_split(word: str) -> bool:
    return "=" in word and word.partition("=")[0].lower() in SPLIT_OF


def data_source(words: Sequence[str]) -> Any:
    """What `load_dataset` takes, from the words of a command."""
    named = [word.split("=", 1) for word in words if names_a_split(word)]
    if not named:
        return words[0] if len(words) == 1 else list(words)
    if len(dict(named)) < len(words):
        raise InputError("Name each file's split once, as in train=a.csv test=b.csv, or name none.")
    return dict(named)


def check_revision(model: str, revision: str) -> None:
    if revision != "main" and Path(model).exists():
        raise InputError(f"--revision has no effect on the folder {model}. Leave it out, or give a Hub id.")


def load_model(arguments: argparse.Namespace) -> tuple[MMBertPreTrainedModel, MMBertProcessor]:
    check_revision(arguments.model, arguments.revision)
    model, processor = load_trained(arguments.model, arguments.revision, "cpu" if arguments.cpu else None)
    for name in getattr(arguments, "without", ()):
        if name in MODALITIES and name not in processor.feature_dims:
            raise InputError(f"--without {name} has no effect: the model does not use {name}. Leave it out.")
    return model, processor


def loading_options(arguments: argparse.Namespace, processor: MMBertProcessor) -> dict[str, Any]:
    """The options under which a trained model's data is loaded."""
    options = options_for_model(processor, getattr(arguments, "without", ())) | data_options(arguments)
    options.pop("label_range", None)
    return options | {"cpu": arguments.cpu}


def refuse_data_options(arguments: argparse.Namespace, subject: str, allowed: Collection[str] = ()) -> None:
    if idle := [name for name in data_options(arguments) if name not in allowed]:
        raise IdleOption(idle[0], subject)


def given(arguments: argparse.Namespace, wanted: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in wanted if name in arguments}
