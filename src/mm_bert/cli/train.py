"""Runs `mm-bert train`."""

import argparse
from typing import Any

from torch import distributed

from ..display.tables import tables_of_run
from ..errors import InputError
from ..files.json_files import to_json
from ..training.arguments import resolve_settings
from ..training.record import read_record
from ..training.run import train
from .options import data_options, data_source, training_settings
from .printing import print_tables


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
