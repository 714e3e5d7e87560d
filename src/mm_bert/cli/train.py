"""Fine-tune a model, and save its best epoch."""

import argparse
from dataclasses import Field
from pathlib import Path

from accelerate import PartialState

from ..data.loading import load_dataset
from ..jsonfiles import to_json
from ..models.errors import InputError
from ..models.registry import MODELS
from ..models.settings import settings_of
from ..training.arguments import TrainingArguments, split_settings
from ..training.output import OutputFolder
from ..training.record import read_record
from ..training.run import train
from .options import add_data_options, add_setting, data_options, given
from .printing import print_metrics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", nargs="?", help="a data file or folder, or a name: mosi, or the synthetic demo"
    )
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder for the trained model")
    parser.add_argument(
        "--settings", type=Path, metavar="FILE", help="replay a training_run.json; options override it"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_data_options(parser, with_label_range=True)
    group = parser.add_argument_group("training")
    for entry in settings_of(TrainingArguments):
        add_setting(
            group, entry, f"{entry.default}; one of {', '.join(MODELS)}" if entry.name == "model" else entry.default
        )
    group = parser.add_argument_group("architecture")
    for by_model in _config_fields().values():
        defaults = ", ".join(f"{entry.default} for {model}" for model, entry in by_model.items())
        add_setting(group, next(iter(by_model.values())), defaults)


def run(arguments: argparse.Namespace) -> None:
    record = read_record(arguments.settings) if arguments.settings else {"settings": {}}
    names = [*(entry.name for entry in settings_of(TrainingArguments)), *_config_fields()]
    settings = record["settings"] | given(arguments, names)
    loading = {"source": arguments.data} if arguments.data else record.get("data")
    if not loading:
        raise InputError("Name the data: mm-bert train DATA --output DIR.")
    OutputFolder(arguments.output).check(split_settings(settings)[0])  # before a conversion that may take minutes

    results = train(load_dataset(**loading | data_options(arguments)), arguments.output, **settings)

    state = PartialState()
    if state.is_main_process and arguments.json:
        print(to_json(results))
    elif state.is_main_process:
        title = f"Epoch {results['best_epoch']} on {results['data']['name']}, saved in {arguments.output}"
        print_metrics(title, {split: results[split] for split in ("validation", "test") if split in results})
    state.destroy_process_group()


def _config_fields() -> dict[str, dict[str, Field]]:
    """Each config field, for each model that has it."""
    found: dict[str, dict[str, Field]] = {}
    for model, model_class in MODELS.items():
        for entry in settings_of(model_class.config_class):
            found.setdefault(entry.name, {})[model] = entry
    return found
