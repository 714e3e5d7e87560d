"""Makes a model and a processor that fit a training split."""

import sys
from collections.abc import Sequence
from typing import Any

from ..data.access import column_of, iter_clips
from ..data.facts import DataFacts, facts_of
from ..data.seen import SeenClips
from ..inference.loading import load_trained, require_pytorch
from ..models.configuration_base import token_limit
from ..models.errors import InputError
from ..models.processing import MMBertProcessor
from ..models.registry import model_class_named
from .arguments import TrainingArguments, split_settings
from .data_checks import checked_facts
from .warm_start import copy_trained_layers, shared_modalities


def new_model(
    train_split: Any, label_range: Sequence[float] | None = None, **settings: Any
) -> tuple[Any, MMBertProcessor]:
    """A new model and its fitted processor, for a training loop of your own.

    `settings` are `model`, `backbone` or `init_from`, `modalities`, `max_length` and the model's config fields.
    """
    has_labels = any(label is not None for label in column_of(train_split, "label"))
    facts = checked_facts({"train": train_split}, label_range) if has_labels else facts_of(train_split)
    facts.label_range = facts.label_range if label_range is None else list(label_range)
    model, processor = build_model(train_split, facts, *split_settings(settings))
    processor.seen_clips = SeenClips.of(processor).with_split("train", train_split).to_json()
    return model, processor


def build_model(
    train_split: Any, facts: DataFacts, arguments: TrainingArguments, config_fields: dict[str, Any]
) -> tuple[Any, MMBertProcessor]:
    """The processor knows the clips of the model that this one starts from, and not yet its own."""
    names = list(facts.feature_dims) if arguments.feature_names is None else arguments.feature_names
    for name in names:
        if name not in facts.feature_dims:
            raise InputError(f"The modalities include {name}, but the training split has no {name!r} features.")
    widths: dict[str, Any] = {f"{name}_dim": facts.feature_dims[name] for name in names}
    model_class = model_class_named(arguments.model)
    fields = {"word_aligned": model_class.config_class.word_aligned, "extractors": facts.extractors, **widths}
    fields["row_kinds"] = {name: facts.row_kinds[name] for name in names}
    config_fields = {"label_range": facts.scale, **widths, **config_fields}
    if not arguments.init_from:
        processor = MMBertProcessor.from_pretrained(arguments.backbone, max_length=arguments.max_length, **fields)
        processor.fit(iter_clips(train_split)).seen_clips = SeenClips().to_json()
        return model_class.from_backbone(arguments.backbone, **config_fields), processor

    earlier, earlier_processor = load_trained(arguments.init_from, device="cpu")
    require_pytorch(earlier, "Training")
    limit = token_limit(earlier.config.text_config)
    processor = MMBertProcessor(earlier_processor.tokenizer, min(arguments.max_length or limit, limit), **fields)
    processor.fit(iter_clips(train_split))
    processor.seen_clips = earlier_processor.seen_clips
    model = model_class.around(earlier.float().backbone, **config_fields)
    # Features keep the scale on which their layers were learnt.
    kept = shared_modalities(earlier_processor, processor) if type(earlier) is model_class else []
    processor.scaling |= {name: earlier_processor.scaling[name] for name in kept}
    copy_trained_layers(earlier, model, kept)
    if arguments.progress and (fresh := " and ".join(name for name in names if name not in kept)):
        print(f"The layers for {fresh} start afresh: the earlier model has none for these features.", file=sys.stderr)
    return model, processor
