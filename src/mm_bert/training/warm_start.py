"""Starts a model from a trained one, with as much of it as fits the new data."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from torch import nn
from transformers import AutoConfig

from ..hub.loading import require_trained, saved_config
from ..media.settings import PARTS
from ..models.modeling import MMBertPreTrainedModel
from ..models.registry import MODELS
from ..models.text_classifier import is_text_classifier
from ..processing.processor import MMBertProcessor
from ..settings import settings_of
from .recipes import ADDITIONS

LARGEST_DRIFT = 3.0  # of a typical column: its mean, in the earlier deviations, and its deviation, as a factor


def with_classifier_as_backbone(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A text classifier's encoder goes on, under a new head."""
    start = settings.get("init_from")
    if start and is_text_classifier(saved_config(str(start))):
        return {name: value for name, value in settings.items() if name != "init_from"} | {"backbone": str(start)}
    return dict(settings)


def architecture_of(name: str, model: str | None, revision: str = "main") -> dict[str, Any]:
    """The trained model's kind and config fields, unless `model` asks for another kind."""
    require_trained(name, revision)
    config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    if model not in (None, config.model_type) or config.model_type not in MODELS:
        return {}
    names = [entry.name for entry in settings_of(config) if entry.name not in ADDITIONS]  # the recipe says those
    return {"model": config.model_type} | {name: getattr(config, name) for name in names}


def shared_modalities(earlier: MMBertProcessor, new: MMBertProcessor) -> list[str]:
    """Those whose features are of one kind in both. A width can agree by chance, so the values must agree too."""

    def kind(processor: MMBertProcessor, name: str) -> list[Any]:
        extractors = [(processor.extractors or {}).get(key) for key in PARTS[name]]
        described = (processor.feature_dims, processor.row_kinds, processor.feature_columns)
        return [*(each.get(name) for each in described), *extractors]

    def is_near(name: str) -> bool:
        before, now = earlier.scaling[name], new.scaling[name]
        shifts = np.abs(np.subtract(now["mean"], before["mean"])) / before["std"]
        stretches = np.exp(np.abs(np.log(np.divide(now["std"], before["std"]))))
        return bool(np.median(np.maximum(shifts, stretches)) < LARGEST_DRIFT)

    return [name for name in earlier.scaling if kind(earlier, name) == kind(new, name) and is_near(name)]


def copy_trained_layers(
    earlier: MMBertPreTrainedModel, model: MMBertPreTrainedModel, modalities: Collection[str]
) -> None:
    """Copy what fits of the head, and of the fusion and the direct path what belongs to no other modality."""
    changed = set(model.config.feature_dims) - set(modalities)
    if type(earlier) is type(model):
        _copy_fitting(earlier.fusion, model.fusion, changed)
    if earlier.head.out.in_features != model.head.out.in_features:
        return
    _copy_fitting(earlier.head.dense, model.head.dense, set())
    before, now = earlier.config.target, model.config.target
    if (before.task, before.names) != (now.task, now.names):
        return
    _copy_fitting(earlier.head, model.head, changed)
    if type(earlier) is type(model) and model.direct_path is not None:
        _copy_fitting(earlier.direct_path, model.direct_path, changed)
        model.config.ignored_modalities = [name for name in earlier.config.ignored_modalities if name in modalities]


def _copy_fitting(earlier: nn.Module | None, new: nn.Module | None, changed: set[str]) -> None:
    if earlier is None or new is None:
        return
    own = new.state_dict()
    fitting = {
        key: weight
        for key, weight in earlier.state_dict().items()
        if key in own and own[key].shape == weight.shape and not changed & set(key.split("."))
    }
    new.load_state_dict(fitting, strict=False)
