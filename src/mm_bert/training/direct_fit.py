"""Fits a model's direct path: its experts before training, and its blend with the network after each epoch."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data.access import groups_of, iter_chunks
from ..data.folds import fold_of_each
from ..data.labels import encoded_labels
from ..data.wholes import Wholes
from ..models.configuration import MMBertConfig
from ..models.direct_path import pooled
from ..models.layers import Stream
from ..models.modeling import MMBertForSequenceClassification
from ..processing.collator import label_tensor
from ..processing.processor import MMBertProcessor
from ..processing.report import InputReport
from ..targets.base import LossSettings
from .experts import FOLDS, PENALTIES, WEIGHTS, FittedExpert, best_weights, fit_experts, fit_prior, is_clear_gain

FEWEST_CLIPS = 50  # with a modality; among fewer, its worth cannot be judged, so it is left to the network
FEWEST_GROUPS = 3
FEWEST_TO_MIX = 20  # validation labels, to fit two weights by
REFERENCE_PENALTY = 10.0  # scikit-learn's alpha
STRETCHES = tuple(step / 4 for step in range(4, 17))
NETWORK_ALONE, EXPERTS_ALONE = (1.0, 0.0), (0.0, 1.0)

Summaries = dict[str, tuple[Tensor, Tensor]]  # for each modality, the clips' pooled rows and which clips have any


def summaries_of(processor: MMBertProcessor, clips: Any) -> Summaries:
    found: dict[str, list[tuple[Tensor, Tensor]]] = {name: [] for name in processor.feature_dims}
    for chunk in iter_chunks(clips):
        for inputs in processor.encode(chunk, InputReport()):
            for name, parts in found.items():
                stream = Stream(*(torch.from_numpy(np.array(inputs[key]))[None] for key in (name, f"{name}_mask")))
                parts.append((pooled(stream), stream.mask.any(dim=1)))
    return {
        name: (torch.cat([rows for rows, _ in parts]), torch.cat([has for _, has in parts]))
        for name, parts in found.items()
    }


def fit_direct_path(model: MMBertForSequenceClassification, processor: MMBertProcessor, clips: Any) -> None:
    """Also sets `config.ignored_modalities`, to those whose expert is no better than a guess on held-out groups."""
    config, path, target = model.config, model.direct_path, model.config.target
    losses, labels = target.evidence_losses, label_tensor(encoded_labels(clips, target))
    names = groups_of(clips)
    names = names if len(set(names)) >= FEWEST_GROUPS else [str(index) for index in range(len(names))]
    folds, groups = torch.tensor(fold_of_each(names, FOLDS)), torch.tensor(np.unique(names, return_inverse=True)[1])
    prior = fit_prior(losses, labels, target.evidence_size)
    basis = torch.eye(len(prior)) if config.is_plain_reference else target.evidence_basis()

    experts, config.ignored_modalities = {}, []
    for name, (summary, has) in summaries_of(processor, clips).items():
        # A model that goes on from another starts from that one's expert, which few new clips will barely move.
        weight, bias = (each.float().cpu() * (not config.is_plain_reference) for each in path.experts[name].buffers())
        expert = earlier = FittedExpert(weight, bias, summary[has] @ weight + bias)
        fit = partial(fit_experts, summary[has], labels[has], folds[has], losses, prior + earlier.held_out, basis)
        if config.is_plain_reference:
            [expert] = fit([REFERENCE_PENALTY])
        elif has.sum() >= FEWEST_CLIPS:
            candidates = [FittedExpert(*map(torch.add, earlier, each, strict=True)) for each in fit(PENALTIES)]
            tried = [(best_weights([each.held_out], labels[has], losses, prior)[1], each) for each in candidates]
            own_losses, expert = min(tried, key=lambda pair: pair[0].mean().item())
            if not is_clear_gain(losses(prior.expand(len(own_losses), -1), labels[has]) - own_losses, groups[has]):
                config.ignored_modalities.append(name)
                continue
        elif not weight.any():
            continue
        held_out = torch.zeros(len(labels), len(prior)).index_put((has,), expert.held_out)
        experts[name] = expert._replace(held_out=held_out)

    for buffer in path.buffers():
        buffer.zero_()
    path.blend[0] = path.stretch[0] = 1.0
    if not experts:
        return
    evidence, weights = [each.held_out for each in experts.values()], torch.ones(len(experts))
    if not config.is_plain_reference:
        weights, _ = best_weights(evidence, labels, losses, prior)
    for (name, expert), weight in zip(experts.items(), weights, strict=True):
        path.experts[name].weight.copy_(weight * expert.weight)
        path.experts[name].bias.copy_(weight * expert.bias)
    path.prior.copy_(prior)
    outputs = target.outputs_from(prior + torch.stack(evidence, dim=-1) @ weights, config.sharpness)
    path.centre.copy_(centre := outputs.mean(dim=0))
    if (wholes := Wholes(clips)).has_long and not config.is_plain_reference:
        offsets, of_wholes = _of_wholes(wholes, outputs - centre), labels[wholes.firsts]
        path.stretch[0] = min(STRETCHES, key=lambda each: target.loss(centre + each * offsets, of_wholes).item())


def _of_wholes(wholes: Wholes, outputs: Tensor) -> Tensor:
    return outputs.new_tensor(wholes.scores(outputs.cpu().numpy())) if wholes.has_long else outputs


class Blender:
    """Weighs the network against the experts on validation clips, since it knows its training clips by heart."""

    def __init__(self, model: MMBertForSequenceClassification, processor: MMBertProcessor, clips: Any) -> None:
        self.config, self.path = model.config, model.direct_path
        self.is_reference_alone = self.config.is_plain_reference and not processor.uses_text
        self.wholes = Wholes(clips)
        self.labels = label_tensor(encoded_labels(clips, self.config.target)[self.wholes.firsts]).to(model.device)
        summaries = {
            name: (summary.to(model.device), has.to(model.device) & (name not in self.config.ignored_modalities))
            for name, (summary, has) in summaries_of(processor, clips).items()
        }
        self.direct, self.is_heard = self.path.outputs(summaries)

    @staticmethod
    def is_needed(model: MMBertForSequenceClassification) -> bool:
        path = model.direct_path
        return path is not None and any(expert.weight.any() for expert in path.experts.values())

    def network_loss(self, network_outputs: np.ndarray) -> float:
        network = _of_wholes(self.wholes, self.direct.new_tensor(network_outputs))
        return self.config.target.loss(network, self.labels).item()

    def __call__(self, network_outputs: np.ndarray) -> np.ndarray:
        """Sets the blend, and gives the validation scores that result."""
        target, network = self.config.target, self.direct.new_tensor(network_outputs)
        settings = LossSettings(self.config.loss, self.config.class_balance)

        def outputs(weights: Tensor) -> Tensor:
            return self.path.blended(network, self.direct, self.is_heard, weights)

        def losses(weights: Tensor) -> Tensor:
            return target.clip_losses(_of_wholes(self.wholes, outputs(weights)), self.labels, settings).cpu()

        def best_of(grid: list[tuple[float, ...]]) -> Tensor:
            return min(network.new_tensor(grid), key=lambda weights: losses(weights).mean().item())

        weights = best_of([EXPERTS_ALONE] if self.is_reference_alone else [NETWORK_ALONE, EXPERTS_ALONE])
        if not self.is_reference_alone and len(self.labels) >= FEWEST_TO_MIX:
            mixed = best_of(list(product(WEIGHTS[:13], repeat=2)))
            # A few validation speakers would always find some mixture that suits them.
            if is_clear_gain(losses(weights) - losses(mixed), torch.arange(len(self.labels))):
                weights = mixed
        self.path.blend.copy_(weights)
        return np.array(target.scores(target.logits(outputs(self.path.blend))).tolist())


def describe_direct_path(model: MMBertForSequenceClassification) -> dict[str, Any]:
    """For `metrics.json`."""
    if model.direct_path is None:
        return {}
    network, experts = (round(weight, 2) for weight in model.direct_path.blend.tolist())
    return {"direct_path": {"network": network, "experts": experts, "ignored": model.config.ignored_modalities}}


def ignored_notes(config: MMBertConfig) -> list[str]:
    return [
        f"The model ignores {name}: pooled over a clip, it told nothing about held-out videos or speakers. "
        "--no-direct-path leaves it to the network."
        for name in config.ignored_modalities
    ]
