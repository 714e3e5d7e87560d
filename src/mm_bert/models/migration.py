"""Rewrites the weights of format 2 as those of today's model, which then gives the same scores.

Format 2 blended a network's outputs n with the experts' e, about a centre c, with two weights u and v:

    c + u (n - c) + v stretch (e - c), or n alone for a clip with neither voice nor face.

So the head is scaled by u and the stretch by v, and the head's term for words alone gets the rest of n.
"""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file

from ..libraries.pretrained import hub_arguments
from .direct_path import EXPERTS, RANK, WORDS_ALONE

BLEND = "direct_path.blend"


def needs_migration(saved_config: Mapping[str, Any]) -> bool:
    has_features = saved_config.get("audio_dim") or saved_config.get("vision_dim")
    return bool(saved_config.get("format_version") == 2 and saved_config.get("direct_path") and has_features)


def load_migrated(model_class: Any, load: Callable[..., Any], name: str, arguments: dict[str, Any]) -> tuple[Any, Any]:
    """The model, and the report of `load`, which is transformers' own `from_pretrained`."""
    config = arguments.pop("config", None)
    if config is None:
        config, arguments = model_class.config_class.from_pretrained(name, return_unused_kwargs=True, **arguments)
    weights = migrated(load_file(cached_file(name, SAFE_WEIGHTS_NAME, **hub_arguments(arguments))))
    model, report = load(None, config=config, state_dict=weights, output_loading_info=True, **arguments)
    model.name_or_path = model.config.name_or_path = name
    return model, report


def migrated(saved: Mapping[str, Tensor], prefix: str = "") -> dict[str, Tensor]:
    """Weights of today's format pass unchanged. An adapter's names begin with a `prefix`."""
    if prefix + BLEND not in saved:
        return dict(saved)
    weights = {key.removeprefix(prefix): value for key, value in saved.items()}
    of_network, of_experts = weights.pop(BLEND)
    weight, bias, centre = weights["head.out.weight"], weights["head.out.bias"], weights["direct_path.centre"]
    weights |= {
        "head.out.weight": of_network * weight,
        "head.out.bias": of_network * bias + (1 - of_network) * centre,
        f"head.interactions.{WORDS_ALONE}.weight": (1 - of_network) * weight,
        f"head.interactions.{WORDS_ALONE}.bias": (1 - of_network) * (bias - centre),
        f"head.interactions.{EXPERTS}.weight": torch.zeros_like(weight),
        f"head.interactions.{EXPERTS}.bias": torch.zeros_like(bias),
        "direct_path.stretch": of_experts * weights["direct_path.stretch"],
    }
    for key in [key for key in weights if key.startswith("direct_path.experts.")]:  # they had no factors
        *_, modality, kind = key.split(".")
        weights[key] = nn.functional.pad(weights[key], (0, RANK))
        weights[f"head.interactions.{modality}.{kind}"] = torch.cat([weights[f"head.out.{kind}"]] * RANK).zero_()
    return {prefix + key: value for key, value in weights.items()}
