"""Makes a model and a processor that fit a training split."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

from ..data.access import Clips, column_of, iter_clips
from ..data.conversations import has_labelled_conversations
from ..data.facts import DataFacts, facts_of
from ..data.seen.clips import SeenClips, record_training_clips
from ..errors import InputError, InputWarning
from ..hub.loading import load_trained, require_pytorch
from ..libraries.pretrained import token_limit
from ..models.modeling import MMBertForSequenceClassification
from ..models.registry import model_class_named
from ..processing.processor import MMBertProcessor
from ..targets.base import Target
from ..targets.number import Number
from ..targets.scales import STANDARD_RANGE, checked_range
from .arguments import TrainingArguments, split_settings
from .data_checks import fitted_target, with_label_options
from .warm_start import copy_trained_layers, shared_modalities

USUAL_CONTEXT = 32  # turns


def new_model(
    train_split: Clips, label_range: Sequence[float] | None = None, **settings: Any
) -> tuple[MMBertForSequenceClassification, MMBertProcessor]:
    """A new model and its fitted processor, for `mm_bert.Trainer` or a training loop of your own.

    `settings` are `model`, `backbone` or `init_from`, `modalities`, `max_length`, `task` and the config's fields.
    """
    options = {"label_range": label_range, "task": settings.pop("task", None)}
    facts = with_label_options(facts_of(train_split), options)
    if any(label is not None for label in column_of(train_split, "label")):
        target = fitted_target({"train": train_split}, facts)
    else:
        target = Number(label_range=checked_range(facts.label_range or STANDARD_RANGE))
    model, processor = build_model(train_split, facts, target, *split_settings(settings))
    record_training_clips(processor, train_split)
    return model, processor


def build_model(
    train_split: Clips, facts: DataFacts, target: Target, arguments: TrainingArguments, config_fields: dict[str, Any]
) -> tuple[MMBertForSequenceClassification, MMBertProcessor]:
    """The processor knows the clips of the model that this one starts from, and not yet its own."""
    names = list(facts.feature_dims) if arguments.feature_names is None else arguments.feature_names
    for name in names:
        if name not in facts.feature_dims:
            raise InputError(f"The modalities include {name}, but the training split has no {name!r} features.")
    widths: dict[str, Any] = {f"{name}_dim": facts.feature_dims[name] for name in names}
    model_class = model_class_named(arguments.model)
    fields = {"word_aligned": model_class.config_class.word_aligned, "extractors": facts.extractors, **widths}
    fields["row_kinds"] = {name: facts.row_kinds[name] for name in names}
    fields["feature_columns"] = {name: found for name, found in facts.feature_columns.items() if name in names}
    fields |= {"label_columns": facts.label_columns, "target": target.to_fields(), "uses_text": arguments.uses_text}
    config_fields = {**target.to_fields(), **widths, **config_fields}
    config_fields["context"] = _context_for(train_split, config_fields.get("context"))
    if config_fields.get("loss", "auto") not in target.losses:  # a recipe or an earlier model may have named it
        message = f"The loss {config_fields.pop('loss')} is for numbers, so the task {target.task!r} takes its own."
        warnings.warn(message, InputWarning, stacklevel=3)
    if not arguments.init_from:
        processor = MMBertProcessor.from_pretrained(arguments.backbone, max_length=arguments.max_length, **fields)
        processor.fit(iter_clips(train_split))
        SeenClips().store_in(processor)
        return model_class.from_backbone(arguments.backbone, **config_fields), processor

    earlier, earlier_processor = load_trained(arguments.init_from, device="cpu")
    require_pytorch(earlier, "Training")
    limit = token_limit(earlier.config.text_config)
    processor = MMBertProcessor(earlier_processor.tokenizer, min(arguments.max_length or limit, limit), **fields)
    processor.fit(iter_clips(train_split))
    processor.seen_clips = earlier_processor.seen_clips
    model = model_class.with_backbone(earlier.float().backbone, **config_fields)
    model.name_or_path, model.started_from_backbone = arguments.init_from, False
    # Features keep the scale on which their layers were learnt.
    kept = shared_modalities(earlier_processor, processor) if type(earlier) is model_class else []
    processor.scaling |= {name: earlier_processor.scaling[name] for name in kept}
    copy_trained_layers(earlier, model, kept)
    if earlier.config.context and model.config.context is None:
        message = "The new model uses no earlier turns, since its training split has no conversations."
        warnings.warn(message, InputWarning, stacklevel=3)
    if arguments.progress and (fresh := " and ".join(name for name in names if name not in kept)):
        print(f"The layers for {fresh} start afresh: the earlier model has none for these features.", file=sys.stderr)
    return model, processor


def _context_for(train_split: Clips, asked: int | None) -> int | None:
    if has_labelled_conversations(train_split):
        return USUAL_CONTEXT if asked is None else asked
    if asked:
        raise InputError(
            "context needs conversations whose turns have their own labels, and the training split has none. Name "
            "their column with --columns conversation=NAME, or leave context out."
        )
    return asked
