"""Builds a text backbone, and runs it from given embeddings."""

import copy
import inspect
import warnings
from typing import Any

from torch import Tensor, nn
from transformers import MODEL_MAPPING, PreTrainedConfig, PreTrainedModel

from ...errors import InputError, InputWarning
from ...libraries.pretrained import NO_HUB_KERNELS, backbone_config, require_all_weights
from .grouping import run_in_groups
from .packed import PACKED_MODEL_TYPES, encode_packed


def new_backbone(text_config: PreTrainedConfig) -> PreTrainedModel:
    backbone_class, without_pooler = _backbone_class(text_config)
    return _checked(backbone_class._from_config(text_config, **without_pooler))


def load_backbone(name: str, keeps_pooler: bool = False, **arguments: Any) -> PreTrainedModel:
    backbone_class, without_pooler = _backbone_class(backbone_config(name, arguments))
    arguments = NO_HUB_KERNELS | dict.fromkeys(without_pooler, keeps_pooler) | arguments
    backbone, report = backbone_class.from_pretrained(name, output_loading_info=True, **arguments)
    if keeps_pooler and (not without_pooler or any("pooler" in key for key in report["missing_keys"])):
        warnings.warn(f"{name} has no pretrained pooler, so the head starts from random.", InputWarning, stacklevel=2)
        take_pooler(backbone)
        report["missing_keys"] = {key for key in report["missing_keys"] if "pooler" not in key}
    require_all_weights(name, report)
    return _checked(backbone)


def take_pooler(backbone: PreTrainedModel) -> nn.Linear | None:
    """Removes the pooler, if it was kept, and gives its dense layer."""
    pooler = getattr(backbone, "pooler", None)
    if pooler is not None:
        backbone.pooler = None
    return getattr(pooler, "dense", pooler)


def encode(
    backbone: PreTrainedModel,
    input_ids: Tensor,
    embeddings: Tensor,
    mask: Tensor,
    first_only: bool,
    lengths: list[int] | None = None,
) -> Tensor:
    """The last layer's states, (B, L, H), from the embedding output. `first_only` allows (B, 1, H)."""
    if backbone.config.model_type in PACKED_MODEL_TYPES:
        return encode_packed(backbone, embeddings, mask, first_only, lengths)

    def encode_padded(rows: Tensor | slice, length: int | None) -> Tensor:
        # A hook would reach other threads, so the embeddings are swapped in a shallow copy.
        view = copy.copy(backbone)
        view._modules = {**backbone._modules, "embeddings": _Given(embeddings[rows, :length])}
        return type(view).forward(view, input_ids=input_ids[rows, :length], attention_mask=mask[rows, :length])[0]

    return run_in_groups(encode_padded, mask)


class _Given(nn.Module):
    def __init__(self, output: Tensor) -> None:
        super().__init__()
        self.output = output

    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        return self.output


def _backbone_class(text_config: PreTrainedConfig) -> tuple[Any, dict[str, bool]]:
    if hasattr(text_config, "format_version"):
        raise InputError(f"The backbone must be a text encoder such as BERT, not a {text_config.model_type} model.")
    backbone_class = MODEL_MAPPING[type(text_config)]
    has_pooler = "add_pooling_layer" in inspect.signature(backbone_class.__init__).parameters
    return backbone_class, {"add_pooling_layer": False} if has_pooler else {}


def _checked(backbone: PreTrainedModel) -> PreTrainedModel:
    config = backbone.config
    is_encoder = hasattr(backbone, "embeddings") and not getattr(config, "is_decoder", False)
    if not is_encoder or backbone.main_input_name != "input_ids":
        raise InputError(f"A {config.model_type} model cannot be the backbone. Choose a text encoder such as BERT.")
    if getattr(config, "embedding_size", config.hidden_size) != config.hidden_size:
        raise InputError(f"This {config.model_type} backbone has narrower embeddings than layers. Choose another.")
    return backbone
