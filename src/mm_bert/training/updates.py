"""Which clips each process trains on at each step, and the update itself."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from ..data.access import readable, take
from ..models.collator import MMBertCollator
from ..models.grouping import length_groups, real_lengths
from ..models.processing import Clip, MMBertProcessor
from .arguments import TrainingArguments
from .cuda_graphs import Batch, GraphedPasses, can_use_graphs, with_round_lengths
from .optimization import clip_gradients, make_optimizer, set_dropout, set_learning_rates

ORDINARY_ROWS = 1024  # clips up to this length count as equally long


class Updater:
    """Makes update number `step`. Its clips, rates and dropout follow from the seed and the step alone."""

    def __init__(
        self,
        model: Any,
        processor: MMBertProcessor,
        clips: Any,
        arguments: TrainingArguments,
        accelerator: Accelerator,
    ) -> None:
        self.clips, self.arguments, self.accelerator = readable(clips), arguments, accelerator
        self.collator = MMBertCollator(processor, warn=False)
        if arguments.activation_checkpointing:
            model.activation_checkpointing_enable()
        if arguments.backbone_dropout is not None:
            set_dropout(model.backbone, arguments.backbone_dropout)
        optimizer = make_optimizer(model.to(accelerator.device), arguments)
        self.model, self.optimizer = accelerator.prepare(model.train(), optimizer)
        self.clips_per_step = arguments.batch_size * arguments.gradient_accumulation_steps * accelerator.num_processes
        self.steps_per_epoch = math.ceil(len(clips) / self.clips_per_step)
        self.total_steps = self.steps_per_epoch * arguments.epochs
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.uses_graphs = can_use_graphs(model, arguments, accelerator)
        passes = partial(_forward_and_backward, self.model, accelerator)
        self.passes = GraphedPasses(passes) if self.uses_graphs else passes
        self.prepared: dict[int, list[Batch]] = {}

    def clips_of(self, step: int) -> list[int]:
        """The clips of all processes. Batches are random, since the packed encoder pays nothing for mixed lengths."""
        epoch, position = divmod(step, self.steps_per_epoch)
        order = np.random.default_rng([self.arguments.seed, epoch]).permutation(len(self.clips))
        return order[position * self.clips_per_step : (position + 1) * self.clips_per_step].tolist()

    def __call__(self, step: int) -> torch.Tensor:
        """Returns this process's part of the step's summed loss, without waiting for a GPU to compute it."""
        arguments, accelerator = self.arguments, self.accelerator
        torch.manual_seed(
            np.random.SeedSequence([arguments.seed, step, accelerator.process_index]).generate_state(1)[0]
        )
        batches = self.prepared.get(step) or self._batches_of(step)
        total = torch.zeros((), device=accelerator.device)
        for batch in batches:
            # Only CUDA keeps a pinned tensor alive until it is copied.
            is_cuda = accelerator.device.type == "cuda"
            on_device = {key: tensor.to(accelerator.device, non_blocking=is_cuda) for key, tensor in batch.items()}
            with nullcontext() if batch is batches[-1] else accelerator.no_sync(self.model):
                total += self.passes(on_device, real_lengths(batch["attention_mask"]))
        if arguments.max_grad_norm:
            clip_gradients(self.weights, arguments.max_grad_norm, self.optimizer, accelerator)
        set_learning_rates(self.optimizer, step, self.total_steps, arguments.warmup)
        self.optimizer.step()
        self.optimizer.zero_grad(set_to_none=not self.uses_graphs)  # graphs write to fixed addresses
        self.prepared = {step + 1: self._batches_of(step + 1)}  # while a GPU is still at work
        return total

    def _batches_of(self, step: int) -> list[Batch]:
        """This process's batches, each with the `count` of its clips and the `weight` of each one's loss."""
        accelerator, size, everyone = self.accelerator, self.arguments.batch_size, self.clips_of(step)
        own = everyone[accelerator.process_index :: accelerator.num_processes]
        batches = []
        parts = [take(self.clips, own[start : start + size]) for start in range(0, len(own), size)]
        # A process left with no clip must still join the exchange of gradients: it runs one, counted as none.
        for clips in [group for part in parts for group in self._long_clips_apart(part)] or [[]]:
            batch = dict(self.collator(clips or take(self.clips, everyone[:1])))
            if self.uses_graphs:
                batch = with_round_lengths(batch, self.model.config)
            # Gradients are averaged over processes; this gives every clip of the step the same weight.
            batch["weight"] = torch.tensor(accelerator.num_processes / len(everyone))
            batch["count"] = torch.tensor(len(clips))
            is_cuda = accelerator.device.type == "cuda"
            batches.append({key: tensor.pin_memory() for key, tensor in batch.items()} if is_cuda else batch)
        return batches

    def _long_clips_apart(self, clips: Sequence[Clip]) -> list[list[Clip]]:
        """Frames are padded to the longest clip's, so a very long one gets a pass of its own."""
        processor = self.collator.processor
        names = () if processor.word_aligned else processor.feature_dims
        rows = [
            max([ORDINARY_ROWS, *(len(clip[name]) for name in names if clip.get(name) is not None)]) for clip in clips
        ]
        return [[clips[index] for index in group] for group in length_groups(rows)]


def _forward_and_backward(model: Any, accelerator: Accelerator, batch: Batch, lengths: list[int]) -> torch.Tensor:
    inputs = dict(batch)
    count, weight = inputs.pop("count"), inputs.pop("weight")
    summed_loss = model(**inputs, lengths=lengths).loss * count
    accelerator.backward(summed_loss * weight)
    return summed_loss.detach()
