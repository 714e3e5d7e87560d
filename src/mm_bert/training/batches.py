"""Which clips each process trains on at each step, as tensors."""

import math
from collections.abc import Sequence
from itertools import batched

import numpy as np
import torch
from accelerate import Accelerator

from ..data.access import Clips, readable, take
from ..data.labels import encoded_labels
from ..models.encoder.grouping import length_groups
from ..processing.collator import label_tensor
from ..processing.features import with_degraded_audio
from ..processing.processor import Clip, MMBertProcessor
from ..processing.report import InputReport
from ..targets.base import Target
from .arguments import TrainingArguments
from .cuda_graphs import Batch

ORDINARY_ROWS = 1024  # clips up to this length count as equally long


class Batches:
    """A step's clips follow from the seed and the step alone."""

    def __init__(
        self,
        clips: Clips,
        processor: MMBertProcessor,
        target: Target,
        arguments: TrainingArguments,
        accelerator: Accelerator,
    ) -> None:
        self.clips, self.processor = readable(clips), processor
        self.arguments, self.accelerator = arguments, accelerator
        self.labels = label_tensor(encoded_labels(clips, target))
        sized = arguments.for_clips(len(clips))
        assert sized.batch_size and sized.epochs
        self.batch_size = sized.batch_size
        self.clips_per_step = self.batch_size * arguments.gradient_accumulation_steps * accelerator.num_processes
        self.steps_per_epoch = math.ceil(len(clips) / self.clips_per_step)
        self.total_steps = self.steps_per_epoch * sized.epochs

    def clips_of(self, step: int) -> list[int]:
        """The clips of all processes. Batches are random, since the packed encoder pays nothing for mixed lengths."""
        epoch, position = divmod(step, self.steps_per_epoch)
        order = np.random.default_rng([self.arguments.seed, epoch]).permutation(len(self.clips))
        return order[position * self.clips_per_step : (position + 1) * self.clips_per_step].tolist()

    def own_clips_of(self, step: int) -> list[int]:
        return self.clips_of(step)[self.accelerator.process_index :: self.accelerator.num_processes]

    def of(self, step: int) -> list[Batch]:
        """This process's batches, each with its clips' `indices` and `count`, and the `weight` of each one's loss."""
        own, size, everyone = self.own_clips_of(step), self.batch_size, self.clips_of(step)
        draws = np.random.default_rng([self.arguments.seed, step, 1]).random(len(everyone))
        batches, is_degraded = [], dict(zip(everyone, draws < self.arguments.degraded_share, strict=True))
        for indices in batched(own, size, strict=False):
            clips = [
                with_degraded_audio(clip) if is_degraded[index] else clip
                for index, clip in zip(indices, take(self.clips, list(indices)), strict=True)
            ]
            for group in self._long_clips_apart(clips):
                batches.append(self._batch([clips[at] for at in group], [indices[at] for at in group], len(group)))
        # A process left with no clip must still join the exchange of gradients: it runs one, counted as none.
        batches = batches or [self._batch(take(self.clips, everyone[:1]), everyone[:1], 0)]
        # Gradients are averaged over processes; this gives every clip of the step the same weight.
        weight = torch.tensor(self.accelerator.num_processes / len(everyone))
        return [batch | {"weight": weight} for batch in batches]

    def _batch(self, clips: Sequence[Clip], indices: list[int], count: int) -> Batch:
        inputs = self.processor.pad(self.processor.encode(clips, InputReport()))
        return {
            **inputs,
            "labels": self.labels[indices],
            "indices": torch.tensor(indices),
            "count": torch.tensor(count),
        }

    def _long_clips_apart(self, clips: Sequence[Clip]) -> list[list[int]]:
        """Frames are padded to the longest clip's, so a very long one gets a pass of its own."""
        names = () if self.processor.word_aligned else self.processor.feature_dims
        rows = [
            max([ORDINARY_ROWS, *(len(clip[name]) for name in names if clip.get(name) is not None)]) for clip in clips
        ]
        return length_groups(rows)
