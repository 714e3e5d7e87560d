"""The variants to train, and one run of one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..hub.loading import load_trained
from ..inference.scoring import predict
from ..models.configuration import MMBertConfig
from ..models.registry import model_class_named
from ..outputs import replacing
from ..processing.features import names_text, parse_modalities
from ..settings import settings_of
from ..training.arguments import NOT_FOR_A_GRID, TrainingArguments
from ..training.data_checks import TrainingData
from ..training.interruption import TrainingInterrupted
from ..training.output import WEIGHTS_FILES
from ..training.recipes import ADDITIONS, overridden, recipe_settings
from ..training.run import train
from ..training.warm_start import with_classifier_as_backbone


@dataclass(frozen=True)
class Variant:
    model: str
    features: tuple[str, ...]
    uses_text: bool = True

    @property
    def modalities(self) -> list[str]:
        return ["text"] * self.uses_text + list(self.features)

    @property
    def folder_name(self) -> str:
        return "-".join([self.model if self.features else "text", *self.features, *["alone"] * (not self.uses_text)])

    @property
    def letters(self) -> str:
        return "+".join(name[0].upper() for name in self.modalities)

    def title(self, shared: Mapping[str, Any]) -> str:
        if not self.features:
            return "Text only"
        has_direct_path = (ADDITIONS | dict(shared))["direct_path"]
        return model_class_named(self.model).config_class(audio_dim=1, direct_path=has_direct_path).title

    def settings(self, shared: Mapping[str, Any]) -> dict[str, Any]:
        """The shared settings, less the config fields of other models."""
        config_class = model_class_named(self.model).config_class if self.features else MMBertConfig
        known = {entry.name for owner in (TrainingArguments, config_class) for entry in settings_of(owner)}
        own = {"model": self.model, "modalities": ",".join(self.modalities)}
        return {name: value for name, value in shared.items() if name in known} | own


CONTROL = Variant("chfn", ())  # with text alone, every model is the same


def variants_of(models: Sequence[str], modalities: Sequence[str] | None, available: Sequence[str]) -> list[Variant]:
    """The control, then each model with each set of modalities; by default, every set that the data allows."""
    if modalities is None:
        sets = [(some, True) for size in range(len(available)) for some in combinations(available, size + 1)]
    else:
        sets = [(tuple(parse_modalities(each)), names_text(each)) for each in modalities]
    if missing := [name for some, _ in sets for name in some if name not in available]:
        raise InputError(f"The modalities include {missing[0]}, but the data has no {missing[0]!r} features.")
    if not any(some for some, _ in sets):
        raise InputError("There is nothing to compare with text alone: audio or vision is needed.")
    return [CONTROL, *dict.fromkeys(Variant(model, *each) for model in models for each in sets if each[0])]


def shared_settings(settings: Mapping[str, Any], models: Sequence[str]) -> dict[str, Any]:
    """The checked settings of every run, with their recipe spelt out."""
    settings = dict(settings)
    settings = with_classifier_as_backbone(settings)
    recipe = settings.pop("recipe", "default")
    first, *others = (recipe_settings(recipe, model) for model in models)
    if any(other != first for other in others):
        raise InputError(f"The {recipe} recipe differs between models, and a control has one. Compare each apart.")
    owners = [TrainingArguments, *(model_class_named(model).config_class for model in models)]
    known = {entry.name for owner in owners for entry in settings_of(owner)}
    if wrong := [name for name in settings if name not in known or name in NOT_FOR_A_GRID]:
        raise InputError(f"A comparison of {', '.join(models)} takes no setting {wrong[0]!r}.")
    return overridden(first, settings)


def run_once(
    data: TrainingData, folder: Path, settings: dict[str, Any], keep_model: bool
) -> tuple[dict[str, Any], Any]:
    """Train, or go on, or just read. Returns the run's results and its scores for each held-out split."""
    file = folder / "scores.npz"
    weights = [folder / name for name in WEIGHTS_FILES]
    if keep_model and file.exists() and not any(map(Path.exists, weights)):  # it must be trained again
        train(data, folder, resume=True, skip_test=True, **settings)  # refuses other settings or data
        settings = settings | {"overwrite": True}
    try:
        results = train(data, folder, resume="overwrite" not in settings, skip_test=True, **settings)
    except TrainingInterrupted as stop:
        raise TrainingInterrupted(stop.step, "Repeat the command") from None
    if not file.exists():
        model, processor = load_trained(str(folder), device="cpu" if settings.get("cpu") else None)
        held_out = [split for split in ("validation", "test") if split in data.splits]
        scores: dict[str, Any] = {
            split: predict(model, processor, data.splits[split], allow_unlike_features=True) for split in held_out
        }
        with replacing(file) as draft:
            np.savez(draft, **scores)
        del model
        if not keep_model:  # only now, so that a model that was once kept stays
            for each in weights:
                each.unlink(missing_ok=True)
    with np.load(file) as saved:
        return results, dict(saved)
