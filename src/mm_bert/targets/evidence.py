"""What the direct path's experts predict for each kind of target. The evidence of several experts is added."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .base import Target
from .losses import constant_like
from .multi_label import MultiLabel
from .number import Number
from .scales import from_standard, to_standard
from .several_numbers import SeveralNumbers

POINTS = (-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0)


@dataclass(frozen=True)
class Evidence[Kind: Target]:
    """By default, evidence is like the head's outputs."""

    target: Kind

    @property
    def size(self) -> int:
        return len(self.target.names)

    def basis(self) -> Tensor:
        """An expert's weights are multiplied by this, so the patterns that it enlarges are penalised less."""
        return torch.eye(self.size)

    def losses(self, evidence: Tensor, labels: Tensor) -> Tensor:
        """(B, 1); or (B, outputs), where each output is a question of its own and gets its own verdict."""
        return self.target.clip_losses(evidence, labels)[:, None]

    def outputs(self, evidence: Tensor, sharpness: float = 1.0) -> Tensor:
        return evidence

    def beside(self, known: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The labels and the starting evidence of an expert whose outputs will be added to `known`."""
        return labels, known


class SeparateOutputs(Evidence[MultiLabel | SeveralNumbers]):
    def losses(self, evidence: Tensor, labels: Tensor) -> Tensor:
        return self.target.output_losses(evidence, labels)


class PointsOfAScale(Evidence[Number]):
    """Evidence for each of seven points, since anger and grief are both negative and sound nothing alike."""

    @property
    def size(self) -> int:
        return len(POINTS)

    def basis(self) -> Tensor:
        """Evidence that rises along the scale is the likeliest kind, and every clip helps to learn it."""
        slope = nn.functional.normalize(torch.tensor(POINTS), dim=0)
        return torch.eye(len(POINTS)) + 2 * slope.outer(slope)

    def losses(self, evidence: Tensor, labels: Tensor) -> Tensor:
        distances = to_standard(labels, self.target.label_range).view(-1, 1) - constant_like(POINTS, evidence)
        shares = (1 - distances.abs()).relu()  # a label between two points is shared between them
        return -(shares * evidence.log_softmax(dim=-1)).sum(dim=-1, keepdim=True)

    def outputs(self, evidence: Tensor, sharpness: float = 1.0) -> Tensor:
        """The distribution's mean. Sharpened, it lies nearer the median, which is best for absolute error."""
        return ((sharpness * evidence).softmax(dim=-1) * constant_like(POINTS, evidence)).sum(dim=-1, keepdim=True)

    def beside(self, known: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        rest = to_standard(labels, self.target.label_range) - known[:, 0]
        on_scale = from_standard(rest.clamp(POINTS[0], POINTS[-1]), self.target.label_range)
        return on_scale, known.new_zeros(len(known), self.size)


# By name, since a saved model's own code may hold two copies of each class: one for the config, and one for the model.
BY_TASK: dict[str, type[Evidence]] = {
    Number.task: PointsOfAScale,
    MultiLabel.task: SeparateOutputs,
    SeveralNumbers.task: SeparateOutputs,
}


def evidence_for(target: Target) -> Evidence:
    return BY_TASK.get(target.task, Evidence)(target)
