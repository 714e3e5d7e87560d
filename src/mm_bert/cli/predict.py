"""Score clips, labelled or not."""

import argparse
import sys
import warnings

from ..data.access import ids_of
from ..data.loading import load_clips
from ..inference.loading import load_trained
from ..inference.prediction import predict
from ..jsonfiles import to_json
from ..models.errors import InputError, InputWarning
from .options import add_data_options, add_model_options, data_options
from .printing import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("inputs", metavar="INPUT", nargs="*", help="data files, or demo for synthetic data")
    parser.add_argument(
        "--text", action="append", default=[], help="a sentence to score by its words; may be repeated"
    )
    parser.add_argument(
        "--json", action="store_true", help="print JSON Lines also on a terminal, as for a pipe or file"
    )
    add_data_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.inputs and not arguments.text:
        raise InputError("There is nothing to score. Give a data file, or --text.")
    model, processor = load_trained(arguments.model, arguments.revision, "cpu" if arguments.cpu else None)
    jobs = [(load_clips(source, **data_options(arguments)), arguments.without) for source in arguments.inputs]
    if arguments.text:
        jobs.append(([{"text": text} for text in arguments.text], list(processor.feature_dims)))
        if lacking := [name for name in processor.feature_dims if name not in arguments.without]:
            warnings.warn(f"--text is scored without the model's {' and '.join(lacking)}.", InputWarning, stacklevel=1)
    for clips, without in jobs:
        scores = predict(model, processor, clips, without=without, progress=True)
        for clip_id, score in zip(ids_of(clips), scores, strict=True):
            if arguments.json or not sys.stdout.isatty():
                print(to_json({"id": clip_id, "score": round(score, 6)}))
            else:
                print(f"{score:+.3f}  {printable(clip_id)}")
