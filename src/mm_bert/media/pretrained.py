"""Loads the extractors' pretrained models, at the very revision that made a model's training features."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import xxhash
from torch import nn
from transformers.utils import cached_file

from ..errors import InputError
from ..libraries.pretrained import NO_HUB_KERNELS, has_bf16_cpu, require_all_weights
from .settings import ExtractorSettings


def pinned_revision(name: str, revision: str | None) -> str:
    """A Hub model's commit, or a digest of a local model's files."""
    if not Path(name).is_dir():
        return Path(cached_file(name, "config.json", revision=revision)).parent.name
    digest = xxhash.xxh3_64()
    for file in sorted(file for file in Path(name).iterdir() if file.suffix in (".json", ".safetensors", ".bin")):
        digest.update(file.read_bytes())
    if revision not in (None, digest.hexdigest()):
        raise InputError(f"The extractor in {name} has changed since it made the model's training features.")
    return digest.hexdigest()


def load_pretrained(model_class: Any, name: str, revision: str | None, device: Any) -> Any:
    options = {"revision": revision, "dtype": torch.float32, "trust_remote_code": False, "output_loading_info": True}
    model, report = model_class.from_pretrained(name, **NO_HUB_KERNELS, **options)
    # Neither a pooler nor the embedding that masks frames in pretraining is used.
    used = [key for key in report["missing_keys"] if "pooler" not in key and "masked_spec_embed" not in key]
    require_all_weights(name, {"missing_keys": used})
    return model.to(device).requires_grad_(False)


def use_fast_precision(model: nn.Module, settings: ExtractorSettings) -> Callable[[], Any]:
    """Readies a model for bf16 where the CPU has it, and gives the context in which to run it.

    A saved model of method 1 keeps its float32 features.
    """
    is_fast = settings.method > 1 and next(model.parameters()).is_cpu and has_bf16_cpu()
    if is_fast:  # autocast would convert these at every call
        for layer in model.modules():
            if isinstance(layer, nn.Linear):
                layer.weight = nn.Parameter(layer.weight.bfloat16(), requires_grad=False)
    return partial(torch.autocast, "cpu", torch.bfloat16, enabled=is_fast)
