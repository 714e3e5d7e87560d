"""Lets requests that come at the same time share the model's batches.

Only the forward pass is shared. Each request is checked and encoded alone, so none can change another's answer.
"""

from collections.abc import Iterable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

import numpy as np

from ..inference.batching import windows
from ..inference.scoring import score_encoded
from ..models.modeling import MMBertPreTrainedModel
from ..processing.padding import Encoded
from ..processing.processor import MMBertProcessor

CLIPS_PER_TURN = 64  # of one request; a large one takes many turns, and small ones get in between


class Turn(NamedTuple):
    clips: list[Encoded]
    scores: Future[np.ndarray]


class SharedBatches:
    """A `ModelRunner` for many threads. Whatever is waiting when the model is free goes into the next round."""

    def __init__(self, model: MMBertPreTrainedModel, processor: MMBertProcessor) -> None:
        self.model, self.processor = model, processor
        self.waiting: SimpleQueue[Turn] = SimpleQueue()
        Thread(target=self._work, name="model", daemon=True).start()

    def __call__(self, chunks: Iterable[list[Encoded]]) -> np.ndarray:
        return np.array([scores for window in windows(chunks) for scores in self._score_window(window)])

    def _score_window(self, window: list[Encoded]) -> np.ndarray:
        order = np.argsort([len(clip["input_ids"]) for clip in window], kind="stable")
        parts = []
        for start in range(0, len(window), CLIPS_PER_TURN):
            turn = Turn([window[index] for index in order[start : start + CLIPS_PER_TURN]], Future())
            self.waiting.put(turn)
            parts.append(turn.scores.result())
        return np.concatenate(parts)[np.argsort(order)]

    def _work(self) -> None:
        while True:
            self._score([self.waiting.get(), *(self.waiting.get() for _ in range(self.waiting.qsize()))])

    def _score(self, turns: list[Turn]) -> None:
        try:
            scores = score_encoded(self.model, self.processor, [turn.clips for turn in turns])
        except Exception as error:
            if len(turns) == 1:
                turns[0].scores.set_exception(error)
            else:  # so that only the request at fault fails
                for turn in turns:
                    self._score([turn])
            return
        for turn, own in zip(turns, np.split(scores, np.cumsum([len(turn.clips) for turn in turns])), strict=False):
            turn.scores.set_result(own)
