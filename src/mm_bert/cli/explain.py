"""Runs `mm-bert explain`."""

import argparse

from ..data.loading import load_clips
from ..errors import InputError
from ..explanation.page import explain, is_our_page
from ..files.outputs import check_output_file
from ..media.recording import is_media_file
from .options import given, load_model, loading_options, refuse_data_options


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
