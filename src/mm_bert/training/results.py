"""What `metrics.json` holds: each held-out split's figures, and what a reader must know to trust them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..data.access import Splits
from ..data.facts import DataFacts
from ..data.inspection import notes_on_splits
from ..data.labels import encoded_labels
from ..data.loading import UNKNOWN_SPEAKERS
from ..data.options import LABEL_OPTIONS
from ..data.seen.clips import SeenClips
from ..data.seen.marks import fingerprint_of
from ..data.seen.overlap import overlaps_of
from ..data.splits import GROUPED_BY_VOICE
from ..data.wholes import Wholes
from ..evaluation.metrics import all_metrics, constant_guess, shortfall
from ..targets.base import Target

UNKNOWN_EARLIER_CLIPS = "An earlier model did not know its own clips, so it may have seen the held-out ones."


class Audit:
    """What can be said of the data before training."""

    def __init__(
        self, data: Splits, facts: DataFacts, target: Target, seen: SeenClips, earlier_data: Sequence[str]
    ) -> None:
        self.data, self.facts, self.target, self.earlier_data = data, facts, target, list(earlier_data)
        self.overlaps = overlaps_of(data, seen)
        self.sizes = {split: len(clips) for split, clips in data.items()}
        self.notes = notes_on_splits(data, facts, target, self.overlaps.values())
        self.notes += [note for note in facts.notes if note in (UNKNOWN_SPEAKERS, GROUPED_BY_VOICE)]
        self.notes += [] if seen.is_complete else [UNKNOWN_EARLIER_CLIPS]

    def results(self, scores: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """`scores` are those of each split that was scored."""
        results: dict[str, Any] = {}
        guesses, notes, target = {}, list(self.notes), self.target
        for split, of_clips in scores.items():
            wholes = Wholes(self.data[split])
            predicted, labels = wholes.scores(of_clips), encoded_labels(self.data[split], target)[wholes.firsts]
            results[split] = all_metrics(target, predicted, labels)
            guesses[split] = constant_guess(target, labels)
            notes += filter(None, [shortfall(target, results[split], labels, f"{split} clips")])
            for name, is_clean in self.overlaps[split].clean_parts().items():
                if chosen := [number for number, each in enumerate(wholes.members) if is_clean[each].all()]:
                    results[name] = target.metrics(predicted[chosen], labels[chosen])
        return results | {"constant_guess": guesses, "notes": notes, "data": self._data()}

    def _data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"name": self.facts.title, "clips": self.sizes}
        options = self.facts.loaded_with or {}
        data["split_seed"] = options.get("split_seed", 0)
        data |= {name: options[name] for name in LABEL_OPTIONS if options.get(name) is not None}
        data["notes"] = self.notes
        data |= {"unlabelled": self.facts.unlabelled} if self.facts.unlabelled else {}
        data["overlap"] = {split: overlap.counts() for split, overlap in self.overlaps.items()}
        if "test" in self.data and not self.overlaps["test"].is_copy.any():
            data["test_fingerprint"] = fingerprint_of(self.data["test"])
        return data | ({"earlier": self.earlier_data} if self.earlier_data else {})
