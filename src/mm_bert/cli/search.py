"""Search for the settings that do best on validation data."""

import argparse
import shlex
from pathlib import Path

from ..display.formatting import figure
from ..files.json_files import to_json
from ..training.arguments import NOT_FOR_A_SEARCH
from .options import (
    Merge,
    add_data_options,
    add_data_source,
    data_options,
    data_source,
    given,
    names,
    setting_and_values,
)
from .printing import print_table
from .training_options import add_training_options, training_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_source(parser)
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder; give it again to go on")
    parser.add_argument(
        "--trials", type=int, default=argparse.SUPPRESS, metavar="N", help="how many in all (default: 20)"
    )
    parser.add_argument(
        "--space",
        type=setting_and_values,
        action=Merge,
        default=argparse.SUPPRESS,
        metavar="NAME=VALUES",
        help="a setting to search, as A,B,C or LOW..HIGH; may be repeated (default: rates, batch size, regularisers)",
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_data_options(parser, has_no_model=True)
    add_training_options(parser, leave_out=NOT_FOR_A_SEARCH)


def run(arguments: argparse.Namespace) -> None:
    import optuna

    from ..tuning.run import BEST_FILE, search  # Optuna would slow every command's start

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    options = training_settings(arguments) | data_options(arguments) | given(arguments, ["trials"])
    if "space" in arguments:
        options["space"] = {
            name: tuple(values.split("..")) if ".." in values else names(values)
            for name, values in arguments.space.items()
        }
    report = search(data_source(arguments.data), arguments.output, **options)
    if arguments.json:
        print(to_json(report))
        return
    main, best = report["main_metric"], report["best"]
    rows = [
        [
            trial["trial"],
            figure(trial["validation"][main]) if trial["validation"] else "pruned",
            *(f"{value:.3g}" if isinstance(value, float) else value for value in trial["settings"].values()),
        ]
        for trial in report["trials"]
    ]
    print_table(f"Trial {best['trial']} is the best", ["trial", f"validation {main}", *best["settings"]], rows)
    file = shlex.quote(str(arguments.output / BEST_FILE))
    print(f"\nTo train it and score the test split: mm-bert train --settings {file} --output DIR")
