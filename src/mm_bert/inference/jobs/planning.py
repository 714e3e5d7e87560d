"""Scores many recordings, a few at a time on all of the CPU's cores. A file that fails costs no other its score."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np

from ...data.seen.marks import digest, recording_hash
from ...errors import InputError
from ...libraries.threads import map_on_threads
from ...media.sidecars import sidecars_of
from ..feature_checks import require_extractors
from ..prediction import Prediction
from ..predictor import Predictor
from ..scoring import ScoringOptions
from .sources import RecordingJob

FILES_AT_ONCE = 16
LONG_FILE = 120  # seconds; such a file's own utterances keep the cores busy


class Outcome(NamedTuple):
    predictions: list[Prediction]  # one, or one for each channel
    error: InputError | None = None


def score_recordings(
    predictor: Predictor, jobs: Sequence[RecordingJob], options: ScoringOptions, speakers: int | None = None
) -> Iterator[Outcome]:
    """In the jobs' order."""
    if not jobs:
        return
    from ...media.extractor import duration_of  # it needs the media extra

    # A fault of the model's is no fault of a file's.
    supplied = {name for job in jobs if job.clip for name in job.clip.arrays}
    require_extractors(predictor.processor, [*options.get("without", ()), *supplied])
    extractor = predictor.recording_scorer.extractor
    extractor.load(extractor.parts_for(None if any(job.text is None for job in jobs) else ""))

    def is_long(job: RecordingJob) -> bool:
        with suppress(InputError):
            return duration_of(job.recording) > LONG_FILE
        return False

    def score(job: RecordingJob) -> list[Prediction]:
        if job.channels:
            given = job.as_input() | {"speakers": speakers}
            return predictor.recording_scorer.score_channels(given, job.channels, **options)
        return predictor([job.as_input()], speakers=speakers, **options)

    for are_long, run in groupby(jobs, is_long):
        for some in batched(run, 1 if are_long else FILES_AT_ONCE, strict=False):
            yield from map_on_threads(partial(_attempt, predictor, score), some, predictor.model.device)


def score_subtitle_files(
    predictor: Predictor, jobs: Sequence[RecordingJob], options: ScoringOptions
) -> Iterator[Outcome]:
    def score(job: RecordingJob) -> list[Prediction]:
        return predictor({"id": job.id, "subtitles": job.recording.file}, **options)

    return map(partial(_attempt, predictor, score), jobs)


def _attempt(predictor: Predictor, score: Callable[[RecordingJob], list[Prediction]], job: RecordingJob) -> Outcome:
    try:
        return Outcome(score(job))
    except InputError as error:
        target = predictor.model.config.target
        return Outcome([Prediction(target, None, job.id, reason=str(error), channel=job.recording.channel)], error)


def job_key(job: RecordingJob, *settings: object) -> str:
    """Changes with anything that would change the job's rows."""
    recording, file = job.recording, job.recording.file
    files = [file, *sidecars_of(file)] if file else []
    stamps = [(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in files if each.is_file()]
    features = job.clip and [np.asarray(job.clip.read(name), np.float32).tobytes() for name in job.clip.arrays]
    return digest(
        settings,
        job.id,
        job.text,
        job.cells,
        stamps or recording_hash(recording),
        recording.start,
        recording.end,
        recording.channel,
        job.channels,
        features,
    )
