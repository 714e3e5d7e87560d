"""Runs `mm-bert serve`."""

import argparse

from ..inference.predictor import Predictor
from ..serving.arguments import ServingArguments
from ..settings import settings_of
from .options import given, load_model


def run(arguments: argparse.Namespace) -> None:
    from ..serving.run import serve  # it needs the serve extra

    serving = ServingArguments(**given(arguments, (entry.name for entry in settings_of(ServingArguments))))
    serve(Predictor(*load_model(arguments), arguments.language), serving)
