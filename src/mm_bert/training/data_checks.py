"""Finds what is wrong with the data before any time is spent on training."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import xxhash

from ..data.access import Clips, Splits, column_of, iter_chunks, iter_clips
from ..data.facts import DataFacts, facts_of, merged, recorded_facts
from ..data.inspection import Inspection
from ..data.labels import encoded_labels, target_of
from ..data.loading import load_dataset
from ..data.options import DataOptions, IdleOption
from ..data.seen.marks import has_own_id
from ..data.sources import DataSource, is_loaded
from ..data.splits import SPLITS, check_ids, require_training_splits
from ..errors import InputError, InputWarning
from ..inference.feature_checks import check_features
from ..inference.unlike_features import FeatureWatch
from ..processing.features import names_text
from ..processing.padding import bytes_of
from ..processing.processor import MMBertProcessor
from ..processing.report import InputReport
from ..targets.base import Target
from .arguments import ALL_MODALITIES, TrainingArguments

LABEL_OPTIONS = {"label_range", "task"}  # these also apply to data that is already loaded


@dataclass
class TrainingData:
    """Splits that were found fit to train on."""

    splits: dict[str, Clips]
    facts: DataFacts  # of the training split

    @classmethod
    def of(
        cls,
        data: DataSource | TrainingData,
        options: Mapping[str, Any],
        modalities: str | None,
        cpu: bool,
        word_times: bool = True,
        degraded_copies: bool = True,
    ) -> TrainingData:
        """`data` is what `load_dataset` takes or gives, and `options` are its options."""
        if isinstance(data, TrainingData):
            return data
        of_reading = [name for name in options if name not in LABEL_OPTIONS]
        if is_loaded(data) and not of_reading:
            splits = _checked_splits(data)
        elif is_loaded(data) and _has_facts(data):
            raise IdleOption(of_reading[0], "data that is already loaded", "to be given to load_dataset")
        else:
            needs: DataOptions = {"modalities": modalities or ALL_MODALITIES, "cpu": cpu, "word_times": word_times}
            needs["degraded_copies"] = degraded_copies
            splits = _checked_splits(load_dataset(data, **{**needs, **options}))
        facts = with_label_options(facts_of(splits["train"]), options)
        merged([recorded for clips in splits.values() if (recorded := recorded_facts(clips))] or [facts])
        return cls(splits, facts)


def with_label_options(facts: DataFacts, options: Mapping[str, Any]) -> DataFacts:
    facts = replace(facts, task=options.get("task") or facts.task)
    facts.override_label_range(options.get("label_range"))
    return facts


def fitted_target(splits: Splits, facts: DataFacts) -> Target:
    """The target that the labels of every split call for, with what it learns from those of training."""
    target = target_of(splits.values(), facts)
    return target.fitted(encoded_labels(splits["train"], target))


def _has_facts(data: Splits) -> bool:
    return any(map(recorded_facts, data.values()))


def _checked_splits(data: Splits) -> dict[str, Clips]:
    require_training_splits(data)
    splits = {split: data[split] for split in SPLITS if len(data.get(split, ()))}
    check_ids(
        (clip_id, split)
        for split, clips in splits.items()
        for clip_id, position in zip(column_of(clips, "id"), column_of(clips, "position"), strict=True)
        if has_own_id({"id": clip_id, "position": position})
    )
    return splits


def check_clips(data: Splits, processor: MMBertProcessor, target: Target, allow_unlike_features: bool) -> str:
    """Put every clip through the processor once. Returns a fingerprint of all that the model will see."""
    report, digest = InputReport(), xxhash.xxh3_128()
    for name in sorted(data):
        check_features(processor, data[name])
        digest.update(name.encode() + encoded_labels(data[name], target).tobytes())
        watch = FeatureWatch(processor)
        for chunk in iter_chunks(data[name]):
            encoded = processor.encode(chunk, report)
            digest.update(bytes_of(encoded))
            if name != "train" and not allow_unlike_features:
                watch.add(chunk, encoded)
        watch.finish()
    report.require_known_language()
    report.warn()
    return digest.hexdigest()


def inspect_dataset(
    source: DataSource, label_range: Sequence[float] | None = None, backbone: str | None = None, **options: Any
) -> dict[str, Any]:
    """What `mm-bert inspect` prints. Whatever `train` would warn of or refuse in the data is among its `notes`.

    Args:
        backbone: the text encoder whose tokenizer reads the words. By default, it is that of `train`.
        options: those of `load_dataset`.
    """
    inspection = Inspection(source, label_range, options)
    report, data, facts = inspection.report(), inspection.data, inspection.facts
    if (
        inspection.target is None or inspection.label_notes or "train" not in data
    ):  # `train` would stop before it reads any words
        return report
    name = str(backbone or TrainingArguments.backbone)
    fields: dict[str, Any] = {f"{modality}_dim": width for modality, width in facts.feature_dims.items()}
    fields |= {"row_kinds": facts.row_kinds, "feature_columns": facts.feature_columns, "extractors": facts.extractors}
    fields["uses_text"] = names_text(options.get("modalities") or ALL_MODALITIES)
    try:
        processor = MMBertProcessor.from_pretrained(name, **fields)
    except InputError, OSError:
        if backbone:
            raise
        return report | {"not_checked": f"Words and feature values, since {name} is not at hand. Use --backbone."}
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
        try:
            check_clips(data, processor.fit(iter_clips(data["train"])), inspection.target, False)
        except InputError as error:
            report["notes"].append(str(error))
    report["notes"] += [str(each.message) for each in caught if each.category is InputWarning]
    return report
