"""Find out whether voice and face help, against a text-only control."""

import argparse
from pathlib import Path

from ..files.json_files import to_json
from ..models.registry import MODELS
from ..training.arguments import NOT_FOR_A_GRID
from .options import Merge, add_data_options, data_options, data_source, given, names, setting_and_values
from .printing import print_tables
from .training_options import add_training_options, training_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", nargs="+", help="data files or folders, or names such as mosi")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder; give it again to go on")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    grid = parser.add_argument_group("the grid", argument_default=argparse.SUPPRESS)
    grid.add_argument(
        "--models", nargs="+", action="extend", metavar="NAME", help=f"any of {', '.join(MODELS)} (default: chfn)"
    )
    grid.add_argument(
        "--modalities",
        nargs="+",
        action="extend",
        metavar="SET",
        help="such as text,audio, T+A+V or A (default: every set with text)",
    )
    grid.add_argument(
        "--vary",
        type=setting_and_values,
        action=Merge,
        metavar="NAME=A,B",
        help="try each value of a setting, and test it against the first; may be repeated",
    )
    grid.add_argument("--seeds", type=int, metavar="N", help="runs of each variant (default: 5)")
    grid.add_argument("--split", choices=("validation", "test"), help="the split to report (default: test)")
    grid.add_argument(
        "--folds-by-group", type=int, metavar="K", help="cross-validate by video or speaker, up to --split's clips"
    )
    grid.add_argument("--keep-models", action="store_true", help="keep every run's weights, not only its scores")
    add_data_options(parser, has_no_model=True)
    add_training_options(parser, leave_out=NOT_FOR_A_GRID)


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
