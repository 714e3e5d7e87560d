"""Runs `mm-bert search`."""

import argparse
import shlex

from ..display.formatting import figure
from ..files.json_files import to_json
from .option_groups import names
from .options import (
    data_options,
    data_source,
    given,
    training_settings,
)
from .printing import print_table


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
