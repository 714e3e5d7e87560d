"""Checks the training settings, and fills them in from a recipe, the model and the size of the data."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, replace
from typing import Any, Self

from ..errors import InputError
from ..models.configuration import MMBertConfig
from ..models.registry import model_class_named
from ..processing.features import MODALITIES, names_text, parse_modalities
from ..settings import check_settings, settings_of
from .fields import Recipe, TrainingFields
from .recipes import ADDITIONS, overridden, recipe_settings
from .warm_start import architecture_of, with_classifier_as_backbone

ALL_MODALITIES = ",".join(["text", *MODALITIES])
FEWEST_STEPS, MOST_EPOCHS = 160, 20  # five epochs of a hundred clips would end before the head has moved
FEWEST_STEPS_WITHOUT_EXPERTS = 320  # the fusion must then learn the voice and the face from nothing
LARGE_DATA = 5000  # training clips; past this, later epochs only overfit
HEAD_RATE, HEAD_RATE_FOR_WORDS = 1e-3, 1e-4


@dataclass(frozen=True, kw_only=True)
class TrainingArguments(TrainingFields):
    """A recipe, and how to run it. `mm-bert train --help` describes each field."""

    def __post_init__(self) -> None:
        check_settings(self)
        if model_class_named(self.model).config_class.needs_text and not self.uses_text:
            raise InputError(f"{self.model} relates each modality to the words, so the modalities must include text.")
        if (self.hub_model_id or self.hub_public) and not self.push_to_hub:
            raise InputError("hub_model_id and hub_public have no effect without push_to_hub.")
        if self.overwrite and self.resume:
            raise InputError("Choose one of overwrite and resume.")

    def for_clips(self, count: int, lacks_experts: bool = False) -> Self:
        """With the defaults that depend on the size of the training split."""
        epochs, batch_size = (3, 32) if count >= LARGE_DATA else (5, 16)
        batch_size = self.batch_size or batch_size
        if self.epochs is None and count < LARGE_DATA:
            steps = FEWEST_STEPS_WITHOUT_EXPERTS if lacks_experts else FEWEST_STEPS
            epochs = min(max(epochs, math.ceil(steps / math.ceil(count / batch_size))), MOST_EPOCHS)
        patience = self.patience or (3 if self.epochs else max(3, epochs // 2))
        return replace(self, epochs=self.epochs or epochs, batch_size=batch_size, patience=patience)

    def for_model(self, config_class: type[MMBertConfig], has_features: bool) -> Self:
        """With the rates that suit the model, where none were given."""
        usual: dict[str, Any] = dict(config_class.usual_rates)
        # With words alone, the backbone does the learning. Voice and face reach the outputs through new layers.
        usual["head_learning_rate"] = HEAD_RATE if has_features else HEAD_RATE_FOR_WORDS
        return replace(self, **{name: rate for name, rate in usual.items() if getattr(self, name) is None})

    @property
    def uses_text(self) -> bool:
        return self.modalities is None or names_text(self.modalities)

    @property
    def feature_names(self) -> list[str] | None:
        """The modalities asked for, text aside."""
        return None if self.modalities is None else parse_modalities(self.modalities)


def resolve_settings(given: Mapping[str, Any], recorded: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """All settings, with the recipe written out. `recorded` are those of a run that is replayed."""
    given, recorded = dict(given), recorded or {}
    recipe = given.pop("recipe", "default")
    given |= {name: str(given[name]) for name in ("backbone", "init_from") if given.get(name)}
    if given.get("backbone") and given.get("init_from"):
        raise InputError("Choose one of backbone and init_from: a trained model brings its own backbone.")

    given = with_classifier_as_backbone(given)

    # The starting point and the kind of model decide what the other sources hold.
    stated = overridden(recorded, given)
    earlier_model = stated.get("init_from")
    inherited = architecture_of(earlier_model, stated.get("model")) if earlier_model else {}
    of_recipe = recipe_settings(recipe, stated.get("model") or inherited.get("model") or Recipe.model)
    if earlier_model:
        of_recipe.pop("backbone", None)

    settings: dict[str, Any] = {}
    for source in (ADDITIONS, inherited, recorded, of_recipe, given):  # each overrides those before it
        settings = overridden(settings, source)
    return settings


def split_settings(settings: dict[str, Any]) -> tuple[TrainingArguments, dict[str, Any]]:
    """Sort keyword settings into training arguments and the model's config fields."""
    settings = resolve_settings(settings)
    own = {entry.name: settings[entry.name] for entry in settings_of(TrainingArguments) if entry.name in settings}
    if isinstance(own.get("modalities"), list | tuple):
        own["modalities"] = ",".join(own["modalities"])
    arguments = TrainingArguments(**own)
    known = settings_for(model_class_named(arguments.model).config_class)
    for name in settings:
        if name not in known:
            hint = "".join(
                f" Did you mean {close}?" for close in difflib.get_close_matches(name, [*known, "recipe"], n=1)
            )
            raise InputError(f"{arguments.model} has no setting {name!r}.{hint}")
    return arguments, {name: value for name, value in settings.items() if name not in own}


def settings_for(config_class: type[MMBertConfig]) -> dict[str, Field]:
    """Every setting of a run of that model, by name."""
    return {entry.name: entry for owner in (TrainingArguments, config_class) for entry in settings_of(owner)}
