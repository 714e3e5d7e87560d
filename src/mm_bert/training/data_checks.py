"""Finds what is wrong with the data before any time is spent on training."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xxhash

from ..data.access import column_of, iter_chunks
from ..data.facts import DataFacts, facts_of, merged, recorded_facts
from ..data.labels import checked_labels, refuse_undeclared_scale
from ..data.marks import has_own_id
from ..data.splits import SPLITS, check_ids
from ..inference.prediction import check_features
from ..inference.unlike_features import FeatureWatch
from ..models.errors import InputError, name_some
from ..models.findings import Findings
from ..models.label_scale import checked_range
from ..models.processing import MMBertProcessor


def checked_splits(data: Any) -> dict[str, Any]:
    for split in ("train", "validation"):
        if not isinstance(data, Mapping) or len(data.get(split, ())) == 0:
            raise InputError(
                f"Training needs a {split} split, and the data has none. Add a split column, or give clips of at "
                "least three videos or speakers so that the splits can be drawn. --columns group=NAME says which "
                "column names them."
            )
    if unknown := [name for name in data if name not in SPLITS]:
        raise InputError(f"The data has the splits {name_some(unknown)}. Call them train, validation or test.")
    splits = {split: data[split] for split in SPLITS if len(data.get(split, ()))}
    check_ids(
        (clip_id, split)
        for split, clips in splits.items()
        for clip_id, position in zip(column_of(clips, "id"), column_of(clips, "position"), strict=True)
        if has_own_id({"id": clip_id, "position": position})
    )
    if any(any(column_of(clips, "path")) for clips in splits.values()):
        raise InputError("The data has a column 'path'. To train on recordings, give a table's file that names them.")
    return splits


def checked_facts(data: Mapping[str, Any], label_range: Sequence[float] | None = None) -> DataFacts:
    """The training split's facts, once the labels of every split are found to be on its scale."""
    facts = facts_of(data["train"])
    merged([recorded for clips in data.values() if (recorded := recorded_facts(clips))] or [facts])
    if label_range is not None:
        facts.label_range = list(checked_range(label_range))
    labels = {split: checked_labels(clips, facts.scale) for split, clips in data.items()}
    if np.ptp(labels["train"]) == 0:
        raise InputError(f"Every training clip has the label {labels['train'][0]:g}, so there is nothing to learn.")
    if facts.label_range is None:
        refuse_undeclared_scale(np.concatenate(list(labels.values())), facts.scale)
    return facts


def check_clips(
    data: Mapping[str, Any], processor: MMBertProcessor, label_range: Sequence[float], allow_unlike_features: bool
) -> str:
    """Put every clip through the processor once. Returns a fingerprint of all that the model will see."""
    findings, digest = Findings(), xxhash.xxh3_128()
    for name in sorted(data):
        check_features(processor, data[name])
        digest.update(name.encode() + checked_labels(data[name], label_range).tobytes())
        watch = FeatureWatch(processor)
        for chunk in iter_chunks(data[name]):
            encoded = processor.encode(chunk, findings)
            digest.update(b"".join(array.tobytes() for inputs in encoded for array in inputs.values()))
            if name != "train" and not allow_unlike_features:
                watch.add(chunk, encoded)
        watch.finish()
    findings.require_known_language()
    findings.warn()
    return digest.hexdigest()
