"""Sentiment from words, voice and face. Importing the package registers its Auto classes and its pipeline."""

from importlib import import_module
from typing import Any

from transformers import AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from .evaluation.metrics import compute_metrics
from .inference.pipeline import TASK, MultimodalSentimentPipeline
from .models.collator import MMBertCollator
from .models.configuration_chfn import CHFNConfig
from .models.configuration_cm_bert import CMBertConfig
from .models.errors import InputError, InputWarning
from .models.modeling_chfn import CHFNForSequenceRegression
from .models.modeling_cm_bert import CMBertForSequenceRegression
from .models.processing import MMBertProcessor
from .models.registry import register_model

__version__ = "0.1.0"

PIPELINE_REGISTRY.register_pipeline(TASK, pipeline_class=MultimodalSentimentPipeline, pt_model=AutoModel)

# These need `datasets` or `evaluate`, which take seconds to import, so they load on first use.
_LAZY_MODULES = {
    "SentimentMetric": "evaluation.metric_module",
    "TrainingArguments": "training.arguments",
    "evaluate": "evaluation.scoring",
    "inspect_dataset": "data.inspection",
    "load_clips": "data.loading",
    "load_dataset": "data.loading",
    "new_model": "training.new_model",
    "predict": "inference.prediction",
    "push_to_hub": "training.hub",
    "train": "training.run",
    "with_lora": "training.lora",
}

__all__ = [
    "CHFNConfig",
    "CHFNForSequenceRegression",
    "CMBertConfig",
    "CMBertForSequenceRegression",
    "InputError",
    "InputWarning",
    "MMBertCollator",
    "MMBertProcessor",
    "compute_metrics",
    "register_model",
]
__all__ += list(_LAZY_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
