"""Sentiment from words, voice and face. Importing the package registers its Auto classes and its pipeline."""

from importlib import import_module
from typing import Any

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .evaluation.metrics import compute_metrics
from .inference.exported import ExportedConfig, ExportedModel
from .inference.pipeline import TASK, MultimodalSentimentPipeline
from .models.collator import MMBertCollator
from .models.configuration_base import MMBertConfig
from .models.configuration_chfn import CHFNConfig
from .models.configuration_cm_bert import CMBertConfig
from .models.configuration_mag_bert import MagBertConfig
from .models.errors import InputError, InputWarning
from .models.layers import Fused
from .models.modeling_base import MMBertForSequenceRegression
from .models.modeling_chfn import CHFNForSequenceRegression
from .models.modeling_cm_bert import CMBertForSequenceRegression
from .models.modeling_mag_bert import MagBertForSequenceRegression
from .models.processing import MMBertProcessor
from .models.registry import register_model
from .models.settings import setting

__version__ = "0.2.0"

AutoConfig.register(ExportedConfig.model_type, ExportedConfig)
AutoModel.register(ExportedConfig, ExportedModel)
AutoProcessor.register(ExportedConfig, MMBertProcessor)
PIPELINE_REGISTRY.register_pipeline(TASK, pipeline_class=MultimodalSentimentPipeline, pt_model=AutoModel)

# These need `datasets` or `evaluate`, which take seconds to import, so they load on first use.
_LAZY_MODULES = {
    "SentimentMetric": "evaluation.metric_module",
    "TrainingArguments": "training.arguments",
    "compare": "comparison.run",
    "evaluate": "evaluation.scoring",
    "evaluate_in_detail": "evaluation.scoring",
    "explain": "inference.explanation_page",
    "export": "inference.export",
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
    "Fused",
    "InputError",
    "InputWarning",
    "MMBertCollator",
    "MMBertConfig",
    "MMBertForSequenceRegression",
    "MMBertProcessor",
    "MagBertConfig",
    "MagBertForSequenceRegression",
    "compute_metrics",
    "register_model",
    "setting",
]
__all__ += list(_LAZY_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
