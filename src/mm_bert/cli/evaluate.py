"""Score a trained model against labelled data."""

import argparse
import json
from pathlib import Path

from transformers.utils import cached_file

from ..data.facts import DataFacts
from ..data.loading import join_splits, open_source
from ..data.splits import split_named
from ..evaluation.scoring import evaluate
from ..inference.loading import load_trained
from ..jsonfiles import to_json
from ..models.errors import InputError
from ..training.output import METRICS_FILE
from .options import add_data_options, add_model_options, data_options
from .printing import print_metrics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("data", metavar="DATA", help="a data file or folder, or demo for synthetic data")
    parser.add_argument("--split", help="train, validation, test or all (default: test; all for a new, unsplit table)")
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")
    add_data_options(parser)


def run(arguments: argparse.Namespace) -> None:
    model, processor = load_trained(arguments.model, arguments.revision, "cpu" if arguments.cpu else None)
    data, facts = open_source(arguments.data, **data_options(arguments))
    split = arguments.split or ("all" if facts.splits_drawn and not _was_trained_on(facts, arguments) else "test")
    if split == "all":
        clips = join_splits(data)
    elif (split := split_named(split)) in data:
        clips = data[split]
    else:
        raise InputError(f"The data has no {split} split. Choose one with --split: {', '.join(data)} or all.")
    facts.warn()
    metrics = evaluate(model, processor, clips, without=arguments.without, progress=True)
    if arguments.json:
        print(to_json(metrics))
    else:
        print_metrics(f"{len(clips)} clips of {facts.title}", {split: metrics})


def _was_trained_on(facts: DataFacts, arguments: argparse.Namespace) -> bool:
    """Of a table with no splits, the model's own training clips must not be scored, and a new one is scored whole."""
    file = cached_file(
        arguments.model, METRICS_FILE, revision=arguments.revision, _raise_exceptions_for_missing_entries=False
    )
    return file is not None and json.loads(Path(file).read_text())["data"]["fingerprint"] == facts.fingerprint
