"""Self-MM: beside the joint score, each modality learns a label of its own, which the model generates.

Yu et al., "Learning Modality-Specific Representations with Self-Supervised Multi-Task Learning for Multimodal
Sentiment Analysis", AAAI 2021.
"""

import warnings
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ...errors import InputWarning
from ...targets.scales import to_standard
from ..baseline import Baseline, relu_layers
from ..layers import Fused, Stream, Supervision, mean_over, presence
from ..sequences import LastState
from .configuration import SelfMMConfig

JOINT = "joint"
TINY = 1e-8


def new_state(labels: Tensor, widths: Mapping[str, int]) -> dict[str, Tensor]:
    """Each training clip's latest features, labels and visits. Every modality starts with `labels`, on -3 to +3."""
    state = {}
    for name, width in widths.items():
        state[f"{name}_labels"] = labels.clone()
        state[f"{name}_features"] = labels.new_zeros(len(labels), width)
        state[f"{name}_visits"] = torch.zeros_like(labels)
    return state


@torch.no_grad()
def update_state(
    state: dict[str, Tensor], indices: Tensor, features: Mapping[str, Tensor], has: Mapping[str, Tensor]
) -> None:
    """A clip that lacks a modality keeps what it had for it."""
    joint_labels, joint_position = state[f"{JOINT}_labels"][indices], _position(state, JOINT, features[JOINT])
    for name, own in features.items():
        visits = state[f"{name}_visits"][indices] + has[name]
        if name != JOINT:
            position = _position(state, name, own)
            # The mean of moving the label in proportion, and of moving it by the difference.
            found = (joint_labels * position / (joint_position + TINY) + joint_labels + position - joint_position) / 2
            earlier = state[f"{name}_labels"][indices]
            averaged = earlier.lerp(found.clamp(-3, 3), 2 / (visits + 1))
            state[f"{name}_labels"][indices] = averaged.where(has[name] & (visits > 1), earlier)
        state[f"{name}_visits"][indices] = visits
        state[f"{name}_features"][indices] = own.where(has[name][:, None], state[f"{name}_features"][indices])


def _position(state: Mapping[str, Tensor], name: str, features: Tensor) -> Tensor:
    """The paper's alpha: how much nearer the features lie to the positive clips' centre than to the negative ones'."""
    labels, is_known = state[f"{name}_labels"], state[f"{name}_visits"] > 0
    to_positive, to_negative = (
        (features - mean_over(state[f"{name}_features"], is_known & side)).norm(dim=1)
        for side in (labels > 0, labels < 0)
    )
    return (to_negative - to_positive) / (to_positive + TINY)


class SelfMMFusion(nn.Module):
    def __init__(self, config: SelfMMConfig) -> None:
        super().__init__()
        self.config, size, dropout = config, config.feature_size, config.fusion_dropout
        widths = {"text": config.text_config.hidden_size} | dict.fromkeys(config.feature_dims, config.lstm_size)
        self.lstms = nn.ModuleDict(
            {name: LastState(width, config.lstm_size) for name, width in config.feature_dims.items()}
        )
        self.joint = relu_layers(sum(widths.values()), config.fusion_size, dropout=dropout)
        self.own = nn.ModuleDict({name: relu_layers(width, size, dropout=dropout) for name, width in widths.items()})
        self.own_heads = nn.ModuleDict({name: nn.Linear(size, 1) for name in widths})
        self.output_width = config.fusion_size

    def new_clip_state(self, labels: Tensor) -> dict[str, Tensor]:
        widths = {JOINT: self.output_width} | dict.fromkeys(self.own, self.config.feature_size)
        return new_state(to_standard(labels.float(), self.config.label_range), widths)

    def forward(
        self, states: Tensor, token_mask: Tensor, streams: dict[str, Stream], supervision: Supervision | None = None
    ) -> Fused:
        summaries = {"text": states[:, 0]} | {name: self.lstms[name](stream) for name, stream in streams.items()}
        joint = self.joint(torch.cat(list(summaries.values()), dim=-1))  # F*_m
        if supervision is None:
            return Fused(pooled=joint)
        features = {name: self.own[name](summary) for name, summary in summaries.items()}  # F*_s
        has, indices, state = presence(token_mask, streams), supervision.indices, supervision.clip_state
        labels = to_standard(supervision.labels.to(joint.dtype), self.config.label_range).view(-1)
        own_labels = dict.fromkeys(features, labels)
        if state and indices is not None:
            own_labels = {name: state[f"{name}_labels"][indices] for name in features}
            update_state(state, indices, {JOINT: joint, **features}, {JOINT: has["text"], **has})
        else:
            warnings.warn("Self-MM generates its labels only under mm_bert.Trainer.", InputWarning, stacklevel=2)
        losses = {}
        for name, own in own_labels.items():
            errors = (self.own_heads[name](features[name])[:, 0] - own).abs()
            losses[name] = mean_over((own - labels).abs().tanh() * errors, has[name])
        return Fused(pooled=joint, losses=losses)


class SelfMMForSequenceClassification(Baseline):
    config_class = SelfMMConfig
    fusion_class = SelfMMFusion
