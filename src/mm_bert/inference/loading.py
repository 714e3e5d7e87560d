"""Opens a trained model with its processor, on the best device at hand."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, PreTrainedConfig
from transformers.utils import cached_file

from ..jsonfiles import read_json_object
from ..models.errors import InputError
from ..models.privacy import SEEN_CLIPS_FILE
from ..models.processing import MMBertProcessor
from .exported import ExportedModel

METRICS_FILE = "metrics.json"


def load_trained(name: str, revision: str = "main", device: str | None = None) -> tuple[Any, MMBertProcessor]:
    """`name` is a folder or a Hub id."""
    require_trained(name, revision)
    model = AutoModel.from_pretrained(name, revision=revision, trust_remote_code=False)
    processor = MMBertProcessor.from_pretrained(name, revision=revision, trust_remote_code=False)
    return model.to(device or torch.accelerator.current_accelerator(check_available=True) or "cpu"), processor


def require_trained(name: str, revision: str = "main") -> None:
    if Path(name).is_file() or (not Path(name).exists() and (name.count("/") != 1 or name[0] in "./~")):
        raise InputError(f"There is no model folder {name!r}. Give a folder that `mm-bert train` wrote, or a Hub id.")
    if "format_version" not in PreTrainedConfig.get_config_dict(name, revision=revision)[0]:
        raise InputError(f"{name} holds no trained mm_bert model. Train one with `mm-bert train`.")


def require_pytorch(model: Any, purpose: str) -> None:
    if isinstance(model, ExportedModel):
        raise InputError(
            f"{purpose} needs the trained model, and this is an export. Give the one that it was made from."
        )


def training_data_of(name: str, revision: str = "main") -> dict[str, Any]:
    """What a trained model's `metrics.json` says of its data, if it has that file."""
    file = cached_file(name, METRICS_FILE, revision=revision, _raise_exceptions_for_missing_entries=False)
    return read_json_object(Path(file)).get("data", {}) if file else {}


def options_for_model(processor: MMBertProcessor, without: Collection[str] = ()) -> dict[str, Any]:
    """The loading options under which recordings get the features that the model was trained on, and no others."""
    modalities = ["text", *(name for name in processor.feature_dims if name not in without)]
    return {
        "modalities": ",".join(modalities),
        "extractors": processor.extractors or (None if modalities[1:] else {}),
    }


def saved_model_files() -> list[str]:
    """The names that a saved model and its processor may take, weights aside."""
    code = [file.name for file in (Path(__file__).parents[1] / "models").glob("*.py") if file.name != "__init__.py"]
    return [
        "config.json",
        "processor_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        METRICS_FILE,
        SEEN_CLIPS_FILE,
        *code,
    ]
