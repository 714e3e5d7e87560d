"""Write a page that shows what a model made of clips or of a recording."""

import argparse
from pathlib import Path

from ..data.loading import load_clips
from ..errors import InputError
from ..explanation.page import explain, is_our_page
from ..files.outputs import check_output_file
from ..media.recording import is_media_file
from .options import add_data_options, add_model_options, given, load_model, loading_options, refuse_data_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser, can_leave_out=False)
    parser.add_argument("input", metavar="INPUT", help="a data file or a recording, or the synthetic demo")
    parser.add_argument("--output", required=True, type=Path, metavar="PAGE", help="the .html file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    parser.add_argument("--id", action="append", default=[], help="a clip to explain; may be repeated")
    parser.add_argument(
        "--limit", type=int, default=argparse.SUPPRESS, metavar="N", help="clips or utterances to show (default: 6)"
    )
    add_data_options(parser, has_labels=False)


def run(arguments: argparse.Namespace) -> None:
    check_output_file(arguments.output, (".html", ".htm"), is_our_page, arguments.overwrite, [arguments.input])
    if arguments.id and "limit" in arguments:
        raise InputError("--limit has no effect beside --id. Leave one out.")
    model, processor = load_model(arguments)
    if is_media_file(arguments.input):
        refuse_data_options(arguments, "a recording", allowed=["channel"])
        inputs = {"path": arguments.input, **given(arguments, ["channel"])}
    else:
        inputs = load_clips(arguments.input, **loading_options(arguments, processor))
    options = given(arguments, ["limit", "allow_unlike_features"])
    explain(model, processor, inputs, arguments.output, ids=arguments.id, **options)
    print(arguments.output)
