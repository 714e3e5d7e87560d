"""Notes each clip's place in its conversation as it is scored, and turns the model's readings into scores."""

from collections.abc import Collection, Iterator, Sequence
from itertools import batched

import numpy as np
import torch

from ..data.access import CHUNK_SIZE, Clips, iter_chunks
from ..data.conversations import Place, carried_turns, place_of
from ..models.configuration import MMBertConfig
from ..processing.padding import Encoded
from ..processing.processor import Clip, MMBertProcessor
from ..processing.report import InputReport
from ..targets.base import Target
from .context import Conversations
from .prediction import reason_for_no_score


class Turns:
    """The clips are read first, and then the unlabelled turns that they carry."""

    def __init__(self, config: MMBertConfig, processor: MMBertProcessor, without: Collection[str] = ()) -> None:
        self.config, self.processor, self.without = config, processor, dict.fromkeys(without)
        self.places: list[Place | None] = []  # of each turn, in the order of reading
        self.rows: list[float] = []  # likewise; an unlabelled turn lies just before the clip that carries it
        self.carried: list[tuple[float, Clip]] = []
        self.clips = 0

    def add(self, clips: Sequence[Clip]) -> None:
        for row, clip in enumerate(clips if self.config.context else (), start=self.clips):
            self._note(row, clip)
            self.carried += [(row - 0.5, turn | self.without) for turn in carried_turns(clip)]
        self.clips += len(clips)

    def encoded(self, clips: Clips) -> Iterator[list[Encoded]]:
        """All turns, of clips that were checked before."""
        for chunk in iter_chunks(clips):
            self.add(chunk)
            yield self.processor.encode(chunk, InputReport())
        yield from self.unlabelled()

    def unlabelled(self) -> Iterator[list[Encoded]]:
        """One that gives the model nothing to go by is left out, as it is when it comes as a clip of its own."""
        ignored = self.config.ignored_modalities
        for chunk in batched(self.carried, CHUNK_SIZE, strict=False):
            report, kept = InputReport(), []
            encoded = self.processor.encode([turn for _, turn in chunk], report, drop_unreadable_text=True)
            for (row, turn), inputs, read in zip(chunk, encoded, report.clips, strict=True):
                if not reason_for_no_score(read, self.processor, ignored):
                    self._note(row, turn)
                    kept.append(inputs)
            yield kept

    def in_rows(self, readings: np.ndarray) -> tuple[list[Place | None], np.ndarray, np.ndarray]:
        """All turns' places and readings, in the order of the data's rows, and which of them are the clips."""
        order = np.argsort(self.rows, kind="stable")
        return [self.places[index] for index in order], readings[order], order < self.clips

    def scores(self, readings: np.ndarray, conversations: Conversations) -> tuple[np.ndarray, np.ndarray]:
        """The clips' scores in context, and alone. With no conversation, the two are one array."""
        if len(readings) == 0:
            return readings, readings
        alone = scores_of(self.config.target, readings[: self.clips, 0])
        if not self.config.context or not any(self.places):
            return alone, alone
        places, readings, is_clip = self.in_rows(readings)
        return scores_of(
            self.config.target, conversations.logits(places, readings, self.config.context)[is_clip]
        ), alone

    def _note(self, row: float, turn: Clip) -> None:
        self.rows.append(row)
        self.places.append(place_of(turn))


def scores_of(target: Target, logits: np.ndarray) -> np.ndarray:
    return target.scores(torch.from_numpy(logits)).double().numpy()
