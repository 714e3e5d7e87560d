"""Finds what is wrong with the data before any time is spent on training."""

from collections.abc import Mapping, Sequence
from typing import Any

import xxhash

from ..data.access import column_of, iter_chunks
from ..data.labels import checked_labels
from ..data.splits import check_ids
from ..inference.prediction import check_features
from ..models.errors import InputError
from ..models.findings import Findings
from ..models.processing import MMBertProcessor


def check_splits(data: Any) -> None:
    for split in ("train", "validation"):
        if not isinstance(data, Mapping) or len(data.get(split, ())) == 0:
            raise InputError(
                f"Training needs a {split} split, and the data has none. Add a split column, or give clips of at "
                "least three videos or speakers so that the splits can be drawn."
            )
    check_ids((id, name) for name, split in data.items() for id in column_of(split, "id") if id is not None)


def check_clips(data: Mapping[str, Any], processor: MMBertProcessor, label_range: Sequence[float]) -> str:
    """Put every clip through the processor once. Returns a fingerprint of all that the model will see."""
    findings, digest = Findings(), xxhash.xxh3_128()
    for name in sorted(data):
        check_features(processor, data[name])
        digest.update(name.encode() + checked_labels(data[name], label_range).tobytes())
        for chunk in iter_chunks(data[name]):
            for inputs in processor.encode(chunk, findings):
                digest.update(b"".join(array.tobytes() for array in inputs.values()))
    findings.require_known_language()
    findings.warn()
    return digest.hexdigest()
