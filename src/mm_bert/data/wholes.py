"""A long recording has one label and several clips. It is judged as a whole."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .access import Clips, column_of, ids_of
from .corpus import UTTERANCE_COLUMNS


class Wholes:
    """The labelled things among some clips: each long recording, and each other clip."""

    def __init__(self, clips: Clips) -> None:
        wholes, starts, ends = (column_of(clips, name) for name in UTTERANCE_COLUMNS)
        members: dict[Any, list[int]] = defaultdict(list)
        for index, whole in enumerate(wholes):
            members[index if whole is None else whole].append(index)
        self.members = list(members.values())
        self.firsts = [indices[0] for indices in self.members]
        self.ids = self.of_firsts([whole or own for whole, own in zip(wholes, ids_of(clips), strict=True)])
        self.seconds = np.array(
            [1.0 if start is None else end - start for start, end in zip(starts, ends, strict=True)]
        )
        self.has_long = any(whole is not None for whole in wholes)

    def of_firsts(self, values: Sequence[Any]) -> list[Any]:
        return [values[index] for index in self.firsts]

    def scores(self, of_clips: np.ndarray) -> np.ndarray:
        """The mean of each one's utterances, weighted by their durations."""
        if not self.has_long:
            return of_clips
        return np.array([np.average(of_clips[each], axis=0, weights=self.seconds[each]) for each in self.members])
