"""The optimiser, its schedule, and the Accelerator that runs them."""

import re
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator

from ..errors import InputError
from ..libraries.pretrained import has_bf16_cpu
from ..models.modeling import MMBertForSequenceClassification
from .arguments import TrainingArguments

NARROWEST_FOR_BF16 = 384  # on a CPU; below this, converting costs what the faster products save
LORA_RATE = 10  # an adapter learns best at about ten times the rate of the weights that it stands for


def uses_cpu(arguments: TrainingArguments) -> bool:
    return arguments.cpu or not torch.accelerator.is_available()


def precision_for(arguments: TrainingArguments, width: int) -> str:
    """`width` is the backbone's."""
    if arguments.mixed_precision != "auto":
        return arguments.mixed_precision
    if uses_cpu(arguments):
        return "bf16" if has_bf16_cpu() and width >= NARROWEST_FOR_BF16 else "no"
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(False) else "fp16"
    return "no"


def make_accelerator(arguments: TrainingArguments, log_folder: Path, width: int = 0) -> Accelerator:
    """Call this inside `own_process_state`."""
    on_cpu, precision = uses_cpu(arguments), precision_for(arguments, width)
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


def make_optimizer(model: MMBertForSequenceClassification, arguments: TrainingArguments) -> torch.optim.AdamW:
    """AdamW with a peak rate for the backbone, the fusion block, the head, and each of a fusion's own groups."""
    has_lora = any("lora_" in name for name, _ in model.named_parameters())
    arguments = arguments.for_model(type(model.config), bool(model.config.heeded_modalities))
    rates_and_decays: dict[str, tuple[Any, Any]] = {
        "backbone": (arguments.learning_rate * (LORA_RATE if has_lora else 1), arguments.weight_decay),
        "fusion": (arguments.fusion_learning_rate, arguments.fusion_weight_decay),
        "head": (arguments.head_learning_rate, arguments.weight_decay),
    }
    if not has_lora:
        model.backbone.embeddings.requires_grad_(not arguments.freeze_embeddings)
    own_groups = model.fusion.parameter_groups() if hasattr(model.fusion, "parameter_groups") else []
    own_group_of = {weight: group for group in own_groups for weight in group["params"]}
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            rate, decay = rates_and_decays.get(name.partition(".")[0], rates_and_decays["head"])
            rate *= arguments.layer_decay ** _layers_above(name, model.config.text_config.num_hidden_layers)
            own = own_group_of.get(weight, {})
            key = own.get("lr", rate), own.get("weight_decay", decay if weight.ndim > 1 else 0.0)
            groups.setdefault(key, []).append(weight)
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
