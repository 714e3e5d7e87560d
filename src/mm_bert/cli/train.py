"""Fine-tune a model, and save its best epoch."""

import argparse
from pathlib import Path
from typing import Any

from torch import distributed

from ..display.tables import tables_of_run
from ..errors import InputError
from ..files.json_files import to_json
from ..training.arguments import resolve_settings
from ..training.record import read_record
from ..training.run import train
from .options import add_data_options, add_data_source, data_options, data_source
from .printing import print_tables
from .training_options import add_training_options, training_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_source(parser, is_optional=True)
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder for the trained model")
    parser.add_argument(
        "--settings", type=Path, metavar="FILE", help="replay a training_run.json; options override it"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_data_options(parser, has_no_model=True)
    add_training_options(parser)


def run(arguments: argparse.Namespace) -> None:
    record = read_record(arguments.settings) if arguments.settings else {"settings": {}}
    settings = resolve_settings(training_settings(arguments), record["settings"])
    loading = {"source": data_source(arguments.data)} if arguments.data else dict(record.get("data") or {})
    if not loading.get("source"):
        raise InputError("Name the data: mm-bert train DATA --output DIR.")
    source = loading.pop("source")
    for name in ("modalities", "word_times", "degraded_copies"):  # the settings decide them
        loading.pop(name, None)
    print_run(train(source, arguments.output, **loading | data_options(arguments) | settings), arguments)


def print_run(results: dict[str, Any], arguments: argparse.Namespace) -> None:
    is_main_process = not distributed.is_initialized() or distributed.get_rank() == 0
    if is_main_process and arguments.json:
        print(to_json(results))
    elif is_main_process:
        title = f"Epoch {results['best_epoch']} on {results['data']['name']}, saved in {arguments.output}"
        print_tables(tables_of_run(results, title))
    if distributed.is_initialized():
        distributed.destroy_process_group()
