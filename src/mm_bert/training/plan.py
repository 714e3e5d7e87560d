"""Readies a model and its processor for their data, and says what the run will train on."""

from dataclasses import dataclass, field, replace
from typing import Any

from accelerate import Accelerator

from ..data.access import Clips, iter_clips
from ..data.seen.clips import SeenClips
from ..data.seen.overlap import without_earlier_clips
from ..experts.fitting import HeldOutExperts, fit_direct_path, ignored_notes
from ..hub.loading import titles_in, training_data_of
from ..models.modeling import MMBertForSequenceClassification
from ..processing.processor import MMBertProcessor
from .arguments import TrainingArguments
from .data_checks import TrainingData, check_clips
from .results import Audit


@dataclass
class Plan:
    arguments: TrainingArguments  # with every default filled in
    clips: Clips  # to train on: the training split, and for a student more
    experts: HeldOutExperts | None
    audit: Audit
    fingerprint: str  # of all that the model will see
    additions: dict[str, Any] = field(
        default_factory=dict
    )  # what a subclass of `Trainer` adds to the record and results


def make_plan(
    model: MMBertForSequenceClassification,
    processor: MMBertProcessor,
    arguments: TrainingArguments,
    data: TrainingData,
    accelerator: Accelerator,
    also_seen: SeenClips | None = None,
) -> Plan:
    """Checks the data against the model, and fits what comes before training. `also_seen` are a teacher's clips."""
    lacks_experts = model.uses_fusion and model.direct_path is None
    arguments = _with_real_start(model, arguments.for_clips(len(data.splits["train"]), lacks_experts))
    target = model.config.target
    target.for_scoring([], data.facts.label_options, None)  # refuses labels that are stated to be on another scale
    processor.target = target.to_fields()
    if not processor.scaling and processor.feature_dims:
        processor.fit(iter_clips(data.splits["train"]))

    is_new = processor.seen_clips is None and model.started_from_backbone and not arguments.init_from
    earlier = SeenClips() if is_new else SeenClips.of(processor)
    if also_seen is not None:
        earlier = also_seen + earlier
    splits = without_earlier_clips(data.splits, data.facts, earlier)
    fingerprint = check_clips(splits, processor, target, arguments.allow_unlike_features)
    seen = earlier + SeenClips.of_splits(splits)
    seen.store_in(processor)

    experts = None
    if model.direct_path is not None:
        model.to(accelerator.device)
        experts = fit_direct_path(
            model, processor, splits["train"], arguments.degraded_share > 0, accelerator.autocast
        )
    # Now, since the earlier model may be moved or replaced during hours of training.
    earlier_data = []
    if arguments.init_from:
        earlier_data = titles_in(training_data_of(arguments.init_from)) or ["unknown data"]
    audit = Audit(splits, data.facts, target, seen, earlier_data)
    audit.notes += ignored_notes(model.config)
    arguments = arguments.for_model(type(model.config), bool(model.config.heeded_modalities))
    return Plan(arguments, splits["train"], experts, audit, fingerprint)


def _with_real_start(model: MMBertForSequenceClassification, arguments: TrainingArguments) -> TrainingArguments:
    """A model that is given as an object knows where it came from, and its record and card must say so."""
    if arguments.init_from or not (name := model.name_or_path):
        return arguments
    return replace(arguments, backbone=name) if model.started_from_backbone else replace(arguments, init_from=name)
