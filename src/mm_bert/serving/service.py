"""Does a server's work on threads. Clips, short recordings and long ones never wait for each other."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from starlette.exceptions import HTTPException

from ..errors import InputError
from ..explanation.contributions import scores_without
from ..inference.prediction import Prediction
from ..inference.predictor import Predictor
from ..media.recording import Recording
from ..processing.processor import Clip
from .arguments import ServingArguments
from .schema import JsonRequest
from .shared_batches import SharedBatches
from .uploads import Upload

SHORT_RECORDING = 60  # seconds
REPORT_EVERY = 0.25  # seconds
LOGGER = logging.getLogger(__name__)


class Job:
    """An upload that is being scored. It is its own `Watcher`."""

    def __init__(self, predictor: Predictor, upload: Upload, explains: bool) -> None:
        self.predictor, self.upload, self.explains = predictor, upload, explains
        self.progress: dict[str, Any] = {"stage": "waiting"}
        self.is_abandoned = False
        self.scores_without: list[dict[str, np.ndarray]] = []  # for each utterance, if it `explains`
        self.prediction: Prediction

    def run(self) -> None:
        self.on_listening()
        self.prediction = self.predictor.score_recording(self.upload.as_input(), self, **self.upload.options)

    def on_listening(self) -> None:
        self._go_on({"stage": "listening"})

    def on_extracted(self, done: int, total: int) -> None:
        self._go_on({"stage": "scoring", "done": done, "total": total})

    def on_scored(self, clips: Sequence[Clip], utterances: Sequence[Prediction]) -> None:
        if self.explains:
            self.scores_without += scores_without(self.predictor.model, self.predictor.processor, clips)

    def _go_on(self, progress: dict[str, Any]) -> None:
        if self.is_abandoned:
            raise CancelledError
        self.progress = progress


class Service:
    def __init__(self, predictor: Predictor, arguments: ServingArguments) -> None:
        model, processor = predictor.model, predictor.processor
        self.batches = SharedBatches(model, processor)
        self.predictor = Predictor(model, processor, predictor.language, self.batches)
        self.arguments = arguments
        # These threads mostly wait for the model, so there is one for each request.
        self.request_threads = ThreadPoolExecutor(arguments.max_requests)
        self.short_lane = ThreadPoolExecutor(1, initializer=partial(_give_way, 5))
        self.long_lane = ThreadPoolExecutor(1, initializer=partial(_give_way, 15))

    async def score_json(self, body: bytes) -> Prediction | list[Prediction]:
        return await asyncio.wrap_future(self.request_threads.submit(self._score_json, body))

    async def follow(self, job: Job) -> AsyncGenerator[dict[str, Any]]:
        """Runs the job, and gives its progress until it is done. To stop early abandons it."""
        work = None
        try:
            lane = await asyncio.to_thread(self._lane_for, [job.upload.as_input()["recording"]])
            work = asyncio.wrap_future(lane.submit(job.run))
            while not (await asyncio.wait([work], timeout=REPORT_EVERY))[0]:
                yield job.progress
            work.result()
        except InputError as error:
            raise InputError(job.upload.named_in(str(error))) from None
        except OSError as error:  # the extractors are downloaded when the first recording comes
            LOGGER.error("Recordings cannot be scored: %s", error)
            raise HTTPException(503, "The server cannot load its models for recordings. Its log says why.") from None
        finally:
            job.is_abandoned = True
            if work:
                work.cancel()

    def close(self) -> None:
        for threads in (self.request_threads, self.short_lane, self.long_lane):
            threads.shutdown(wait=False, cancel_futures=True)
        self.batches.close()

    def _score_json(self, body: bytes) -> Prediction | list[Prediction]:
        request = JsonRequest.from_body(body, self.arguments.max_inputs)
        inputs = request.as_inputs(self.predictor.processor.feature_columns)
        score = partial(self.predictor, inputs, **request.parameters.model_dump())
        recordings = [each["recording"] for each in inputs if "recording" in each]
        results = self._lane_for(recordings).submit(score).result() if recordings else score()
        return results if isinstance(request.inputs, list) else results[0]

    def _lane_for(self, recordings: Sequence[Recording]) -> ThreadPoolExecutor:
        from ..media.extractor import duration_of  # it needs the media extra

        seconds, most = sum(map(duration_of, recordings)), self.arguments.max_minutes
        if seconds > 60 * most:
            raise HTTPException(413, f"The recording lasts {seconds / 60:.1f} minutes, past the limit of {most:g}.")
        return self.short_lane if seconds <= SHORT_RECORDING else self.long_lane


def _give_way(niceness: int) -> None:
    if sys.platform == "linux":  # elsewhere, this would slow the whole process and not one thread
        with suppress(OSError):
            os.nice(niceness)
