"""The public names, which `mm_bert` hands on. Importing this module registers the Auto classes and the pipeline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .errors import InputError, InputWarning
from .evaluation.metrics import compute_metrics
from .explanation.page import explain
from .hub.pushing import push_to_hub
from .inference.pipeline import TASK, MultimodalSentimentPipeline, PipelineModel
from .inference.prediction import Prediction
from .inference.predictor import Predictor
from .inference.scoring import predict
from .models.chfn.configuration import CHFNConfig
from .models.chfn.modeling import CHFNForSequenceClassification
from .models.cm_bert.configuration import CMBertConfig
from .models.cm_bert.modeling import CMBertForSequenceClassification
from .models.configuration import MMBertConfig
from .models.late.configuration import LateConfig
from .models.late.modeling import LateForSequenceClassification
from .models.layers import Fused, Supervision
from .models.lmf.configuration import LMFConfig
from .models.lmf.modeling import LMFForSequenceClassification
from .models.mag_bert.configuration import MagBertConfig
from .models.mag_bert.modeling import MagBertForSequenceClassification
from .models.mfn.configuration import MFNConfig
from .models.mfn.modeling import MFNForSequenceClassification
from .models.misa.configuration import MISAConfig
from .models.misa.modeling import MISAForSequenceClassification
from .models.mmim.configuration import MMIMConfig
from .models.mmim.modeling import MMIMForSequenceClassification
from .models.modeling import MMBertForSequenceClassification
from .models.mult.configuration import MulTConfig
from .models.mult.modeling import MulTForSequenceClassification
from .models.registry import register_model
from .models.self_mm.configuration import SelfMMConfig
from .models.self_mm.modeling import SelfMMForSequenceClassification
from .models.text_classifier import DEFAULT_CLASSIFIER
from .models.tfn.configuration import TFNConfig
from .models.tfn.modeling import TFNForSequenceClassification
from .onnx.model import ExportedConfig, ExportedModel
from .processing.collator import MMBertCollator
from .processing.processor import MMBertProcessor
from .settings import setting
from .targets.base import Target

if TYPE_CHECKING:
    from .comparison.run import compare
    from .data.loading import load_clips, load_dataset
    from .distillation.run import distill
    from .evaluation.metric_module import SentimentMetric
    from .evaluation.scoring import evaluate, evaluate_in_detail
    from .onnx.export import export
    from .training.arguments import TrainingArguments
    from .training.data_checks import inspect_dataset
    from .training.lora import with_lora
    from .training.new_model import new_model
    from .training.run import train
    from .training.trainer import Trainer
    from .tuning.run import search

AutoConfig.register(ExportedConfig.model_type, ExportedConfig)
AutoModel.register(ExportedConfig, ExportedModel)
AutoProcessor.register(ExportedConfig, MMBertProcessor)
PIPELINE_REGISTRY.register_pipeline(
    TASK, pipeline_class=MultimodalSentimentPipeline, pt_model=PipelineModel, default={"model": DEFAULT_CLASSIFIER}
)

# As in transformers, one class serves every target. These are the same classes, named for their default one.
MMBertForSequenceRegression = MMBertForSequenceClassification
CHFNForSequenceRegression = CHFNForSequenceClassification
CMBertForSequenceRegression = CMBertForSequenceClassification
MagBertForSequenceRegression = MagBertForSequenceClassification

# These need `datasets` or `evaluate`, which take seconds to import, so they load on first use.
_LAZY_MODULES = {
    "SentimentMetric": "evaluation.metric_module",
    "Trainer": "training.trainer",
    "TrainingArguments": "training.arguments",
    "compare": "comparison.run",
    "distill": "distillation.run",
    "evaluate": "evaluation.scoring",
    "evaluate_in_detail": "evaluation.scoring",
    "export": "onnx.export",
    "inspect_dataset": "training.data_checks",
    "load_clips": "data.loading",
    "load_dataset": "data.loading",
    "new_model": "training.new_model",
    "search": "tuning.run",
    "train": "training.run",
    "with_lora": "training.lora",
}

__all__ = [
    "CHFNConfig",
    "CHFNForSequenceClassification",
    "CHFNForSequenceRegression",
    "CMBertConfig",
    "CMBertForSequenceClassification",
    "CMBertForSequenceRegression",
    "Fused",
    "InputError",
    "InputWarning",
    "LMFConfig",
    "LMFForSequenceClassification",
    "LateConfig",
    "LateForSequenceClassification",
    "MFNConfig",
    "MFNForSequenceClassification",
    "MISAConfig",
    "MISAForSequenceClassification",
    "MMBertCollator",
    "MMBertConfig",
    "MMBertForSequenceClassification",
    "MMBertForSequenceRegression",
    "MMBertProcessor",
    "MMIMConfig",
    "MMIMForSequenceClassification",
    "MagBertConfig",
    "MagBertForSequenceClassification",
    "MagBertForSequenceRegression",
    "MulTConfig",
    "MulTForSequenceClassification",
    "Prediction",
    "Predictor",
    "SelfMMConfig",
    "SelfMMForSequenceClassification",
    "SentimentMetric",
    "Supervision",
    "TFNConfig",
    "TFNForSequenceClassification",
    "Target",
    "Trainer",
    "TrainingArguments",
    "compare",
    "compute_metrics",
    "distill",
    "evaluate",
    "evaluate_in_detail",
    "explain",
    "export",
    "inspect_dataset",
    "load_clips",
    "load_dataset",
    "new_model",
    "predict",
    "push_to_hub",
    "register_model",
    "search",
    "setting",
    "train",
    "with_lora",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__package__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY_MODULES[name]}", __package__), name)
