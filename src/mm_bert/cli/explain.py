"""Runs `mm-bert explain`."""

import argparse
from typing import Any

from ..data.loading import load_clips
from ..errors import InputError
from ..explanation.page import explain, is_our_page
from ..files.outputs import check_output_file
from ..inference.subtitles import names_subtitles
from ..media.recording import is_media_file
from .options import data_options, given, load_model, loading_options, refuse_data_options


def run(arguments: argparse.Namespace) -> None:
    check_output_file(arguments.output, (".html", ".htm"), is_our_page, arguments.overwrite, [arguments.input])
    if arguments.id and "limit" in arguments:
        raise InputError("--limit has no effect beside --id. Leave one out.")
    model, processor = load_model(arguments)
    if is_media_file(arguments.input):
        refuse_data_options(arguments, "a recording", allowed=["channel"])
        inputs: Any = {"path": arguments.input, **given(arguments, ["channel"])}
    elif names_subtitles(arguments.input) and not arguments.id and not data_options(arguments):
        inputs = arguments.input  # as a conversation; --id and the data options are for a table of its cues
    else:
        inputs = load_clips(arguments.input, **loading_options(arguments, processor))
    options = given(arguments, ["limit", "speakers", "allow_unlike_features"])
    explain(model, processor, inputs, arguments.output, ids=arguments.id, **options)
    print(arguments.output)
