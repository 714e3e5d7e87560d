"""Lets requests that come at the same time share the model's batches.

Only the forward pass is shared. Each request is checked and encoded alone, so none can change another's answer.
"""

import math
from collections.abc import Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from threading import Condition, Event, Thread
from typing import Any, NamedTuple

import numpy as np

from ..inference.batching import cost_of, token_budget, windows
from ..inference.scoring import read_batch
from ..libraries.threads import ABANDONED, start_workers, turn_on, worker_count
from ..models.encoder.packed import PACKED_MODEL_TYPES
from ..models.modeling import MMBertPreTrainedModel
from ..processing.padding import Encoded
from ..processing.processor import MMBertProcessor

CLIPS_PER_TURN = 64  # of one request; a large one takes many turns, and small ones get in between
WORTH_A_PASS = 24  # tokens of padding, which cost a CPU as much as a further forward pass


class Waiting(NamedTuple):
    clip: Encoded
    cost: float
    scores: Future[Any]
    abandoned: Event | None


class SharedBatches:
    """A `ModelRunner` for many threads. No clip waits for others to come: a batch forms whenever a worker is free."""

    def __init__(self, model: MMBertPreTrainedModel, processor: MMBertProcessor) -> None:
        self.model, self.processor = model.eval(), processor
        # Twice the usual, since these batches cannot be sorted as well, and hold more padding.
        self.budget = 2 * token_budget(model.device.type, model.config.text_config.hidden_size)
        is_packed = hasattr(model, "backbone") and model.config.text_config.model_type in PACKED_MODEL_TYPES
        self.padding_costs = model.device.type == "cpu" and not is_packed
        self.workers = self.free_workers = worker_count(model.device)
        self.pool = ThreadPoolExecutor(self.workers)
        start_workers(self.pool, self.workers)
        self.queue: list[Waiting] = []
        self.changed, self.is_closed = Condition(), False
        Thread(target=self._hand_out_batches, daemon=True).start()

    def __call__(self, chunks: Iterable[list[Encoded]]) -> np.ndarray:
        scores = []
        for window in windows(chunks):
            own = [Waiting(clip, cost_of(clip), Future(), ABANDONED.get()) for clip in window]
            by_cost = sorted(own, key=lambda each: each.cost)
            for start in range(0, len(own), CLIPS_PER_TURN):
                turn = by_cost[start : start + CLIPS_PER_TURN]
                with self.changed:
                    if self.is_closed:
                        raise CancelledError
                    self.queue += turn
                    self.changed.notify()
                turn[len(turn) // 2].scores.result()  # the next turn is queued before this one runs out
            scores += [each.scores.result() for each in own]
        return np.array(scores)

    def close(self) -> None:
        with self.changed:
            self.is_closed = True
            for each in self.queue:
                each.scores.cancel()
            self.changed.notify()

    def _hand_out_batches(self) -> None:
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.is_closed or (self.queue and self.free_workers))
                if self.is_closed:
                    return self.pool.shutdown(wait=False)
                self._drop_abandoned()
                if not self.queue:
                    continue
                batch = self._take_batch()
                is_all_the_work = self.free_workers == self.workers and not self.queue
                self.free_workers -= 1
            if is_all_the_work:  # this thread has every core, and a worker only its share
                self._work(batch)
            else:
                self.pool.submit(self._work, batch)

    def _drop_abandoned(self) -> None:
        wanted = []
        for each in self.queue:
            if each.abandoned and each.abandoned.is_set():
                each.scores.cancel()
            else:
                wanted.append(each)
        self.queue = wanted

    def _take_batch(self) -> list[Waiting]:
        """The clip that has waited longest, with those of like length. Other free workers are left their share."""
        oldest, *others = self.queue
        batch, longest, most = [oldest], oldest.cost, math.ceil(len(self.queue) / self.free_workers)
        for each in sorted(others, key=lambda each: abs(each.cost - oldest.cost)):
            padding = max(longest - each.cost, len(batch) * (each.cost - longest))
            fits = max(longest, each.cost) * (len(batch) + 1) <= self.budget and len(batch) < most
            if fits and (padding <= WORTH_A_PASS or not self.padding_costs):
                batch.append(each)
                longest = max(longest, each.cost)
        taken = {each.scores for each in batch}
        self.queue = [each for each in others if each.scores not in taken]
        return batch

    def _work(self, batch: list[Waiting]) -> None:
        self._score(batch)
        with self.changed:
            self.free_workers += 1
            self.changed.notify()

    def _score(self, batch: list[Waiting]) -> None:
        try:
            with turn_on(self.model.device):
                found = read_batch(self.model, self.processor, [each.clip for each in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0].scores.set_exception(error)
            else:  # so that only the request at fault fails
                for each in batch:
                    self._score([each])
        else:
            for each, scores in zip(batch, found, strict=True):
                each.scores.set_result(scores)
