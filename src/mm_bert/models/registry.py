"""The fusion models that the Auto classes, the trainer and the command line know by name."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoProcessor

from ..errors import InputError
from ..processing.processor import MMBertProcessor
from .chfn.modeling import CHFNForSequenceClassification
from .cm_bert.modeling import CMBertForSequenceClassification
from .fields import FIELDS_BY_MODEL
from .late.modeling import LateForSequenceClassification
from .lmf.modeling import LMFForSequenceClassification
from .mag_bert.modeling import MagBertForSequenceClassification
from .mfn.modeling import MFNForSequenceClassification
from .misa.modeling import MISAForSequenceClassification
from .mmim.modeling import MMIMForSequenceClassification
from .modeling import MMBertForSequenceClassification
from .mult.modeling import MulTForSequenceClassification
from .self_mm.modeling import SelfMMForSequenceClassification
from .tfn.modeling import TFNForSequenceClassification

MODELS: dict[str, type[MMBertForSequenceClassification]] = {}


def register_model(model_class: type[MMBertForSequenceClassification]) -> type[MMBertForSequenceClassification]:
    """Make a model known by its `model_type`. Registering that name again, as a notebook does, replaces it."""
    config_class = model_class.config_class
    AutoConfig.register(config_class.model_type, config_class, exist_ok=config_class.model_type in MODELS)
    AutoModel.register(config_class, model_class, exist_ok=True)
    AutoModelForSequenceClassification.register(config_class, model_class, exist_ok=True)
    AutoProcessor.register(config_class, MMBertProcessor, exist_ok=True)
    MODELS[config_class.model_type] = model_class
    FIELDS_BY_MODEL[config_class.model_type] = config_class
    return model_class


def model_class_named(name: str) -> type[MMBertForSequenceClassification]:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[name]


register_model(CHFNForSequenceClassification)
register_model(CMBertForSequenceClassification)
register_model(MagBertForSequenceClassification)
register_model(TFNForSequenceClassification)
register_model(LMFForSequenceClassification)
register_model(MFNForSequenceClassification)
register_model(MulTForSequenceClassification)
register_model(MISAForSequenceClassification)
register_model(SelfMMForSequenceClassification)
register_model(MMIMForSequenceClassification)
register_model(LateForSequenceClassification)
