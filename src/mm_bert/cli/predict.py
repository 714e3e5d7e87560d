"""Score data files, recordings or sentences."""

import argparse
import sys
import warnings
from typing import Any

from ..data.loading import load_clips
from ..formatting import printable
from ..inference.loading import options_for_model
from ..inference.pipeline import MultimodalSentimentPipeline
from ..jsonfiles import to_json
from ..media.recording import is_media_file
from ..models.errors import InputError, InputWarning, name_some
from .options import add_data_options, add_model_options, data_options, load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("inputs", metavar="INPUT", nargs="*", help="data files or recordings, or the synthetic demo")
    parser.add_argument("--text", action="append", default=[], help="a sentence to score; may be repeated")
    parser.add_argument("--json", action="store_true", help="print JSON Lines on a terminal too, as for a pipe")
    add_data_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.inputs and not arguments.text:
        raise InputError("There is nothing to score. Give a data file, a recording, or --text.")
    model, processor = load_model(arguments)
    scorer = MultimodalSentimentPipeline(model, processor=processor, device=model.device, without=arguments.without)
    options = options_for_model(processor, arguments.without) | data_options(arguments)
    if any(map(is_media_file, arguments.inputs)):
        scorer.recording_scorer.extractor.load()  # a fault of the model's is no fault of a file's

    failed = []
    for source in arguments.inputs:
        if not is_media_file(source):
            _print(scorer(load_clips(source, **options), progress=True), arguments.json)
            continue
        try:
            _print(
                scorer([{"id": source, "path": source, "channel": options.get("channel")}], progress=True),
                arguments.json,
            )
        except InputError as error:
            if len(arguments.inputs) == 1:
                raise
            warnings.warn(str(error), InputWarning, stacklevel=1)
            failed.append(source)
    _print(scorer([{"id": str(index), "text": text} for index, text in enumerate(arguments.text)]), arguments.json)
    if failed:
        raise InputError(f"{len(failed)} of {len(arguments.inputs)} inputs could not be scored: {name_some(failed)}.")


def _print(results: list[dict[str, Any]], as_json: bool) -> None:
    for result in results:
        if as_json or not sys.stdout.isatty():
            print(to_json(result))
            continue
        print(_line(result, result["id"]))
        for utterance in result.get("utterances", ()):
            print(
                "   ", _line(utterance, f"{utterance['start']:.1f} to {utterance['end']:.1f} s: {utterance['text']}")
            )
    sys.stdout.flush()


def _line(result: dict[str, Any], name: str) -> str:
    missing = f" (no {', no '.join(result['missing'])})" if "missing" in result else ""
    return f"{result['score']:+.2f}  {result['label']:8}  {printable(name)}{missing}"
