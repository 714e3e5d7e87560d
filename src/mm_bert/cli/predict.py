"""Runs `mm-bert predict`."""

import argparse
from contextlib import nullcontext
from functools import partial

from ..errors import InputError
from ..files.outputs import check_output_file
from ..files.results import SUFFIXES, is_results_file
from ..inference.jobs.journal import journal_for
from ..inference.jobs.runner import JobRunner, model_stamp, require_no_failures
from ..inference.jobs.sources import RecordingJob, jobs_for
from ..inference.predictor import Predictor
from ..inference.scoring import ScoringOptions
from ..inference.speakers import check_speaker_count
from .options import given, load_model, loading_options, refuse_data_options
from .printing import print_prediction, print_speakers


def run(arguments: argparse.Namespace) -> None:
    _check(arguments)
    model, processor = load_model(arguments)
    options = loading_options(arguments, processor)
    jobs = jobs_for(
        arguments.inputs, arguments.text, processor, options, arguments.by_speaker, bool(model.config.context)
    )
    has_recordings = any(type(job) is RecordingJob for job in jobs)
    if not has_recordings and (options.get("channel") == "each" or arguments.reads):
        raise InputError(
            "--channel each and --language have no effect without recordings, or on a table of turns. Leave them out."
        )
    if not has_recordings and arguments.speakers:
        raise InputError("--speakers has no effect without recordings, or on a table of turns. Leave it out.")

    with journal_for(arguments.output) if arguments.output else nullcontext() as journal:
        runner = JobRunner(
            predictor=Predictor(model, processor, arguments.reads),
            options=ScoringOptions(without=arguments.without, allow_unlike_features=arguments.allow_unlike_features),
            show=partial(print_speakers if arguments.by_speaker else print_prediction, as_json=arguments.json),
            journal=journal,
            model_stamp=model_stamp(arguments.model, arguments.revision, arguments.reads),
            unit="speaker" if arguments.by_speaker else "utterance" if arguments.utterances else "file",
            speakers=arguments.speakers,
            **given(arguments, ["skip_missing", "skip_failed"]),
        )
        failed = runner.score(jobs)
    if arguments.output:
        print(arguments.output)
    require_no_failures(failed, jobs)


def _check(arguments: argparse.Namespace) -> None:
    if not arguments.inputs and not arguments.text:
        raise InputError("There is nothing to score. Give a recording, a folder, a data file, or --text.")
    check_speaker_count(arguments.speakers)
    if arguments.text and arguments.by_speaker:
        raise InputError(
            "--by-speaker needs recordings, subtitles or conversations, and --text has no speaker. Leave one out."
        )
    if not arguments.inputs:
        refuse_data_options(arguments, "--text", allowed=["skip_failed"])
    if arguments.output and arguments.json:
        raise InputError("--json has no effect beside --output. Name a .jsonl file.")
    if arguments.output:
        inputs = [*arguments.inputs, *getattr(arguments, "features", {}).values()]
        check_output_file(arguments.output, SUFFIXES, is_results_file, arguments.overwrite, inputs)
    elif arguments.utterances or arguments.overwrite:
        raise InputError("--utterances and --overwrite have no effect without --output. Leave them out.")
