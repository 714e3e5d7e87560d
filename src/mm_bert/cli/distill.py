"""Train a small, fast student on a teacher's scores and on the labels."""

import argparse
from pathlib import Path

from ..distillation.run import distill
from .options import add_data_options, check_revision, data_options, data_source, names_a_split
from .train import print_run
from .training_options import add_training_options, training_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("teacher", metavar="TEACHER", help="the folder or Hub id of a model or of a text classifier")
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="+",
        help="labelled data, as for train; then any further data, which may be unlabelled, or text alone",
    )
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder for the student")
    parser.add_argument("--revision", default="main", help="the teacher's Hub branch, tag or commit")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_data_options(parser)
    add_training_options(parser)
    parser.epilog = "The recipe is fast by default, and the model and its architecture are the teacher's."


def run(arguments: argparse.Namespace) -> None:
    check_revision(arguments.teacher, arguments.revision)
    named = [word for word in arguments.data if names_a_split(word)]
    data = [data_source(named), *(word for word in arguments.data if word not in named)] if named else arguments.data
    options = data_options(arguments) | training_settings(arguments)
    print_run(distill(arguments.teacher, data, arguments.output, revision=arguments.revision, **options), arguments)
