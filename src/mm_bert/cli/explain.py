"""Write a page that shows what a model made of clips or of a recording."""

import argparse
from pathlib import Path

from ..data.loading import load_clips
from ..inference.explanation_page import explain
from ..inference.loading import options_for_model
from ..media.recording import is_media_file
from .options import add_data_options, add_model_options, check_output_file, data_options, given, load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser, can_leave_out=False)
    parser.add_argument("input", metavar="INPUT", help="a data file or a recording, or the synthetic demo")
    parser.add_argument("--output", required=True, type=Path, metavar="PAGE", help="the .html file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    parser.add_argument("--id", action="append", default=[], help="a clip to explain; may be repeated")
    parser.add_argument(
        "--limit", type=int, default=argparse.SUPPRESS, metavar="N", help="clips or utterances to show (default: 6)"
    )
    add_data_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_output_file(arguments.output, (".html", ".htm"), arguments.overwrite)
    model, processor = load_model(arguments)
    options = options_for_model(processor) | data_options(arguments)
    if is_media_file(arguments.input):
        inputs = {"path": arguments.input, "channel": options.get("channel")}
    else:
        inputs = load_clips(arguments.input, **options)
    explain(model, processor, inputs, arguments.output, ids=arguments.id, **given(arguments, ["limit"]))
    print(arguments.output)
