"""Makes a model and a processor that fit a training split."""

from typing import Any

from ..data.access import iter_clips
from ..data.facts import DataFacts, facts_of
from ..models.errors import InputError
from ..models.processing import MMBertProcessor
from ..models.registry import model_class_named
from .arguments import TrainingArguments, split_settings


def new_model(train_split: Any, **settings: Any) -> tuple[Any, MMBertProcessor]:
    """An untrained model and its fitted processor, for a training loop of your own.

    `settings` are `model`, `backbone`, `modalities`, `max_length` and the model's config fields.
    """
    return build_model(train_split, facts_of(train_split), *split_settings(settings))


def build_model(
    train_split: Any, facts: DataFacts, arguments: TrainingArguments, config_fields: dict[str, Any]
) -> tuple[Any, MMBertProcessor]:
    names = list(facts.feature_dims) if arguments.feature_names is None else arguments.feature_names
    for name in names:
        if name not in facts.feature_dims:
            raise InputError(f"The modalities include {name}, but the training split has no {name!r} features.")
    widths: dict[str, Any] = {f"{name}_dim": facts.feature_dims[name] for name in names}
    model_class = model_class_named(arguments.model)
    processor = MMBertProcessor.from_pretrained(
        arguments.backbone,
        max_length=arguments.max_length,
        word_aligned=model_class.config_class.word_aligned,
        row_kinds={name: facts.row_kinds[name] for name in names},
        extractors=facts.extractors,
        **widths,
    ).fit(iter_clips(train_split))
    model = model_class.from_backbone(arguments.backbone, label_range=facts.label_range, **widths, **config_fields)
    return model, processor
