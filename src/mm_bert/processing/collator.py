"""Batches clips for any training loop, `transformers.Trainer` included."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import BatchFeature

from ..errors import InputError
from ..targets.kinds import target_from_fields
from ..targets.labels import encode_all, require_labels
from .processor import Clip, MMBertProcessor
from .report import InputReport


@dataclass
class MMBertCollator:
    """Turns a list of clips into the model's arguments, with `labels` where the clips have them."""

    processor: MMBertProcessor
    warn: bool = True  # about text that was cut and values that were repaired

    def __call__(self, clips: Sequence[Clip]) -> BatchFeature:
        if clips and "text" not in clips[0]:
            raise InputError("The clips have no 'text'. With transformers.Trainer, set remove_unused_columns=False.")
        batch = self.processor.pad(self.processor.encode(clips, None if self.warn else InputReport()))
        labels = [clip.get("label") for clip in clips]
        if any(label is not None for label in labels):
            ids = [str(clip.get("id", index)) for index, clip in enumerate(clips)]
            batch["labels"] = label_tensor(self._encoded(labels, ids))
        return batch

    def _encoded(self, labels: list[Any], ids: list[str]) -> np.ndarray:
        if self.processor.target is not None:
            return encode_all(target_from_fields(self.processor.target).encode, labels, ids)
        require_labels(labels, ids)
        if any(isinstance(label, str | Mapping) for label in labels):
            raise InputError("The labels are names, and the processor knows none. Make it with mm_bert.new_model.")
        return np.array(labels, float)


def label_tensor(encoded: np.ndarray) -> Tensor:
    return torch.tensor(encoded, dtype=torch.float32 if encoded.dtype.kind == "f" else torch.int64)
