"""Opens a trained model with its processor, on the best device at hand."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase

from ..data.seen.clips import SeenClips
from ..errors import InputError
from ..files.json_files import read_json_object
from ..libraries.carried_code import code_files, is_built_in
from ..libraries.pretrained import optional_file
from ..libraries.sharing import SEEN_CLIPS_FILE
from ..models.modeling import MMBertPreTrainedModel
from ..models.registry import MODELS
from ..models.text_classifier import TextClassifier, is_text_classifier
from ..processing.classifier_processor import ClassifierProcessor
from ..processing.processor import MMBertProcessor
from ..targets.number import Number

METRICS_FILE = "metrics.json"
CARD_FILE = "README.md"
NO_CODE = {"trust_remote_code": False}


def load_trained(
    name: str, revision: str | None = "main", device: str | None = None, **source: Any
) -> tuple[MMBertPreTrainedModel, MMBertProcessor]:
    """`name` is a folder or a Hub id. `source` may hold `token`, `cache_dir` and the like."""
    source["revision"] = revision
    if is_text_classifier(saved_config(name, **source)):
        model = TextClassifier.from_pretrained(name, **source)
        processor = processor_for_classifier(model, AutoTokenizer.from_pretrained(name, **NO_CODE, **source))
    else:
        require_trained(name, **source)
        model = AutoModel.from_pretrained(name, **NO_CODE, **source)
        processor = MMBertProcessor.from_pretrained(name, **NO_CODE, **source)
    return model.to(device or torch.accelerator.current_accelerator(check_available=True) or "cpu"), processor


def processor_for_classifier(model: TextClassifier, tokenizer: PreTrainedTokenizerBase) -> MMBertProcessor:
    processor = ClassifierProcessor(tokenizer, model.token_limit, target=model.config.target.to_fields())
    SeenClips().store_in(processor)  # it has learnt from none of the user's clips
    return processor


def saved_config(name: str, revision: str | None = "main", **source: Any) -> dict[str, Any]:
    if Path(name).is_file() or (not Path(name).exists() and (name.count("/") != 1 or name[0] in "./~")):
        raise InputError(f"There is no model folder {name!r}. Give a folder that `mm-bert train` wrote, or a Hub id.")
    return PreTrainedConfig.get_config_dict(name, revision=revision, **source)[0]


def require_trained(name: str, revision: str | None = "main", **source: Any) -> None:
    if "format_version" not in saved_config(name, revision, **source):
        raise InputError(f"{name} holds no trained mm_bert model. Train one with `mm-bert train`.")


def require_pytorch(model: MMBertPreTrainedModel, purpose: str) -> None:
    if isinstance(model, TextClassifier):
        raise InputError(f"{purpose} needs an mm_bert model. Train one from this classifier with --init-from.")
    if hasattr(model.config, "exported_from"):
        raise InputError(
            f"{purpose} needs the trained model, and this is an export. Give the one that it was made from."
        )


def training_data_of(name: str, revision: str = "main") -> dict[str, Any]:
    """What a trained model's `metrics.json` says of its data, if it has that file."""
    file = optional_file(name, METRICS_FILE, revision=revision)
    return read_json_object(file).get("data", {}) if file else {}


def titles_in(training_data: Mapping[str, Any]) -> list[str]:
    """The titles of all the data that a model was trained on, earliest first. Empty if the model does not say."""
    return [*training_data.get("earlier", []), training_data["name"]] if "name" in training_data else []


def options_for_model(processor: MMBertProcessor, without: Collection[str] = ()) -> dict[str, Any]:
    """The loading options under which data gets the labels and features that the model was trained on."""
    features = [name for name in processor.feature_dims if name not in without]
    task = (processor.target or {}).get("target_details", {}).get("task")
    return {
        "task": None if task == Number.task else task,
        "word_times": processor.word_aligned,
        "degraded_copies": False,
        "trained_columns": processor.trained_columns,
        "modalities": ",".join(["text"] * (processor.uses_text or not features) + features),
        "extractors": processor.extractors or (None if features else {}),
    }


def saved_model_files() -> list[str]:
    """The names that a saved model and its processor may take, weights aside."""
    owners: list[type] = [MMBertProcessor, *filter(is_built_in, MODELS.values())]
    code = {name for owner in owners for name in code_files(owner)}
    return [
        "config.json",
        "processor_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        METRICS_FILE,
        SEEN_CLIPS_FILE,
        *code,
    ]
