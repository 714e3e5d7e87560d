"""Runs `mm-bert compare`."""

import argparse

from ..files.json_files import to_json
from .option_groups import names
from .options import data_options, data_source, given, training_settings
from .printing import print_tables


def run(arguments: argparse.Namespace) -> None:
    from ..comparison.run import compare  # Matplotlib would slow every command's start
    from ..comparison.tables import tables_of

    settings = training_settings(arguments) | given(
        arguments, ["models", "seeds", "split", "folds_by_group", "keep_models"]
    )
    if "models" in settings:
        settings["models"] = names(",".join(settings["models"]))
    if "vary" in arguments:
        settings["vary"] = {name: names(values) for name, values in arguments.vary.items()}
    by_split = data_source(arguments.data)
    report = compare(
        by_split if isinstance(by_split, dict) else arguments.data,
        arguments.output,
        **settings,
        **data_options(arguments),
    )
    if arguments.json:
        print(to_json(report))
        return
    print_tables(tables_of(report))
