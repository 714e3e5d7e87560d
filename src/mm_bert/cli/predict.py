"""Runs `mm-bert predict`."""

import argparse
import warnings
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ..data.access import column_of
from ..data.options import load_each
from ..data.wholes import Wholes
from ..errors import InputError, InputWarning, name_some
from ..files.outputs import check_output_file
from ..files.results import SUFFIXES, is_results_file
from ..inference.jobs.journal import Journal, journal_for
from ..inference.jobs.planning import job_key, score_recordings
from ..inference.jobs.result_rows import rows_of
from ..inference.prediction import Prediction
from ..inference.predictor import Predictor
from ..inference.scoring import ScoringOptions
from ..inference.sources import ClipsJob, RecordingJob, each_channel, jobs_of
from .options import given, load_model, loading_options, refuse_data_options
from .printing import print_prediction


def run(arguments: argparse.Namespace) -> None:
    _check(arguments)
    model, processor = load_model(arguments)
    options = loading_options(arguments, processor)
    splits_channels = options.get("channel") == "each"
    if splits_channels:
        del options["channel"]
    # A row of text can fail too, so --skip-failed suits any input.
    by_input = load_each(partial(jobs_of, processor=processor), arguments.inputs, options, ["skip_failed"])
    jobs = [job for some in by_input for job in some]
    if not any(isinstance(job, RecordingJob) for job in jobs) and (splits_channels or arguments.reads):
        raise InputError("--channel each and --language have no effect without recordings. Leave them out.")
    if splits_channels:
        jobs = [each for job in jobs for each in (each_channel(job) if isinstance(job, RecordingJob) else [job])]
    if arguments.text:
        jobs.append(ClipsJob([{"id": str(index), "text": text} for index, text in enumerate(arguments.text)], []))

    with journal_for(arguments.output) if arguments.output else nullcontext() as journal:
        failed = _Run(Predictor(model, processor, arguments.reads), arguments, journal).score(jobs)
    if arguments.output:
        print(arguments.output)
    if not failed:
        return
    inputs = sum(len(Wholes(job.clips).ids) if isinstance(job, ClipsJob) else 1 for job in jobs)
    if inputs == 1:
        raise InputError(failed[0].reason)
    raise InputError(
        f"{len(failed)} of {inputs} inputs could not be scored: {name_some([each.id for each in failed])}."
    )


def _check(arguments: argparse.Namespace) -> None:
    if not arguments.inputs and not arguments.text:
        raise InputError("There is nothing to score. Give a recording, a folder, a data file, or --text.")
    if not arguments.inputs:
        refuse_data_options(arguments, "--text", allowed=["skip_failed"])
    if arguments.output and arguments.json:
        raise InputError("--json has no effect beside --output. Name a .jsonl file.")
    if arguments.output:
        inputs = [*arguments.inputs, *getattr(arguments, "features", {}).values()]
        check_output_file(arguments.output, SUFFIXES, is_results_file, arguments.overwrite, inputs)
    elif arguments.utterances or arguments.overwrite:
        raise InputError("--utterances and --overwrite have no effect without --output. Leave them out.")


class _Run:
    def __init__(self, predictor: Predictor, arguments: argparse.Namespace, journal: Journal | None) -> None:
        self.predictor, self.arguments, self.journal = predictor, arguments, journal
        self.options = ScoringOptions(without=arguments.without, allow_unlike_features=arguments.allow_unlike_features)
        files = sorted(Path(arguments.model).glob("model*")) + sorted(Path(arguments.model).glob("adapter*"))
        chosen = given(arguments, ["model", "revision", "reads", "utterances"])
        self.settings = (chosen, self.options, [file.stat().st_mtime_ns for file in files])

    def score(self, jobs: list[Any]) -> list[Prediction]:
        """Gives those that failed."""
        failed = []
        for are_recordings, run in groupby(jobs, lambda job: isinstance(job, RecordingJob)):
            some = list(run)
            if are_recordings:
                failed += self._score_recordings(some, is_alone=len(jobs) == 1)
            else:
                for job in some:
                    failed += self._score_clips(job)
        return failed

    def _score_clips(self, job: ClipsJob) -> list[Prediction]:
        predictions, wholes = self.predictor(job.clips, **self.options | {"progress": True}), Wholes(job.clips)
        texts = wholes.of_firsts(column_of(job.clips, "text"))
        for prediction, text, cells in zip(predictions, texts, job.cells or [{}] * len(texts), strict=True):
            self._report(
                replace(prediction, text=text) if self.journal and not prediction.utterances else prediction, cells
            )
        is_skipped = getattr(self.arguments, "skip_failed", False)
        return [each for each in predictions if each.scores is None and not is_skipped]

    def _score_recordings(self, jobs: list[RecordingJob], is_alone: bool) -> list[Prediction]:
        journal, failed = self.journal, []
        keys = [job_key(job, self.settings) if journal else "" for job in jobs]
        finished = journal.finished if journal else {}
        waiting = [job for job, key in zip(jobs, keys, strict=True) if key not in finished]
        outcomes = score_recordings(self.predictor, waiting, self.options | {"progress": is_alone})
        is_hidden = None if journal and not is_alone else True
        for job, key in zip(tqdm(jobs, "Scoring", unit="file", disable=is_hidden), keys, strict=True):
            if journal and key in finished:
                journal.reuse(key)
                continue
            prediction, error = next(outcomes)
            if error and not is_alone:
                warnings.warn(str(error), InputWarning, stacklevel=1)
            if error and not self._is_skipped(job):
                failed.append(prediction)
            if journal or not error:
                self._report(prediction, job.cells, None if error else key)
        return failed

    def _is_skipped(self, job: RecordingJob) -> bool:
        is_missing = job.recording.file is not None and not job.recording.file.is_file()
        return getattr(self.arguments, "skip_missing" if is_missing else "skip_failed", False)

    def _report(self, prediction: Prediction, cells: dict[str, Any], key: str | None = None) -> None:
        if self.journal:
            self.journal.add(rows_of(prediction, cells, self.arguments.utterances), key)
        else:
            print_prediction(prediction, self.arguments.json)
