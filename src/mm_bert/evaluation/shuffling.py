"""Takes one modality from other clips, to see how much it moves a model's scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..data.access import Clips, ClipView, Splits, iter_chunks, readable, subset, take
from ..data.corpus import TURN_COLUMNS, UNLABELLED_TURNS
from ..inference.scoring import score_encoded
from ..models.modeling import MMBertPreTrainedModel
from ..processing.alignment import as_intervals, even_intervals, words_of
from ..processing.features import as_rows
from ..processing.processor import Clip, MMBertProcessor
from ..processing.report import InputReport

SAMPLE = 64  # clips; the card only says roughly how much


class Shuffled(ClipView):
    """Every clip gets another clip's `modality`, which may be "text"."""

    def __init__(self, clips: Clips, modality: str, row_kinds: Mapping[str, str | None]) -> None:
        self.clips, self.modality, self.row_kinds = readable(clips), modality, row_kinds
        self.column_names = ["text", *row_kinds]
        order = np.random.default_rng(0).permutation(len(clips))
        self.donors = np.roll(order, 1)[order.argsort()]  # one cycle, so that no clip keeps its own

    def __len__(self) -> int:
        return len(self.clips)

    def __getitems__(self, indices: Sequence[int]) -> list[Clip]:
        pairs = zip(take(self.clips, indices), take(self.clips, self.donors[indices].tolist()), strict=True)
        return [self._recombined(*pair) for pair in pairs]

    def _recombined(self, own: Clip, donor: Clip) -> dict[str, Any]:
        speaker = donor if self.modality == "text" else own
        clip = {key: speaker.get(key) for key in ("text", "words", "word_times")}
        clip |= {key: own.get(key) for key in TURN_COLUMNS}
        clip[UNLABELLED_TURNS] = [self._recombined(turn, donor) for turn in own.get(UNLABELLED_TURNS) or ()]
        for name in self.row_kinds:
            source = donor if name == self.modality else own
            clip |= {key: source.get(key) for key in (name, f"{name}_times")}
            if source is not speaker:
                clip |= self._fitted(clip, name)
        return clip

    def _fitted(self, clip: dict[str, Any], name: str) -> dict[str, Any]:
        """Stretch another clip's rows over these words, for the models that align the two."""
        rows, word_count = as_rows(clip[name], name), len(words_of(clip))
        word_times = as_intervals(clip["word_times"], word_count, "word_times")
        if len(rows) and self.row_kinds[name] == "word":
            return {name: rows[np.linspace(0, len(rows) - 1, word_count).round().astype(int)], f"{name}_times": None}
        if len(rows) and word_times is not None:
            return {f"{name}_times": even_intervals(word_times.min(), word_times.max(), len(rows))}
        return {}


def influence(model: MMBertPreTrainedModel, processor: MMBertProcessor, splits: Splits) -> dict[str, float]:
    """Each modality's share of the change in the scores, when one modality at a time is taken from another clip."""
    clips = splits["validation" if len(splits["validation"]) >= SAMPLE // 4 else "train"]
    sample = subset(clips, np.unique(np.linspace(0, len(clips) - 1, SAMPLE, dtype=int)).tolist())

    def scores(clips: Clips) -> np.ndarray:
        return score_encoded(
            model, processor, (processor.encode(chunk, InputReport()) for chunk in iter_chunks(clips))
        )

    own, changes = scores(sample), dict.fromkeys(processor.modalities.split(","), 0.0)
    spread = own.std(axis=0) + 1e-9  # so that outputs on several scales count alike
    for name in changes.keys() & {"text", *model.config.heeded_modalities}:
        changes[name] = float(np.mean(np.abs(scores(Shuffled(sample, name, processor.row_kinds)) - own) / spread))
    return {name: round(change / (sum(changes.values()) or 1), 2) for name, change in changes.items()}
