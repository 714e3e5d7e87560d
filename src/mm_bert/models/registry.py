"""The fusion models that the Auto classes, the trainer and the command line know by name."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoProcessor

from .errors import InputError
from .modeling_base import MMBertForSequenceRegression
from .modeling_chfn import CHFNForSequenceRegression
from .modeling_cm_bert import CMBertForSequenceRegression
from .modeling_mag_bert import MagBertForSequenceRegression
from .processing import MMBertProcessor

MODELS: dict[str, type[MMBertForSequenceRegression]] = {}


def register_model(model_class: type[MMBertForSequenceRegression]) -> type[MMBertForSequenceRegression]:
    """Make a model known by its `model_type`. Registering that name again, as a notebook does, replaces it."""
    config_class = model_class.config_class
    AutoConfig.register(config_class.model_type, config_class, exist_ok=config_class.model_type in MODELS)
    AutoModel.register(config_class, model_class, exist_ok=True)
    AutoModelForSequenceClassification.register(config_class, model_class, exist_ok=True)
    AutoProcessor.register(config_class, MMBertProcessor, exist_ok=True)
    # A saved model carries its code, unless that lies outside this folder and so could not stand alone.
    auto_classes = ("AutoConfig", "AutoModel") if is_built_in(model_class) else (None, None)
    config_class._auto_class, model_class._auto_class = auto_classes
    MODELS[config_class.model_type] = model_class
    return model_class


def is_built_in(model_class: type) -> bool:
    return model_class.__module__.startswith(f"{__package__}.")


def model_class_named(name: str) -> type[MMBertForSequenceRegression]:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[name]


MMBertProcessor.register_for_auto_class()
register_model(CHFNForSequenceRegression)
register_model(CMBertForSequenceRegression)
register_model(MagBertForSequenceRegression)
