"""Opens a saved LoRA adapter as an ordinary model."""

from typing import Any

import torch
from transformers.utils import ADAPTER_CONFIG_NAME, SAFE_WEIGHTS_NAME

from ..errors import InputError
from ..libraries.pretrained import hub_arguments, optional_file
from .migration import migrated

PEFT_PREFIX = "base_model.model."


def is_adapter(name: str, source: dict[str, Any]) -> bool:
    has_adapter = optional_file(name, ADAPTER_CONFIG_NAME, **source) is not None
    return has_adapter and optional_file(name, SAFE_WEIGHTS_NAME, **source) is None


def load_with_adapter(model_class: Any, name: str, arguments: dict[str, Any]) -> Any:
    """The adapter's backbone, with the adapter merged into it, and with the fusion and head that it holds."""
    try:
        import peft
    except ModuleNotFoundError as error:
        raise InputError(f'{name} is an adapter, which needs peft: pip install "mm_bert[lora]".') from error

    source = hub_arguments(arguments)
    config = arguments.get("config") or model_class.config_class.from_pretrained(name, **source)
    adapter = peft.PeftConfig.from_pretrained(name, **source)
    base_source = source | {"revision": adapter.revision or "main", "subfolder": ""}
    with torch.random.fork_rng(()):  # the new layers are random until the adapter fills them
        base = model_class.from_pretrained(adapter.base_model_name_or_path, config=config, **base_source)
        adapted = peft.PeftModel(base, adapter)
    own = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    # An adapter of format 2 that left out the direct path has no interactions, and they stay zero.
    blank = {key: each for key, each in own.items() if ".interactions." in key}
    saved = migrated(peft.load_peft_weights(name, "cpu", **source), PEFT_PREFIX)
    peft.set_peft_model_state_dict(adapted, blank | saved)
    model = adapted.merge_and_unload()
    model.name_or_path, model.hub_commit, model.started_from_backbone = name, None, False
    return model.requires_grad_().eval()
