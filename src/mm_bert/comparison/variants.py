"""The variants that a comparison trains, and the settings of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, replace
from itertools import combinations, product
from typing import Any

from ..data.seen.marks import digest
from ..errors import InputError
from ..models.configuration import MMBertConfig
from ..models.registry import model_class_named
from ..processing.features import names_text, parse_modalities
from ..settings import value_for
from ..targets.base import Target
from ..training.arguments import settings_for, split_settings
from ..training.fields import NOT_FOR_A_GRID, Recipe
from ..training.recipes import overridden, recipe_settings
from ..training.warm_start import with_classifier_as_backbone

ONLY_WITH_FEATURES = {
    "direct_path",
    "degraded_share",
    "modality_dropout",
    "fusion_learning_rate",
    "fusion_weight_decay",
}


@dataclass(frozen=True)
class Variant:
    model: str  # of a control, the model whose recipe it has
    features: tuple[str, ...]
    uses_text: bool = True
    changes: tuple[tuple[str, Any], ...] = ()  # the varied settings that apply to it

    @property
    def modalities(self) -> list[str]:
        return ["text"] * self.uses_text + list(self.features)

    @property
    def letters(self) -> str:
        return "+".join(name[0].upper() for name in self.modalities)

    @property
    def config_class(self) -> type[MMBertConfig]:
        return model_class_named(self.model).config_class if self.features else MMBertConfig

    def with_changes(self, changes: Mapping[str, Any]) -> Variant:
        known = {"recipe", *settings_for(self.config_class)} - (set() if self.features else ONLY_WITH_FEATURES)
        return replace(self, changes=tuple(each for each in changes.items() if each[0] in known))


class Grid:
    """Each model, with each set of modalities and each choice of the varied settings, and their text-only controls."""

    def __init__(
        self,
        models: Sequence[str],
        modalities: Sequence[str] | None,
        vary: Mapping[str, Sequence[Any]],
        settings: Mapping[str, Any],
    ) -> None:
        self.models, self.modalities, self.settings = models, modalities, with_classifier_as_backbone(settings)
        known: dict[str, Field] = {}
        for model in models:
            known |= settings_for(model_class_named(model).config_class)
        for name in [*self.settings, *vary]:
            if name != "recipe" and (name not in known or name in NOT_FOR_A_GRID):
                raise InputError(f"A comparison of {', '.join(models)} takes no setting {name!r}.")
        self.vary: dict[str, list[Any]] = {}
        for name, values in vary.items():
            if name in self.settings or name == "init_from":
                raise InputError(f"{name} is the same in every run, so it cannot be varied.")
            self.vary[name] = list(dict.fromkeys(value_for(known[name], v) if name in known else v for v in values))
            if isinstance(values, str) or len(self.vary[name]) < 2:
                raise InputError(f"To vary {name}, give two or more values.")

    def variants(self, available: Sequence[str]) -> list[Variant]:
        """The controls come first. By default, the sets of modalities are all that the data allows."""
        if self.modalities is None:
            sets = [(some, True) for size in range(len(available)) for some in combinations(available, size + 1)]
        else:
            sets = [(tuple(parse_modalities(each)), names_text(each)) for each in self.modalities]
        if missing := [name for some, _ in sets for name in some if name not in available]:
            raise InputError(f"The modalities include {missing[0]}, but the data has no {missing[0]!r} features.")
        if not any(some for some, _ in sets):
            raise InputError("There is nothing to compare with text alone: audio or vision is needed.")
        choices = [dict(zip(self.vary, values, strict=True)) for values in product(*self.vary.values())]
        fused = [
            Variant(model, *each).with_changes(changes)
            for model, each, changes in product(self.models, sets, choices)
            if each[0]
        ]
        return list(dict.fromkeys([*map(self.control_of, fused), *fused]))

    def control_of(self, variant: Variant) -> Variant:
        """With text alone every model is the same, and only their paper recipes differ."""
        model = variant.model if self._recipe_of(variant) == "paper" else Recipe.model
        return Variant(model, ()).with_changes(dict(variant.changes))

    def base_of(self, variant: Variant) -> Variant:
        """The same, with the first value of each varied setting."""
        base = variant.with_changes({name: values[0] for name, values in self.vary.items()})
        return base if base.features else self.control_of(base)

    def settings_of(self, variant: Variant) -> dict[str, Any]:
        """With the recipe written out, and without the config fields of other models."""
        of_recipe = recipe_settings(self._recipe_of(variant), variant.model)
        settings = overridden(of_recipe, self.settings | dict(variant.changes))
        own = {name: value for name, value in settings.items() if name in settings_for(variant.config_class)}
        model = variant.model if variant.features else Recipe.model
        return own | {"model": model, "modalities": ",".join(variant.modalities)}

    def title_of(self, variant: Variant, target: Target) -> str:
        """It goes through the variant's config, which checks its settings against the target."""
        config_fields, name = split_settings(self.settings_of(variant))[1], "Text only"
        if variant.features:
            name = variant.config_class(audio_dim=1, **target.to_fields(), **config_fields).title
        # The name already says whether there is a direct path.
        return ", ".join([name, *(each for each in self._details(variant) if not each.startswith("direct_path="))])

    def folder_of(self, variant: Variant) -> str:
        words = [variant.model if variant.features else "text", *variant.features]
        words += [] if variant.uses_text else ["alone"]
        if details := self._details(variant):
            words += [re.sub(r"[^\w.]+", "-", "-".join(details))[:80], digest(details)[:6]]
        return "-".join(words)

    def _recipe_of(self, variant: Variant) -> str:
        return (self.settings | dict(variant.changes)).get("recipe", "default")

    def _details(self, variant: Variant) -> list[str]:
        details = [f"{name}={value}" for name, value in variant.changes]
        is_papers_control = not variant.features and self._recipe_of(variant) == "paper"
        return [f"{variant.model}'s recipe", *details] if is_papers_control else details
