"""The comparison on one dataset, and each of its runs."""

import math
import sys
import time
from collections import Counter
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..data.access import groups_of
from ..data.corpora.standard import describe_other_sizes
from ..data.labels import encoded_labels
from ..data.seen.clips import SeenClips
from ..data.seen.overlap import without_earlier_clips
from ..data.splits import SPLITS
from ..data.wholes import Wholes
from ..display.formatting import printable
from ..errors import InputError
from ..evaluation.intervals import GroupBootstrap
from ..evaluation.metrics import constant_guess
from ..files.outputs import replacing
from ..hub.loading import load_trained, require_trained
from ..inference.scoring import predict
from ..processing.processor import MMBertProcessor
from ..targets.number import Number
from ..training.data_checks import TrainingData, fitted_target
from ..training.interruption import TrainingInterrupted
from ..training.output import WEIGHTS_FILES
from ..training.run import train
from .cross_validation import folded
from .published import published_rows
from .summary import summarise
from .variants import Grid, Variant


class Study:
    """Making it checks the data, so every dataset is checked before any run."""

    def __init__(
        self,
        name: str,
        data: TrainingData,
        split: str,
        folds: int | None,
        grid: Grid,
    ) -> None:
        self.name, self.grid, self.variants = name, grid, grid.variants(list(data.facts.feature_dims))
        self.title = f"{name} (synthetic)" if data.facts.synthetic else name
        earlier = SeenClips()
        if start := grid.settings.get("init_from"):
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
        self.titles = {variant: grid.title_of(variant, target) for variant in self.variants}
        sizes = {split: len(clips) for split, clips in data.splits.items()}
        is_standard = not data.facts.drawn and not describe_other_sizes(data.facts.corpus, sizes)
        is_comparable = is_standard and folds is None and split == "test" and target == Number()
        self.published = published_rows(data.facts.title, grid.models) if is_comparable else []

    def run(self, folder: Path, seeds: int, keep_models: bool) -> dict[str, Any]:
        runs: dict[Variant, list[Run]] = {variant: [] for variant in self.variants}
        scores: dict[Variant, list[np.ndarray]] = {variant: [] for variant in self.variants}
        # Seeds are outermost, so that a variant that cannot be trained shows early.
        for number, (seed, variant) in enumerate(product(range(seeds), self.variants), start=1):
            if self.grid.settings.get("progress", True):
                print(f"{printable(self.title)}: run {number} of {seeds * len(self.variants)}", file=sys.stderr)
            settings, pooled = self.grid.settings_of(variant) | {"seed": seed}, []
            for ending, part in self.parts.items():
                run = run_once(part, folder / f"{self.grid.folder_of(variant)}-{seed}{ending}", settings, keep_models)
                pooled.append(Wholes(part.splits[self.scored]).scores(run.scores[self.scored]))
                runs[variant].append(run)
            scores[variant].append(np.concatenate(pooled))
        figures, target = summarise(self.bootstrap, scores, self.grid), self.bootstrap.target
        for variant, own in runs.items():
            figures[variant] |= _with_ignored(figures[variant], own)
        notes = [note for own in runs.values() for run in own for note in run.results["data"].get("notes", [])]
        return {
            "split": self.description,
            "groups": self.bootstrap.groups,
            "rows": [self._identity(each) | figures[each] | _of_runs(runs[each]) for each in self.variants],
            "published": self.published,
            "constant_guess": constant_guess(target, self.bootstrap.labels),
            "main_metrics": [target.main_metric, target.second_metric],
            "notes": list(dict.fromkeys(notes)),
        }

    def _identity(self, variant: Variant) -> dict[str, Any]:
        return {"model": self.titles[variant], "modalities": variant.letters, "varied": dict(variant.changes)}


def _with_ignored(figures: dict[str, Any], runs: Sequence[Run]) -> dict[str, Any]:
    """A verdict must not pass for a test of a modality that its models never heard."""
    counts = Counter(name for run in runs for name in run.results.get("direct_path", {}).get("ignored", ()))
    remarks = [f"{name} was screened out in {count} of {len(runs)} runs" for name, count in counts.items()]
    return {"ignored": dict(counts), "verdict": "; ".join([figures["verdict"], *remarks])} if counts else {}


def _of_runs(runs: Sequence[Run]) -> dict[str, Any]:
    known = [run.seconds for run in runs if not math.isnan(run.seconds)]
    return {
        "parameters": None if math.isnan(runs[0].parameters) else int(runs[0].parameters),
        "seconds": float(np.mean(known)) if known else None,
        "histories": [run.results["history"] for run in runs],
    }


class Run(NamedTuple):
    results: dict[str, Any]
    scores: dict[str, np.ndarray]  # of each held-out split
    parameters: float  # NaN where it is not known, as are the seconds of a run that was stopped and resumed
    seconds: float


def run_once(data: TrainingData, folder: Path, settings: dict[str, Any], keep_model: bool) -> Run:
    """Train, or go on, or just read."""
    file = folder / "scores.npz"
    weights = [folder / name for name in WEIGHTS_FILES]
    if keep_model and file.exists() and not any(map(Path.exists, weights)):  # it must be trained again
        train(data, folder, resume=True, skip_test=True, **settings)  # refuses other settings or data
        settings = settings | {"overwrite": True}
    started = math.nan if folder.exists() else time.perf_counter()
    try:
        results = train(data, folder, resume="overwrite" not in settings, skip_test=True, **settings)
    except TrainingInterrupted as stop:
        raise TrainingInterrupted(stop.step, "Repeat the command") from None
    if not file.exists():
        _save_scores(data, folder, file, settings.get("cpu", False), time.perf_counter() - started)
        if not keep_model:  # only now, so that a model that was once kept stays
            for each in weights:
                each.unlink(missing_ok=True)
    with np.load(file) as saved:
        scores = dict(saved)
    return Run(results, scores, float(scores.pop("parameters", math.nan)), float(scores.pop("seconds", math.nan)))


def _save_scores(data: TrainingData, folder: Path, file: Path, cpu: bool, seconds: float) -> None:
    model, processor = load_trained(str(folder), device="cpu" if cpu else None)
    held_out = [split for split in ("validation", "test") if split in data.splits]
    scores: dict[str, Any] = {
        split: predict(model, processor, data.splits[split], allow_unlike_features=True) for split in held_out
    }
    with replacing(file) as draft:
        np.savez(draft, **scores, parameters=model.num_parameters(), seconds=seconds)
