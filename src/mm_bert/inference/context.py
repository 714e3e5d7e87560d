"""Adds what a conversation's earlier turns say to each turn's logits. No later turn, label or name has any part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.conversations import Place, in_order

FADING = 0.9  # of a turn's weight, for each later turn by the same side
MOST_OPEN = 10_000  # conversations that a stream remembers


class EarlierTurns(NamedTuple):
    """How much each turn hears of each earlier one."""

    indices: np.ndarray  # (turns, window): the turn before, the one before that, and so on
    weights: np.ndarray  # (views, turns, window), for the views same, other and previous; each row sums to 1 or 0

    @classmethod
    def of(cls, places: Sequence[Place | None], window: int) -> EarlierTurns:
        indices = np.full((len(places), window), -1)
        for turns in in_order(places):
            steps = np.arange(len(turns))[:, None] - 1 - np.arange(window)
            indices[turns] = np.where(steps >= 0, np.array(turns)[steps.clip(0)], -1)
        numbers: dict[str | None, int] = {}
        speakers = np.array([numbers.setdefault(place and place.speaker, len(numbers)) for place in places], int)
        exists, is_same = indices >= 0, speakers[indices] == speakers[:, None]
        heard = np.stack([exists & is_same, exists & ~is_same, exists & (np.arange(window) == 0)])
        weights = heard * FADING ** heard.cumsum(axis=-1)
        return cls(indices, (weights / weights.sum(axis=-1, keepdims=True).clip(1e-12)).astype(np.float32))

    @property
    def exist(self) -> np.ndarray:
        """(turns,): whether each has an earlier turn."""
        return self.indices[:, 0] >= 0

    def mean(self, view: int, values: np.ndarray) -> np.ndarray:
        """Of (turns, width) values, over each turn's earlier ones."""
        means = np.zeros_like(values)
        for earlier, weights in zip(self.indices.T, self.weights[view].T, strict=True):
            heard = weights > 0
            means[heard] += weights[heard, None] * values[earlier[heard]]
        return means

    def added_to(self, readings: np.ndarray) -> np.ndarray:
        """Each turn's logits in context. `readings` are (turns, 5, outputs): the logits alone, then the messages."""
        alone, own, *told = readings.swapaxes(0, 1)
        return alone + own * self.exist[:, None] + sum(self.mean(view, each) for view, each in enumerate(told))


class Conversations:
    """Remembers each conversation's last turns, so that a long one can be scored a part at a time."""

    def __init__(self) -> None:
        self.last_turns: dict[str, list[tuple[Place, np.ndarray]]] = {}

    def logits(self, places: Sequence[Place | None], readings: np.ndarray, window: int) -> np.ndarray:
        names = dict.fromkeys(place.conversation for place in places if place)
        kept = [turn for name in names for turn in self.last_turns.pop(name, ())]
        places = [*(place for place, _ in kept), *places]
        readings = np.stack([*(reading for _, reading in kept), *readings])
        for turns in in_order(places):
            last = [(place, readings[index].copy()) for index in turns[-window:] if (place := places[index])]
            self.last_turns[last[0][0].conversation] = last
        for name in list(self.last_turns)[:-MOST_OPEN]:
            del self.last_turns[name]
        return EarlierTurns.of(places, window).added_to(readings)[len(kept) :]
