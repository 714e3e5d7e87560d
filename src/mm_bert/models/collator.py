"""Batches clips for any training loop, `transformers.Trainer` included."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from transformers import BatchFeature

from .errors import InputError
from .findings import Findings
from .processing import Clip, MMBertProcessor


@dataclass
class MMBertCollator:
    """Turns a list of clips into the model's arguments, with `labels` where the clips have them."""

    processor: MMBertProcessor
    warn: bool = True  # about text that was cut and values that were repaired

    def __call__(self, clips: Sequence[Clip]) -> BatchFeature:
        if clips and "text" not in clips[0]:
            raise InputError("The clips have no 'text'. With transformers.Trainer, set remove_unused_columns=False.")
        batch = self.processor.pad(self.processor.encode(clips, None if self.warn else Findings()))
        labels = [clip.get("label") for clip in clips]
        if any(label is not None for label in labels):
            for index, label in enumerate(labels):
                if label is None or not math.isfinite(label):
                    raise InputError(f"Clip {clips[index].get('id', index)!r} has no label.")
            batch["labels"] = torch.tensor(labels, dtype=torch.float32)
        return batch
