"""Which clips each process trains on at each step, and the update itself."""

import math
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from ..data.access import readable, take
from ..models.collator import MMBertCollator
from ..models.processing import MMBertProcessor
from .arguments import TrainingArguments
from .optimization import make_optimizer, set_learning_rates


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
        optimizer = make_optimizer(model.to(accelerator.device), arguments)
        self.model, self.optimizer = accelerator.prepare(model.train(), optimizer)
        self.clips_per_step = arguments.batch_size * arguments.gradient_accumulation_steps * accelerator.num_processes
        self.steps_per_epoch = math.ceil(len(clips) / self.clips_per_step)
        self.total_steps = self.steps_per_epoch * arguments.epochs

    def clips_of(self, step: int) -> list[int]:
        """The clips of all processes. Batches are random, since the packed encoder pays nothing for mixed lengths."""
        epoch, position = divmod(step, self.steps_per_epoch)
        order = np.random.default_rng([self.arguments.seed, epoch]).permutation(len(self.clips))
        return order[position * self.clips_per_step : (position + 1) * self.clips_per_step].tolist()

    def __call__(self, step: int) -> torch.Tensor:
        """Returns this process's part of the step's summed loss."""
        arguments, accelerator = self.arguments, self.accelerator
        torch.manual_seed(
            np.random.SeedSequence([arguments.seed, step, accelerator.process_index]).generate_state(1)[0]
        )
        everyone = self.clips_of(step)
        own = everyone[accelerator.process_index :: accelerator.num_processes]
        batches = [own[start : start + arguments.batch_size] for start in range(0, len(own), arguments.batch_size)]
        total = torch.zeros((), device=accelerator.device)
        # A process left with no clip must still join the exchange of gradients: it runs one clip at weight zero.
        for number, batch in enumerate(batches or [[]], start=1):
            inputs = self.collator(take(self.clips, batch or everyone[:1])).to(accelerator.device)
            with accelerator.no_sync(self.model) if number < len(batches) else nullcontext():
                summed_loss = self.model(**inputs).loss * len(batch)
                # Gradients are averaged over processes; this gives every clip of the step the same weight.
                accelerator.backward(summed_loss * accelerator.num_processes / len(everyone))
            total += summed_loss.detach()
        if arguments.max_grad_norm:
            accelerator.clip_grad_norm_(self.model.parameters(), arguments.max_grad_norm)
        set_learning_rates(self.optimizer, step, self.total_steps, arguments.warmup)
        self.optimizer.step()
        # On a CPU, freed gradients go back to the system, and faulting them in again costs a tenth of the step.
        self.optimizer.zero_grad(set_to_none=accelerator.device.type != "cpu")
        return total
