"""The comparison on one dataset."""

import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..data.access import groups_of
from ..data.labels import encoded_labels
from ..data.seen import SeenClips
from ..data.splits import SPLITS
from ..data.wholes import Wholes
from ..errors import InputError
from ..evaluation.intervals import GroupBootstrap
from ..formatting import printable
from ..hub.loading import require_trained
from ..processing.processor import MMBertProcessor
from ..training.data_checks import TrainingData, fitted_target
from ..training.overlap import without_earlier_clips
from .cross_validation import folded
from .grid import Variant, run_once
from .summary import summarise


class Study:
    """Making it checks the data, so every dataset is checked before any run."""

    def __init__(
        self,
        name: str,
        data: TrainingData,
        split: str,
        folds: int | None,
        variants: Sequence[Variant],
        settings: dict[str, Any],
    ) -> None:
        self.name, self.variants, self.settings = name, variants, settings
        self.title = f"{name} (synthetic)" if data.facts.synthetic else name
        earlier = SeenClips()
        if start := settings.get("init_from"):
            require_trained(str(start))
            earlier = SeenClips.of(MMBertProcessor.from_pretrained(start))
        # Each part is trained on once for each variant and seed, and its `scored` split is reported.
        if folds is not None:
            splits = SPLITS[: SPLITS.index(split) + 1]
            self.parts = {
                f"-fold-{k + 1}-of-{folds}-{split}": each
                for k, each in enumerate(folded(data, folds, splits, earlier))
            }
            self.scored, self.description = "test", f"{folds} folds of the {' + '.join(splits)}"
        elif split in data.splits:
            self.parts = {"": TrainingData(without_earlier_clips(data.splits, data.facts, earlier), data.facts)}
            self.scored = self.description = split
        else:
            raise InputError(f"{name} has no {split} split. Compare on validation data: --split validation.")
        target = fitted_target(next(iter(self.parts.values())).splits, data.facts)
        held_out = [part.splits[self.scored] for part in self.parts.values()]
        pairs = [(clips, Wholes(clips)) for clips in held_out]
        labels = np.concatenate([encoded_labels(clips, target)[wholes.firsts] for clips, wholes in pairs])
        groups = [group for clips, wholes in pairs for group in wholes.of_firsts(groups_of(clips))]
        self.bootstrap = GroupBootstrap(labels, groups, target)

    def run(self, folder: Path, seeds: int, keep_models: bool) -> dict[str, Any]:
        scores: dict[Variant, list] = {variant: [] for variant in self.variants}
        histories: dict[Variant, list] = {variant: [] for variant in self.variants}
        notes: list[str] = []
        # Seeds are outermost, so that a variant that cannot be trained shows early.
        for number, (seed, variant) in enumerate(product(range(seeds), self.variants), start=1):
            if self.settings.get("progress", True):
                print(f"{printable(self.title)}: run {number} of {seeds * len(self.variants)}", file=sys.stderr)
            settings, pooled = variant.settings(self.settings) | {"seed": seed}, []
            for ending, part in self.parts.items():
                results, by_split = run_once(
                    part, folder / f"{variant.folder_name}-{seed}{ending}", settings, keep_models
                )
                pooled.append(Wholes(part.splits[self.scored]).scores(by_split[self.scored]))
                histories[variant].append(results["history"])
                notes += results["data"].get("notes", [])
            scores[variant].append(np.concatenate(pooled))
        rows, target = summarise(self.bootstrap, scores, self.settings), self.bootstrap.target
        return {
            "split": self.description,
            "groups": self.bootstrap.groups,
            "rows": [row | {"histories": each} for row, each in zip(rows, histories.values(), strict=True)],
            "constant_guess": target.constant_guess(self.bootstrap.labels),
            "main_metrics": [target.main_metric, target.second_metric],
            "notes": list(dict.fromkeys(notes)),
        }
