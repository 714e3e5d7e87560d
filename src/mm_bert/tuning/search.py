"""A search on Optuna, which lives in a folder so that it can go on."""

import json
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from ..data.access import iter_clips
from ..data.seen.marks import digest, marks_of
from ..display.tables import single_figures
from ..errors import InputError
from ..evaluation.metrics import merit
from ..files.json_files import to_json
from ..models.registry import model_class_named
from ..settings import settings_of
from ..training.arguments import Recipe, TrainingArguments, resolve_settings, settings_for, split_settings
from ..training.data_checks import TrainingData, fitted_target
from ..training.interruption import TrainingInterrupted
from ..training.loop import Diverged
from ..training.run import train_with
from ..training.trainer import Trainer
from .space import distribution_of, extremes, holds, usual_space

FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)
RANDOM_TRIALS = 5  # before the sampler and the pruner have enough to go by
NOT_SEARCHED = {"model", "modalities", "seed", "init_from"}
OF_RUNNING = {entry.name for entry in settings_of(TrainingArguments)} - {entry.name for entry in settings_of(Recipe)}


class PruningTrainer(Trainer):
    def __init__(self, trial: optuna.Trial, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.trial = trial

    def on_epoch_end(self, epoch: int, metrics: dict[str, float]) -> None:
        self.trial.report(merit(self.model.config.target, metrics), epoch)
        if self.trial.should_prune():
            raise optuna.TrialPruned


class Search:
    """Making it checks the space. The test split is dropped here, so that nothing below can see it."""

    def __init__(self, data: TrainingData, settings: dict[str, Any], space: Mapping[str, Any] | None) -> None:
        self.data = replace(data, splits={split: data.splits[split] for split in ("train", "validation")})
        self.target = fitted_target(self.data.splits, data.facts)
        self.settings = resolve_settings(settings)
        arguments, config_fields = split_settings(self.settings)
        config_class = model_class_named(arguments.model).config_class
        entries = settings_for(config_class)
        has_features = bool(data.facts.feature_dims) and arguments.feature_names != []
        lacks_experts = has_features and not config_fields.get("direct_path")
        sized = arguments.for_clips(len(data.splits["train"]), lacks_experts).for_model(config_class, has_features)
        self.recipe: dict[str, Any] = (
            {name: entry.default for name, entry in entries.items()} | vars(sized) | config_fields
        )
        if space is None:
            space = {
                name: each for name, each in usual_space(self.recipe, has_features).items() if name not in settings
            }
        searchable = {entry.name for owner in (Recipe, config_class) for entry in settings_of(owner)} - NOT_SEARCHED
        if wrong := [name for name in space if name not in searchable or name in settings]:
            cause = "it is also given as a setting" if wrong[0] in settings else "it is no setting that it may change"
            raise InputError(f"A search of {arguments.model} cannot take {wrong[0]!r}: {cause}.")
        self.space = {name: distribution_of(entries[name], values) for name, values in space.items()}
        if not self.space:
            raise InputError("There is nothing to search. Name some settings with --space.")
        for name, distribution in self.space.items():
            for value in extremes(distribution):
                config_class(**split_settings(self.settings | {name: value})[1])

    def run(self, journal: Path, trials: int) -> list[optuna.trial.FrozenTrial]:
        lock: Any = _Held()
        study = optuna.create_study(
            study_name="mm_bert",
            storage=JournalStorage(JournalFileBackend(str(journal), lock_obj=lock)),
            pruner=optuna.pruners.MedianPruner(RANDOM_TRIALS, n_warmup_steps=2),
            direction="maximize",
            load_if_exists=True,
        )
        self._require_same_search(study, journal.parent)
        while len(finished := study.get_trials(states=FINISHED)) < trials:
            # Seeded by the trials so far, so that a search that was stopped goes on as it would have.
            seed = (self.recipe["seed"] + len(finished)) % 2**32
            study.sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed, constant_liar=False)
            if not finished:  # the recipe itself is the one to beat
                study.enqueue_trial(
                    {n: self.recipe[n] for n, each in self.space.items() if holds(each, self.recipe[n])}
                )
            if self.recipe["progress"]:
                print(f"Trial {len(finished) + 1} of {trials}", file=sys.stderr)
            self._try(study, study.ask(self.space))
        return finished

    def _try(self, study: optuna.Study, trial: optuna.Trial) -> None:
        try:
            results = train_with(partial(PruningTrainer, trial), self.data, None, self.settings | trial.params)
        except optuna.TrialPruned, Diverged:
            study.tell(trial, state=TrialState.PRUNED)
        except TrainingInterrupted:
            raise KeyboardInterrupt("Stopped. Repeat the command to go on from the last finished trial.") from None
        else:
            trial.set_user_attr("validation", json.loads(to_json(single_figures(results["validation"]))))
            study.tell(trial, merit(self.target, results["validation"]))

    def _require_same_search(self, study: optuna.Study, folder: Path) -> None:
        recipe = {name: value for name, value in self.recipe.items() if name not in OF_RUNNING}
        own = {"settings": to_json(recipe), "space": repr(self.space), "data": _fingerprint(self.data)}
        for name, value in own.items():
            if study.user_attrs.get(name, value) != value:
                raise InputError(f"The search in {folder} differs from this one in its {name}. Name another folder.")
            study.set_user_attr(name, value)


class _Held:
    """The folder is held already, by a lock that a killed process does not leave behind."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _fingerprint(data: TrainingData) -> str:
    clips = [clip for split in data.splits.values() for clip in iter_clips(split)]
    return digest(marks_of(clips), [clip["label"] for clip in clips], [len(each) for each in data.splits.values()])
