"""Runs `mm-bert evaluate`."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import datasets

from ..data.access import Clips
from ..data.facts import DataFacts
from ..data.labels import scoring_target
from ..data.loading import join_splits, open_source, require_label_column
from ..data.options import LABEL_OPTIONS, load_each
from ..data.splits import split_named
from ..data.tables.name_patterns import UnfitPattern
from ..display.formatting import figure, interval, metric_title
from ..display.tables import FigureTable, breakdown_tables
from ..errors import InputError, InputWarning
from ..evaluation.scoring import DAMAGE_LEVELS, report_on
from ..evaluation.unseen import choose_clips
from ..files.json_files import to_json
from ..files.outputs import check_output_file
from ..files.results import SUFFIXES, is_results_file, write_results
from ..hub.loading import training_data_of
from ..inference.feature_checks import check_features
from ..inference.scoring import ScoringOptions
from ..targets.base import Target
from .options import (
    data_source,
    given,
    load_model,
    loading_options,
)
from .parser import PLOT_FILE
from .printing import print_tables

RELIES = {True: "the model relies on it", False: "no clear reliance"}


def run(arguments: argparse.Namespace) -> None:
    source = data_source(arguments.data)
    if arguments.predictions:
        inputs = [*(source.values() if isinstance(source, dict) else arguments.data)]
        inputs += [file for each in inputs if Path(each).is_dir() for file in Path(each).iterdir()]
        inputs += [*given(arguments, ["transcripts", "folds"]).values(), *getattr(arguments, "features", {}).values()]
        check_output_file(arguments.predictions, SUFFIXES, is_results_file, arguments.overwrite, inputs)
    elif arguments.overwrite and not arguments.robustness:
        raise InputError("--overwrite has no effect without --predictions or --robustness. Leave it out.")
    if arguments.robustness:
        from ..evaluation.robustness_plot import draw_robustness, is_our_plot  # Matplotlib takes a while to load

        check_output_file(arguments.plot or PLOT_FILE, [".png"], is_our_plot, arguments.overwrite)
    elif arguments.plot:
        raise InputError("--plot has no effect without --robustness. Leave it out.")
    asked = arguments.split and ("all" if arguments.split.lower() == "all" else split_named(arguments.split))
    model, processor = load_model(arguments)
    if getattr(arguments, "task", model.config.target.task) != model.config.target.task:
        raise InputError(f"The model's task is {model.config.target.task!r}, and --task cannot change it.")
    trained_on = training_data_of(arguments.model, arguments.revision)

    def target_for(facts: DataFacts, clips: Clips) -> Target:
        require_label_column(facts)
        return scoring_target(model.config.target, facts, clips, getattr(arguments, "label_range", None))

    def load(source: Any, **options: Any) -> Any:
        return open_source(source, target_for, **options)

    data, facts = _load_as_trained(load, source, loading_options(arguments, processor), trained_on)
    facts.warn()
    everything = join_splits(data)
    check_features(processor, everything, arguments.without)
    chosen = choose_clips(processor, everything, arguments.model, arguments.revision, splits=data, asked=asked)
    scoring = ScoringOptions(
        without=arguments.without, allow_unlike_features=arguments.allow_unlike_features, progress=True
    )
    target = target_for(facts, everything)
    report = report_on(model, processor, chosen.clips, target, scoring, arguments.reliance, arguments.robustness)
    report["left_out"] = chosen.left_out
    predictions = report.pop("predictions")
    if arguments.predictions:
        write_results(arguments.predictions, lambda: predictions)
    if report.get("robustness"):
        draw_robustness(report, target.main_metric, arguments.plot or PLOT_FILE)
    if arguments.json:
        print(to_json(report))
        return
    title = f"{report['clips']} clips of {facts.title}, from {report['groups']} videos or speakers"
    title += f" ({chosen.left_out} seen clips are left out)" if chosen.left_out else ""
    print_tables(_tables(report, target, title, asked or ("unseen" if facts.splits_drawn else "test")))


def _load_as_trained(
    load: Callable[..., tuple[datasets.DatasetDict, DataFacts]],
    source: Any,
    options: dict[str, Any],
    trained_on: dict[str, Any],
) -> tuple[datasets.DatasetDict, DataFacts]:
    """The options of training count where the user gives none, and where they fit this data."""
    saved = {name: trained_on[name] for name in ("split_seed", *LABEL_OPTIONS) if name in trained_on.keys() - options}
    if options.get("targets") or "label" in options.get("columns", {}):
        saved.pop("label_pattern", None)
    try:
        [(data, facts)] = load_each(load, [source], saved | options, used_elsewhere=saved)
    except UnfitPattern as error:
        if error.what != "label" or "label_pattern" not in saved:
            raise
        message = f"The model's --label-pattern finds no label in {error.name!r}, so the data's own labels are used."
        warnings.warn(message, InputWarning, stacklevel=2)
        return _load_as_trained(load, source, options | {"label_pattern": None}, trained_on)
    if pattern := saved.get("label_pattern"):
        facts.notes.append(
            f"The labels come from the clips' names, by the model's --label-pattern '{pattern}'. For the data's own "
            "labels, use --label-pattern ''."
        )
    return data, facts


def _tables(report: dict[str, Any], target: Target, title: str, split: str) -> Iterator[FigureTable]:
    rows = [
        [name, figure(report[name]), interval(ends), figure(report["constant_guess"][name])]
        for name, ends in report["intervals"].items()
    ]
    yield FigureTable(title, ["metric", split, "95% interval", "constant guess"], rows)
    yield from breakdown_tables(report, "same clips")
    if "reliance" in report:
        main, second = target.main_metric, target.second_metric
        rows = [
            [
                name,
                figure(each[main]),
                figure(each[second]),
                interval(each[f"{main}_change"]["interval"]),
                RELIES[each["relies"]],
            ]
            for name, each in report["reliance"].items()
        ]
        header = ["shuffled", main, second, f"95% interval of the change in {metric_title(main)}", "verdict"]
        yield FigureTable("With one modality shuffled", header, rows)
    if curves := report.get("robustness"):
        main = target.main_metric
        rows = [
            [name, figure(report[main]), *(figure(point[main]) + " *" * point["is_worse"] for point in points)]
            for name, points in curves.items()
        ]
        title = f"The {metric_title(main)} at each level of damage; * marks one that is clearly worse"
        yield FigureTable(title, ["damage", "0", *(f"{level:g}" for level in DAMAGE_LEVELS)], rows)
