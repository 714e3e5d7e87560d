"""The optimiser, its schedule, and the Accelerator that runs them."""

import re
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator

from ..models.errors import InputError
from .arguments import TrainingArguments


def make_accelerator(arguments: TrainingArguments, log_folder: Path) -> Accelerator:
    """Call this inside `own_process_state`."""
    on_cpu = arguments.cpu or not torch.accelerator.is_available()
    on_cuda = not on_cpu and torch.cuda.is_available()
    precision = arguments.mixed_precision
    if precision == "auto":
        precision = "no" if not on_cuda else "bf16" if torch.cuda.is_bf16_supported(False) else "fp16"
    if precision == "fp16" and on_cpu:
        raise InputError("fp16 needs a GPU. Leave mixed_precision at auto.")
    trackers = arguments.report_to.split(",") if arguments.report_to else []
    try:
        accelerator = Accelerator(
            cpu=on_cpu, mixed_precision=precision, log_with=trackers or None, project_dir=log_folder
        )
    except ValueError as error:
        raise InputError(str(error)) from error
    if len(accelerator.log_with) < len(trackers) and trackers != ["all"]:
        raise InputError(f"report_to names a tracker that is not installed: {arguments.report_to}. Install it.")
    return accelerator


def make_optimizer(model: Any, arguments: TrainingArguments) -> torch.optim.AdamW:
    """AdamW with a peak rate for each of the backbone, the fusion block and the head."""
    rates_and_decays = {
        "backbone": (arguments.learning_rate, arguments.weight_decay),
        "fusion": (arguments.fusion_learning_rate, arguments.fusion_weight_decay),
        "head": (arguments.head_learning_rate, arguments.weight_decay),
    }
    model.backbone.embeddings.requires_grad_(not arguments.freeze_embeddings)
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            rate, decay = rates_and_decays[name.partition(".")[0]]
            rate *= arguments.layer_decay ** _layers_above(name, model.config.text_config.num_hidden_layers)
            groups.setdefault((rate, decay if weight.ndim > 1 else 0.0), []).append(weight)
    return torch.optim.AdamW(
        [{"params": group, "peak_lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()],
        fused=True,
    )


def _layers_above(weight_name: str, layers: int) -> int:
    if match := re.match(r"backbone\.(?:\w+\.)?layers?\.(\d+)\.", weight_name):
        return layers - 1 - int(match[1])
    return layers if weight_name.startswith("backbone.embeddings.") else 0


def set_dropout(module: torch.nn.Module, rate: float) -> None:
    for part in module.modules():
        if isinstance(part, torch.nn.Dropout):
            part.p = rate


def clip_gradients(weights: list[Any], limit: float, optimizer: Any, accelerator: Accelerator) -> None:
    if accelerator.device.type != "cpu":
        accelerator.clip_grad_norm_(weights, limit)
        return
    # On a CPU, passes over memory are what costs. A dot product is the fastest, and fused AdamW scales as it reads.
    gradients = [weight.grad.flatten() for weight in weights if weight.grad is not None]
    norm = torch.stack([gradient.dot(gradient) for gradient in gradients]).sum().sqrt()
    optimizer.optimizer.grad_scale = (norm / limit).clamp_min(1)


def set_learning_rates(optimizer: Any, step: int, total_steps: int, warmup: float) -> None:
    """A linear rise, then a linear fall. It depends on the step alone, so there is no state to save."""
    rising_steps = int(warmup * total_steps)
    share = min((step + 1) / (rising_steps + 1), (total_steps - step) / (total_steps - rising_steps))
    for group in optimizer.param_groups:
        group["lr"] = share * group["peak_lr"]
