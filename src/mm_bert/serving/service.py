"""Does a server's work on threads. Clips, short recordings and long ones never wait for each other."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..errors import InputError
from ..explanation.contributions import scores_without
from ..inference.prediction import Prediction
from ..inference.predictor import Predictor
from ..inference.watcher import Watcher
from ..media.recording import Recording
from ..processing.processor import Clip
from .arguments import SMALL_BODY, ServingArguments
from .lanes import Lane, until_hang_up
from .schema import JsonRequest
from .shared_batches import SharedBatches
from .uploads import Upload

SHORT_RECORDING = 60  # seconds
LARGE_BODY = 2**22  # bytes
LOGGER = logging.getLogger(__name__)

type Answer = Prediction | list[Prediction]


class Job(Watcher):
    """An upload that is being scored."""

    def __init__(self, predictor: Predictor, upload: Upload, explains: bool) -> None:
        self.predictor, self.upload, self.explains = predictor, upload, explains
        self.progress: dict[str, Any] = {"stage": "waiting"}
        self.scores_without: list[dict[str, np.ndarray]] = []  # for each utterance, if it `explains`

    def run(self) -> Prediction:
        self.on_listening()
        whole = self.predictor.score_recording(self.upload.as_input(), self, **self.upload.options)
        for each in (whole, *whole.utterances):
            each.warnings = list(map(self.upload.named_in, each.warnings))
            each.reason = each.reason and self.upload.named_in(each.reason)
        return whole

    def on_listening(self) -> None:
        super().on_listening()
        self.progress = {"stage": "listening"}

    def on_extracted(self, done: int, total: int) -> None:
        self.progress = {"stage": "scoring", "done": done, "total": total}

    def on_scored(self, clips: Sequence[Clip]) -> None:
        if self.explains:
            self.scores_without += scores_without(self.predictor.model, self.predictor.processor, clips)


class Service:
    def __init__(self, predictor: Predictor, arguments: ServingArguments) -> None:
        model, processor = predictor.model, predictor.processor
        self.batches = SharedBatches(model, processor)
        self.predictor = Predictor(model, processor, predictor.language, self.batches)
        self.arguments = arguments
        # A small request mostly waits for the model, so each has a thread. A body grows when it is parsed, so the
        # larger ones stay unparsed until one of a few threads is free.
        self.small_bodies, self.medium_bodies, self.large_bodies = Lane(arguments.max_requests), Lane(8), Lane(1)
        self.short_recordings, self.long_recordings = Lane(1, niceness=5), Lane(1, niceness=15)

    async def score_json(self, request: Request) -> Answer:
        body = await request.body()
        size = len(body)
        lane = (
            self.small_bodies
            if size <= SMALL_BODY
            else self.medium_bodies
            if size <= LARGE_BODY
            else self.large_bodies
        )
        async with until_hang_up(request):
            found = await lane.run(partial(self._score_unless_recorded, body))
            return await self._score_recordings(*found) if isinstance(found, tuple) else found

    async def score_upload(self, job: Job) -> Prediction:
        try:
            return await self._score_recordings([job.upload.as_input()["recording"]], job.run)
        except InputError as error:
            raise InputError(job.upload.named_in(str(error))) from None

    def close(self) -> None:
        self.batches.close()

    def _score_unless_recorded(self, body: bytes) -> Answer | tuple[list[Recording], Callable[[], Answer]]:
        """Waveforms belong in a lane for recordings, so they come back with the function that scores the request."""
        request = JsonRequest.from_body(body, self.arguments.max_inputs)
        inputs = request.as_inputs(self.predictor.processor.feature_columns)
        options, is_list = request.parameters.model_dump(), isinstance(request.inputs, list)

        def score() -> Answer:
            results = self.predictor(inputs, **options)
            return results if is_list else results[0]

        recordings = [each["recording"] for each in inputs if "recording" in each]
        return (recordings, score) if recordings else score()

    async def _score_recordings[Result](self, recordings: Sequence[Recording], score: Callable[[], Result]) -> Result:
        try:
            lane = await asyncio.to_thread(self._lane_for, recordings)
            return await lane.run(score)
        except OSError as error:  # the extractors are downloaded when the first recording comes
            LOGGER.error("Recordings cannot be scored: %s", error)
            raise HTTPException(503, "The server cannot load its models for recordings. Its log says why.") from None

    def _lane_for(self, recordings: Sequence[Recording]) -> Lane:
        from ..media.extractor import duration_of  # it needs the media extra

        seconds, most = sum(map(duration_of, recordings)), self.arguments.max_minutes
        if seconds > 60 * most:
            raise HTTPException(413, f"The recording lasts {seconds / 60:.1f} minutes, past the limit of {most:g}.")
        return self.short_recordings if seconds <= SHORT_RECORDING else self.long_recordings
