"""Score a trained model against labelled data."""

import argparse
from pathlib import Path
from typing import Any

from ..data.loading import join_splits, open_source
from ..data.splits import split_named
from ..evaluation.predictions_file import SUFFIXES, write_predictions
from ..evaluation.scoring import evaluate_in_detail
from ..formatting import figure, interval
from ..inference.loading import options_for_model, training_data_of
from ..jsonfiles import to_json
from ..models.errors import InputError
from .options import add_data_options, add_model_options, check_output_file, data_options, load_model
from .printing import print_table

RELIES = {True: "the model relies on it", False: "no clear reliance"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("data", metavar="DATA", help="a data file or folder, or demo for synthetic data")
    parser.add_argument("--split", help="train, validation, test or all (default: test; all for a new, unsplit table)")
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")
    parser.add_argument("--reliance", action="store_true", help="also score with each modality shuffled between clips")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="write each clip's score, as .csv or .jsonl")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    add_data_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.predictions:
        check_output_file(arguments.predictions, SUFFIXES, arguments.overwrite)
    model, processor = load_model(arguments)
    trained_on = training_data_of(arguments.model, arguments.revision)
    loading = options_for_model(processor, arguments.without) | {"split_seed": trained_on.get("split_seed", 0)}
    data, facts = open_source(arguments.data, **loading | data_options(arguments))
    # Of a table with no splits, the model's own training clips must not be scored, and a new one is scored whole.
    is_new = facts.splits_drawn and facts.fingerprint != trained_on.get("fingerprint")
    split = arguments.split or ("all" if is_new else "test")
    if split == "all":
        clips = join_splits(data)
    elif (split := split_named(split)) in data:
        clips = data[split]
    else:
        raise InputError(f"The data has no {split} split. Choose one with --split: {', '.join(data)} or all.")
    facts.warn()
    options = {"reliance": arguments.reliance, "without": arguments.without, "progress": True}
    report = evaluate_in_detail(model, processor, clips, **options)
    predictions = report.pop("predictions")
    if arguments.predictions:
        write_predictions(arguments.predictions, predictions)
    if arguments.json:
        print(to_json(report))
    else:
        _print(report, f"{len(clips)} clips of {facts.title}, from {report['groups']} videos or speakers", split)


def _print(report: dict[str, Any], title: str, split: str) -> None:
    rows = ([name, figure(report[name]), interval(ends)] for name, ends in report["intervals"].items())
    print_table(title, ["metric", split, "95% interval"], rows)
    if "reliance" in report:
        rows = (
            [
                name,
                figure(each["mae"]),
                figure(each["corr"]),
                interval(each["mae_change"]["interval"]),
                RELIES[each["relies"]],
            ]
            for name, each in report["reliance"].items()
        )
        print()
        print_table(
            "With one modality shuffled", ["shuffled", "mae", "corr", "95% interval of MAE's rise", "verdict"], rows
        )
