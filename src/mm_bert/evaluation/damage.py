"""The same clips, damaged to some level. What one level damages, every higher one damages too."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..data.access import Clips, ClipView, column_of, readable, take
from ..data.corpus import UNLABELLED_TURNS
from ..processing.alignment import words_of
from ..processing.features import as_rows, present
from ..processing.processor import Clip, MMBertProcessor

WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")  # Chinese and Japanese have no spaces

Damage = Callable[[Clip, float, np.random.Generator], dict[str, Any]]  # gives the columns that it changes


class Damaged(ClipView):
    def __init__(self, clips: Clips, columns: Sequence[str], damage: Damage, level: float) -> None:
        self.clips, self.column_names, self.damage, self.level = readable(clips), columns, damage, level

    def __len__(self) -> int:
        return len(self.clips)

    def __getitems__(self, indices: Sequence[int]) -> list[Clip]:
        return [self._damaged(clip, [index]) for index, clip in zip(indices, take(self.clips, indices), strict=True)]

    def _damaged(self, clip: Clip, seed: list[int]) -> Clip:
        turns = enumerate(clip.get(UNLABELLED_TURNS) or (), start=1)
        carried = {UNLABELLED_TURNS: [self._damaged(turn, [*seed, number]) for number, turn in turns]}
        return {**clip, **self.damage(clip, self.level, np.random.default_rng(seed)), **carried}


def damages(processor: MMBertProcessor, modalities: Sequence[str], clips: Clips) -> dict[str, Damage]:
    """Each kind that applies to a model which reads these modalities."""
    vocabulary = [word for text in column_of(clips, "text") for word in WORD.findall(text or "")]

    def drop_frames(clip: Clip, share: float, generator: np.random.Generator) -> dict[str, Any]:
        found = {name: as_rows(clip.get(name), name) for name in modalities}
        # A row of zeros is a lost one, and keeps the others at their times.
        return {name: np.where(generator.random((len(rows), 1)) < share, 0, rows) for name, rows in found.items()}

    def add_noise(clip: Clip, size: float, generator: np.random.Generator) -> dict[str, Any]:
        noisy = {}
        for name in modalities:
            if len(rows := as_rows(clip.get(name), name)):
                noise = size * generator.standard_normal(rows.shape) * processor.scaling.get(name, {}).get("std", 1)
                noisy[name] = rows + noise * present(rows)[:, None]
        return noisy

    def remove(name: str) -> Damage:
        return lambda clip, share, generator: {name: None} if generator.random() < share else {}

    def replace_words(clip: Clip, share: float, generator: np.random.Generator) -> dict[str, Any]:
        def perhaps_another(word: re.Match) -> str:
            chance, other = generator.random(), vocabulary[generator.integers(len(vocabulary))]
            return other if chance < share else word[0]

        words = [WORD.sub(perhaps_another, word) for word in words_of(clip)] if processor.word_aligned else None
        return {"text": WORD.sub(perhaps_another, clip["text"]), "words": words}

    kinds: dict[str, Damage] = {"dropped frames": drop_frames, "noise": add_noise} if modalities else {}
    kinds |= {f"missing {name}": remove(name) for name in modalities}
    return kinds | ({"wrong words": replace_words} if processor.uses_text and vocabulary else {})
