"""One update of the weights, and what the model may see of each training clip during it."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from ..data.access import Clips, column_of
from ..data.wholes import Wholes
from ..experts.fitting import HeldOutExperts
from ..models.direct_path import EXPERTS
from ..models.encoder.grouping import real_lengths
from ..models.layers import Supervision
from ..models.modeling import MMBertForSequenceClassification
from ..processing.processor import MMBertProcessor
from .arguments import TrainingArguments
from .batches import Batches
from .cuda_graphs import Batch, GraphedPasses, can_use_graphs, with_round_lengths
from .optimization import clip_gradients, make_optimizer, set_dropout, set_learning_rates

LossFunction = Callable[[nn.Module, dict[str, Any]], Tensor]


def own_loss(model: nn.Module, inputs: dict[str, Any]) -> Tensor:
    return model(**inputs).loss


class Updater:
    """Makes update number `step`. Its clips, rates and dropout follow from the seed and the step alone."""

    def __init__(
        self,
        model: MMBertForSequenceClassification,
        processor: MMBertProcessor,
        clips: Clips,
        arguments: TrainingArguments,
        accelerator: Accelerator,
        compute_loss: LossFunction = own_loss,
        extra_labels: Sequence[str] = (),
        experts: HeldOutExperts | None = None,
    ) -> None:
        self.arguments, self.accelerator, self.config = arguments, accelerator, model.config
        self.batches = Batches(clips, processor, model.config.target, arguments, accelerator)
        self.steps_per_epoch, self.total_steps = self.batches.steps_per_epoch, self.batches.total_steps
        if arguments.activation_checkpointing:
            model.activation_checkpointing_enable()
        if arguments.backbone_dropout is not None:
            set_dropout(model.backbone, arguments.backbone_dropout)
        # Several processes would wait for the gradient of each weight that takes no part.
        if model.fusion is not None and not model.uses_fusion:
            model.fusion.requires_grad_(False)
        if not model.uses_direct_path:
            model.head.interactions.requires_grad_(False)
        elif Wholes(clips).has_long:  # a call's label fits few of its utterances, and would teach the gate to close
            model.head.interactions[EXPERTS].requires_grad_(False)
        optimizer = make_optimizer(model.to(accelerator.device), arguments)
        self.model, self.optimizer = accelerator.prepare(model.train(), optimizer)
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.supervisor = Supervisor(model, clips, self.batches.labels, extra_labels, experts, accelerator)
        self.uses_graphs = compute_loss is own_loss and can_use_graphs(model, arguments, accelerator)
        passes = partial(_forward_and_backward, self.model, accelerator, compute_loss, self.supervisor)
        self.passes = GraphedPasses(passes) if self.uses_graphs else passes
        self.prepared: dict[int, list[Batch]] = {}

    def __call__(self, step: int) -> Tensor:
        """Returns this process's part of the step's summed loss, without waiting for a GPU to compute it."""
        arguments, accelerator = self.arguments, self.accelerator
        seeds = np.random.SeedSequence([arguments.seed, step, accelerator.process_index])
        torch.manual_seed(seeds.generate_state(1)[0])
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
        if self.supervisor.clip_state and accelerator.num_processes > 1:
            self.supervisor.share(self.batches.clips_of(step))
        self.prepared = {step + 1: self._batches_of(step + 1)}  # while a GPU is still at work
        return total

    def _batches_of(self, step: int) -> list[Batch]:
        batches = self.batches.of(step)
        if self.uses_graphs:
            batches = [with_round_lengths(batch, self.config) for batch in batches]
        if self.accelerator.device.type == "cuda":
            return [{key: tensor.pin_memory() for key, tensor in batch.items()} for batch in batches]
        return batches


def _forward_and_backward(
    model: nn.Module,
    accelerator: Accelerator,
    compute_loss: LossFunction,
    supervisor: Supervisor,
    batch: Batch,
    lengths: list[int],
) -> Tensor:
    inputs: dict[str, Any] = {**batch, "lengths": lengths}
    count, weight, indices = inputs.pop("count"), inputs.pop("weight"), inputs.pop("indices")
    inputs["supervision"] = supervisor(inputs["labels"], indices)
    summed_loss = compute_loss(model, inputs) * count
    accelerator.backward(summed_loss * weight)
    return summed_loss.detach()


class Supervisor:
    """Keeps each training clip's extra labels, its held-out experts, and the state that a fusion has for it."""

    def __init__(
        self,
        model: MMBertForSequenceClassification,
        clips: Clips,
        labels: Tensor,
        extra_labels: Sequence[str],
        experts: HeldOutExperts | None,
        accelerator: Accelerator,
    ) -> None:
        self.accelerator, device = accelerator, accelerator.device
        self.experts = experts and experts.to(device)
        self.extra_labels = {
            name: torch.tensor(np.array(column_of(clips, name), np.float32), device=device) for name in extra_labels
        }
        state = model.fusion.new_clip_state(labels) if hasattr(model.fusion, "new_clip_state") else {}
        self.clip_state: dict[str, Tensor] = {name: rows.to(device, copy=True) for name, rows in state.items()}

    def __call__(self, labels: Tensor, indices: Tensor) -> Supervision:
        extra_labels = {name: values[indices] for name, values in self.extra_labels.items()}
        return Supervision(labels, indices, extra_labels, self.clip_state, self.experts and self.experts.of(indices))

    def share(self, step_clips: list[int]) -> None:
        """Give every process the rows that the others changed in this step."""
        own = slice(self.accelerator.process_index, None, self.accelerator.num_processes)
        for state in self.clip_state.values():
            rows = torch.zeros_like(state[step_clips])
            rows[own] = state[step_clips[own]]
            state[step_clips] = self.accelerator.reduce(rows, "sum")
