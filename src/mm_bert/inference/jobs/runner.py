"""Scores a list of jobs in order, and passes on each result as soon as it is ready."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ...data.access import column_of
from ...data.wholes import Wholes
from ...errors import InputError, InputWarning, name_some
from ..prediction import Prediction
from ..predictor import Predictor
from ..scoring import ScoringOptions
from .joined_turns import joined_turns
from .journal import Journal
from .planning import job_key, score_recordings, score_subtitle_files
from .result_rows import Unit, rows_of
from .sources import ClipsJob, Job, RecordingJob, SubtitlesJob


@dataclass(kw_only=True)
class JobRunner:
    """Results go to the `journal` if there is one, and otherwise to `show`."""

    predictor: Predictor
    options: ScoringOptions
    show: Callable[[Prediction], None]
    journal: Journal | None = None
    model_stamp: object = None  # a journal's rows are used again only while this stays the same
    unit: Unit = "file"  # what each of the journal's rows is about
    speakers: int | None = None  # in each recording
    skip_missing: bool = False
    skip_failed: bool = False

    def score(self, jobs: Sequence[Job]) -> list[Prediction]:
        """Returns the predictions of the inputs that failed, except those that are to be skipped."""
        failed = []
        for kind, run in groupby(jobs, type):
            some: list[Any] = list(run)
            if kind is not ClipsJob:
                failed += self._score_files(some, is_alone=len(jobs) == 1)
            else:
                for job in some:
                    failed += self._score_clips(job)
        return failed

    def _score_clips(self, job: ClipsJob) -> list[Prediction]:
        predictions, wholes = self.predictor(job.clips, **self.options | {"progress": True}), Wholes(job.clips)
        texts = wholes.of_firsts(column_of(job.clips, "text"))
        worded = [
            each if each.utterances else replace(each, text=text)
            for each, text in zip(predictions, texts, strict=True)
        ]
        if self.unit == "speaker":
            reports = joined_turns(job, worded)
        else:
            cells = (job.rows[name].cells if name in job.rows else {} for name in wholes.ids)
            reports = list(zip(worded if self.journal else predictions, cells, strict=True))
        for prediction, own_cells in reports:
            self._report([prediction], own_cells)
        return [each for each in predictions if each.scores is None and not self.skip_failed]

    def _score_files(self, jobs: list[RecordingJob], is_alone: bool) -> list[Prediction]:
        journal, failed = self.journal, []
        settings = (self.model_stamp, self.options, self.unit, self.speakers)
        keys = [job_key(job, settings) if journal else "" for job in jobs]
        finished = journal.finished if journal else {}
        waiting = [job for job, key in zip(jobs, keys, strict=True) if key not in finished]
        options: ScoringOptions = self.options | {"progress": is_alone}
        if isinstance(jobs[0], SubtitlesJob):
            outcomes = score_subtitle_files(self.predictor, waiting, options)
        else:
            outcomes = score_recordings(self.predictor, waiting, options, self.speakers)
        is_hidden = None if journal and not is_alone else True
        for job, key in zip(tqdm(jobs, "Scoring", unit="file", disable=is_hidden), keys, strict=True):
            if journal and key in finished:
                journal.reuse(key)
                continue
            predictions, error = next(outcomes)
            if error and not is_alone:
                warnings.warn(str(error), InputWarning, stacklevel=1)
            if error and not self._is_skipped(job):
                failed += predictions
            if journal or not error:
                self._report(predictions, job.cells, None if error else key)
        return failed

    def _is_skipped(self, job: RecordingJob) -> bool:
        is_missing = job.recording.file is not None and not job.recording.file.is_file()
        return self.skip_missing if is_missing else self.skip_failed

    def _report(self, predictions: list[Prediction], cells: dict[str, Any], key: str | None = None) -> None:
        if self.journal:
            self.journal.add([row for each in predictions for row in rows_of(each, cells, self.unit)], key)
        else:
            for each in predictions:
                self.show(each)


def model_stamp(name: str, revision: str, language: str | None) -> object:
    """Changes when another model is named, or when the model's folder is trained into again."""
    weights = sorted(Path(name).glob("model*")) + sorted(Path(name).glob("adapter*"))
    return name, revision, language, [file.stat().st_mtime_ns for file in weights]


def require_no_failures(failed: Sequence[Prediction], jobs: Sequence[Job]) -> None:
    if not failed:
        return
    inputs = sum(len(Wholes(job.clips).ids) if isinstance(job, ClipsJob) else 1 for job in jobs)
    if inputs == 1:
        raise InputError(failed[0].reason)
    raise InputError(
        f"{len(failed)} of {inputs} inputs could not be scored: {name_some([each.id for each in failed])}."
    )
