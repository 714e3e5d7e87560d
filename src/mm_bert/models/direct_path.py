"""The direct path: linear experts on each modality's pooled rows. It is this project's, and not the papers'.

    outputs = (1 + G h) * experts(voice, face) + head(h) + sum over k of factor_k(voice or face) * (A_k h)

h is what the network makes of the whole clip. This file gives the experts' term and the factors, and the head adds
the rest. The experts are fitted before training, in `mm_bert.experts`, and gradient descent leaves them alone.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ..targets.evidence import evidence_for
from .configuration import MMBertConfig
from .layers import Affine, Stream
from .sequences import mean_row

RANK = 2  # factors for each modality
# Two further factors. The first is 1 for a clip with neither voice nor face, whose words then count for more. The
# second is the experts' own term, so that the network can heed them less where the words leave no doubt.
WORDS_ALONE, EXPERTS = "words_alone", "experts"


def pooled(stream: Stream) -> Tensor:
    """(B, 2d): the mean and the deviation of each clip's real rows."""
    rows, mask = stream.rows.float(), stream.mask
    mean = mean_row(Stream(rows, mask))
    variance = mean_row(Stream((rows - mean[:, None]).square(), mask))
    return torch.cat([mean, (variance + 1e-6).sqrt()], dim=-1)


def factor_counts(config: MMBertConfig) -> dict[str, int]:
    return {WORDS_ALONE: 1, EXPERTS: 1} | dict.fromkeys(config.feature_dims, RANK) if config.has_direct_path else {}


def without_experts(factors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The factors with which the head must do without the experts, as it does for a clip that has only words."""
    return {**factors, WORDS_ALONE: torch.ones_like(factors[WORDS_ALONE]), EXPERTS: torch.zeros_like(factors[EXPERTS])}


class Expert(nn.Module):
    """Maps a modality's pooled rows to its evidence, followed by its factors."""

    def __init__(self, width: int, evidence_size: int) -> None:
        super().__init__()
        self.weight = nn.Buffer(torch.zeros(2 * width, evidence_size + RANK))
        self.bias = nn.Buffer(torch.zeros(evidence_size + RANK))


class DirectPath(nn.Module):
    """Until it is fitted, it adds nothing."""

    def __init__(self, config: MMBertConfig) -> None:
        super().__init__()
        self.config, size = config, evidence_for(config.target).size
        self.experts = nn.ModuleDict({name: Expert(width, size) for name, width in config.feature_dims.items()})
        self.prior = nn.Buffer(torch.zeros(size))
        self.centre = nn.Buffer(torch.zeros(config.num_labels))  # the experts' outputs for an average clip
        # A label for a whole call says little of each utterance, so their mean lies too near the centre.
        self.stretch = nn.Buffer(torch.ones(1))

    @property
    def is_fitted(self) -> bool:
        return any(each.any() for each in self.experts.buffers())

    def forward(
        self, streams: Mapping[str, Stream], held_out: Mapping[str, Affine] | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The experts' term, (B, outputs), and the factors, (B, count, 1 or outputs). A masked modality gives zeros.

        `held_out` gives each training clip the experts that were fitted without its speaker. The network then learns
        to correct the errors that they make on new speakers, which are larger than those on their own.
        """
        evidence, factors = self.prior.float(), {}
        for name, stream in streams.items():
            expert: Any = held_out[name] if held_out else self.experts[name]
            values = (pooled(stream)[:, None] @ expert.weight.float())[:, 0] + expert.bias
            values = values * stream.mask.any(dim=1, keepdim=True)
            evidence, factors[name] = evidence + values[:, :-RANK], values[:, -RANK:, None].tanh()
        is_heard = torch.cat([stream.mask for stream in streams.values()], dim=1).any(dim=1, keepdim=True).float()
        outputs = evidence_for(self.config.target).outputs(evidence, self.config.sharpness)
        term = is_heard * self.stretch * (outputs - self.centre)
        return term, factors | {WORDS_ALONE: 1 - is_heard[:, None], EXPERTS: term[:, None]}
