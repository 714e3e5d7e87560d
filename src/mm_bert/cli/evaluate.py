"""Score a trained model against labelled data."""

import argparse
from pathlib import Path
from typing import Any

from ..data.access import subset
from ..data.facts import DataFacts
from ..data.labels import scale_for_model
from ..data.loading import join_splits, open_source, require_label_column
from ..data.options import load_each
from ..data.splits import split_named
from ..evaluation.predictions_file import SIGNATURE, SUFFIXES, write_predictions
from ..evaluation.scoring import report_on
from ..evaluation.unseen import choose_clips
from ..formatting import figure, interval
from ..inference.loading import training_data_of
from ..jsonfiles import to_json
from ..models.errors import InputError
from ..outputs import check_output_file
from .options import add_data_options, add_model_options, given, load_model, loading_options
from .printing import print_table

RELIES = {True: "the model relies on it", False: "no clear reliance"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("data", metavar="DATA", help="a data file or folder, or demo for synthetic data")
    parser.add_argument(
        "--split",
        help="train, validation, test or all (default: test, or all if unsplit, less the clips that were seen)",
    )
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")
    parser.add_argument("--reliance", action="store_true", help="also score with each modality shuffled between clips")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="write each clip's score, as .csv or .jsonl")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if an earlier run wrote it")
    add_data_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.predictions:
        inputs = [arguments.data, *given(arguments, ["transcripts", "folds"]).values()]
        if Path(arguments.data).is_dir():
            inputs += Path(arguments.data).iterdir()
        check_output_file(arguments.predictions, SUFFIXES, SIGNATURE, arguments.overwrite, inputs)
    elif arguments.overwrite:
        raise InputError("--overwrite has no effect without --predictions. Leave it out.")
    asked = arguments.split and ("all" if arguments.split.lower() == "all" else split_named(arguments.split))
    model, processor = load_model(arguments)
    trained_on = training_data_of(arguments.model, arguments.revision)

    def scale_of(facts: DataFacts, clips: Any) -> list[float]:
        require_label_column(facts)
        return scale_for_model(facts, clips, model.config.label_range, getattr(arguments, "label_range", None))

    def load(source: str, **options: Any) -> Any:
        return open_source(source, scale_of, **options)

    options = {"split_seed": trained_on.get("split_seed", 0)} | loading_options(arguments, processor)
    [(data, facts)] = load_each(load, [arguments.data], options, [] if "split_seed" in arguments else ["split_seed"])
    facts.warn()
    everything = join_splits(data)
    chosen = choose_clips(processor, data, facts, asked, trained_on.get("test_fingerprint"))
    scoring = given(arguments, ["without", "allow_unlike_features"]) | {"progress": True}
    clips = subset(everything, chosen.positions)
    report = report_on(model, processor, clips, scale_of(facts, everything), arguments.reliance, scoring)
    report["left_out"] = chosen.left_out
    predictions = report.pop("predictions")
    if arguments.predictions:
        write_predictions(arguments.predictions, predictions)
    if arguments.json:
        print(to_json(report))
        return
    title = f"{len(clips)} clips of {facts.title}, from {report['groups']} videos or speakers"
    title += f" ({chosen.left_out} seen clips are left out)" if chosen.left_out else ""
    _print(report, title, asked or ("unseen" if facts.splits_drawn else "test"))


def _print(report: dict[str, Any], title: str, split: str) -> None:
    rows = (
        [name, figure(report[name]), interval(ends), figure(report["constant_guess"][name])]
        for name, ends in report["intervals"].items()
    )
    print_table(title, ["metric", split, "95% interval", "constant guess"], rows)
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
