"""Score data files, recordings or sentences."""

import argparse
import sys
import warnings
from functools import partial

from ..data.loading import load_clips
from ..data.options import load_each
from ..errors import InputError, InputWarning, name_some
from ..formatting import printable
from ..inference.feature_checks import require_extractors
from ..inference.prediction import Prediction
from ..inference.predictor import Predictor
from ..jsonfiles import to_json
from ..media.recording import is_media_file
from .options import add_data_options, add_model_options, given, load_model, loading_options, refuse_data_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("inputs", metavar="INPUT", nargs="*", help="data files or recordings, or the synthetic demo")
    parser.add_argument("--text", action="append", default=[], help="a sentence to score; may be repeated")
    parser.add_argument("--json", action="store_true", help="print JSON Lines on a terminal too, as for a pipe")
    add_data_options(parser, has_labels=False)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.inputs and not arguments.text:
        raise InputError("There is nothing to score. Give a data file, a recording, or --text.")
    sources = [source for source in arguments.inputs if not is_media_file(source)]
    has_recordings = len(sources) < len(arguments.inputs)
    if not sources:
        refuse_data_options(arguments, *(("a recording", ["channel"]) if has_recordings else ("--text", [])))
    model, processor = load_model(arguments)
    predictor = Predictor(model, processor)
    scorer = partial(predictor, without=arguments.without, allow_unlike_features=arguments.allow_unlike_features)
    if has_recordings:  # a fault of the model's is no fault of a file's
        require_extractors(processor, arguments.without)
        predictor.recording_scorer.extractor.load()

    used_elsewhere = ["channel"] if has_recordings else []
    tables = dict(
        zip(
            sources, load_each(load_clips, sources, loading_options(arguments, processor), used_elsewhere), strict=True
        )
    )
    failed = []
    for source in arguments.inputs:
        if source in tables:
            _print(scorer(tables[source], progress=True), arguments.json)
            continue
        try:
            recording = {"id": source, "path": source, **given(arguments, ["channel"])}
            _print(scorer([recording], progress=True), arguments.json)
        except InputError as error:
            if len(arguments.inputs) == 1:
                raise
            warnings.warn(str(error), InputWarning, stacklevel=1)
            failed.append(source)
    _print(scorer([{"id": str(index), "text": text} for index, text in enumerate(arguments.text)]), arguments.json)
    if failed:
        raise InputError(f"{len(failed)} of {len(arguments.inputs)} inputs could not be scored: {name_some(failed)}.")


def _print(results: list[Prediction], as_json: bool) -> None:
    for result in results:
        if as_json or not sys.stdout.isatty():
            print(to_json(result.to_dict()))
            continue
        print(_line(result, result.id))
        for utterance in result.utterances:
            print("   ", _line(utterance, f"{utterance.start:.1f} to {utterance.end:.1f} s: {utterance.text}"))
    sys.stdout.flush()


def _line(result: Prediction, name: str) -> str:
    missing = f" (no {', no '.join(result.missing)})" if result.missing else ""
    return printable(f"{result.headline}  {name}{missing}")
