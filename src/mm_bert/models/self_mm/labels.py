"""Self-MM's generated labels. The state has each training clip's latest features, labels and visits."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ..layers import mean_over

JOINT = "joint"
TINY = 1e-8


def new_state(labels: Tensor, widths: Mapping[str, int]) -> dict[str, Tensor]:
    """`labels` are on -3 to +3. Each modality's start as the clip's."""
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
