"""Put a model behind a URL, with a page to try it in."""

import argparse

from ..inference.predictor import Predictor
from ..serving.arguments import ServingArguments
from ..settings import settings_of
from .options import add_model_source, add_setting, given, load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_source(parser)
    parser.add_argument("--cpu", action="store_true", help="use the CPU even where there is a GPU")
    parser.add_argument(
        "--language", metavar="CODE", help="the language that the model reads (default: its own, or en)"
    )
    for entry in settings_of(ServingArguments):
        add_setting(parser, entry, entry.default)


def run(arguments: argparse.Namespace) -> None:
    from ..serving.run import serve  # it needs the serve extra

    serving = ServingArguments(**given(arguments, (entry.name for entry in settings_of(ServingArguments))))
    serve(Predictor(*load_model(arguments), arguments.language), serving)
