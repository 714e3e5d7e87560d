"""What the processor, the models and the extractors all need in order to open a pretrained model."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import ResolvedRevision
from transformers import AutoConfig, PreTrainedConfig
from transformers.utils import cached_file, resolve_revision

from ..errors import InputError, name_some

HUB_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")
# On a GPU, transformers would fetch and run kernels from the Hub at each `train()` and `eval()`, and fail offline.
NO_HUB_KERNELS = {"use_kernels": False}


def hub_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of `from_pretrained`'s arguments that say where the files come from."""
    return {name: arguments[name] for name in HUB_ARGUMENTS if name in arguments}


def commit_of(name: str, arguments: dict[str, Any]) -> str | None:
    """The commit from which `from_pretrained` would load a Hub model, given these arguments. None for a folder."""
    where = {key: arguments[key] for key in ("cache_dir", "local_files_only", "token") if key in arguments}
    revision = resolve_revision(name, arguments.get("revision"), **where)
    return revision.resolved if isinstance(revision, ResolvedRevision) else None


def optional_file(name: str, file: str, **source: Any) -> Path | None:
    """A file of a model's folder or Hub repository, if it has one of that name."""
    found = cached_file(name, file, _raise_exceptions_for_missing_entries=False, **source)
    return Path(found) if found else None


def backbone_config(name: str, arguments: dict[str, Any]) -> PreTrainedConfig:
    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False, **hub_arguments(arguments))
    except ValueError as error:
        raise InputError(f"{name} holds no text encoder that transformers knows. Name one such as BERT.") from error


def require_all_weights(name: str, report: dict[str, Any]) -> None:
    """Transformers fills a missing weight with random values and goes on."""
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} lacks weights that the model needs: {name_some(missing)}.")


def token_limit(text_config: PreTrainedConfig) -> int:
    """The longest sequence that a backbone has positions for."""
    counts_from_padding = text_config.model_type in ("roberta", "xlm-roberta", "camembert", "mpnet")
    return text_config.max_position_embeddings - (text_config.pad_token_id + 1 if counts_from_padding else 0)


def has_bf16_cpu() -> bool:
    """Its matrix products are then about twice as fast as in float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
