"""Runs `mm-bert distill`."""

import argparse

from ..distillation.run import distill
from .options import check_revision, data_options, data_source, names_a_split, training_settings
from .train import print_run


def run(arguments: argparse.Namespace) -> None:
    check_revision(arguments.teacher, arguments.revision)
    named = [word for word in arguments.data if names_a_split(word)]
    data = [data_source(named), *(word for word in arguments.data if word not in named)] if named else arguments.data
    options = data_options(arguments) | training_settings(arguments)
    print_run(distill(arguments.teacher, data, arguments.output, revision=arguments.revision, **options), arguments)
