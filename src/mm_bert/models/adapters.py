"""Opens a saved LoRA adapter as an ordinary model."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers.utils import ADAPTER_CONFIG_NAME, SAFE_WEIGHTS_NAME, cached_file

from ..errors import InputError
from ..pretrained import hub_arguments, optional_file


def is_adapter(name: str, source: dict[str, Any]) -> bool:
    has_adapter = optional_file(name, ADAPTER_CONFIG_NAME, **source) is not None
    return has_adapter and optional_file(name, SAFE_WEIGHTS_NAME, **source) is None


def load_with_adapter(model_class: Any, name: str, arguments: dict[str, Any]) -> Any:
    """The adapter's backbone, with the adapter merged into it, and with the fusion and head that it holds."""
    try:
        from peft import PeftModel
    except ModuleNotFoundError as error:
        raise InputError(f'{name} is an adapter, which needs peft: pip install "mm_bert[lora]".') from error

    source = hub_arguments(arguments)
    config = arguments.get("config") or model_class.config_class.from_pretrained(name, **source)
    adapter = json.loads(Path(cached_file(name, ADAPTER_CONFIG_NAME, **source)).read_bytes())
    base_source = source | {"revision": adapter.get("revision") or "main", "subfolder": ""}
    with torch.random.fork_rng(()):  # the new layers are random until the adapter fills them
        base = model_class.from_pretrained(adapter["base_model_name_or_path"], config=config, **base_source)
        model = PeftModel.from_pretrained(base, name, **source).merge_and_unload()
    model.name_or_path, model.hub_commit, model.started_from_backbone = name, None, False
    return model.requires_grad_().eval()
