"""Joins clips into a batch, and reads `padding` and `truncation` as tokenizers do."""

from collections.abc import Sequence

import numpy as np
from transformers import BatchFeature

from ..errors import InputError, name_some

Encoded = dict[str, np.ndarray]  # one clip's model inputs, unpadded

PADDINGS = (True, False, "longest", "max_length", "do_not_pad")
TRUNCATIONS = (None, True, False, "longest_first", "only_first", "do_not_truncate")


def check_strategies(padding: object, truncation: object) -> None:
    for name, value, allowed in (("padding", padding, PADDINGS), ("truncation", truncation, TRUNCATIONS)):
        if value not in allowed:
            raise InputError(f"{name} must be one of {name_some(allowed, len(allowed))}, not {value!r}.")


def bytes_of(encoded: Sequence[Encoded]) -> bytes:
    """All that a model sees of these clips, for a hash."""
    return b"".join(array.tobytes() for inputs in encoded for array in inputs.values())


def padded(encoded: Sequence[Encoded], pad_token_id: int, shortest: dict[str, int]) -> Encoded:
    """Each input as one array, padded on the right to its longest clip's length, or to `shortest`."""
    batch = {}
    for key, first in encoded[0].items():
        length = max(shortest.get(key, 1), *(len(inputs[key]) for inputs in encoded))
        batch[key] = np.zeros((len(encoded), length, *first.shape[1:]), first.dtype)
        if key == "input_ids":
            batch[key].fill(pad_token_id)
        for row, inputs in zip(batch[key], encoded, strict=True):
            row[: len(inputs[key])] = inputs[key]
    return batch


def unpadded_batch(encoded: Sequence[Encoded], return_tensors: str | None) -> BatchFeature:
    columns = {key: [inputs[key] for inputs in encoded] for key in encoded[0]}
    if return_tensors is None:
        return BatchFeature(columns)
    if any(len(set(map(len, column))) > 1 for column in columns.values()):
        raise InputError("Clips of several lengths make no tensor. Use padding=True, or return_tensors=None.")
    return BatchFeature({key: np.stack(column) for key, column in columns.items()}, tensor_type=return_tensors)
