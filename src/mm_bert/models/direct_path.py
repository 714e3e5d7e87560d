"""A direct path from each modality to the score, beside the network. It is this project's, and not the papers'.

A linear expert reads the mean and deviation of a modality's rows. The experts' evidence is added, which multiplies
their probabilities, and the result is blended with the network's. Nothing here is learnt by gradient descent.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from .configuration import MMBertConfig
from .layers import Stream


def pooled(stream: Stream) -> Tensor:
    """(B, 2d): the mean and the deviation of each clip's real rows."""
    real = stream.mask[..., None].float()
    count = real.sum(dim=1).clamp_min(1)
    mean = stream.rows.float().sum(dim=1) / count
    variance = ((stream.rows.float() - mean[:, None]).square() * real).sum(dim=1) / count
    return torch.cat([mean, (variance + 1e-6).sqrt()], dim=-1)


class Expert(nn.Module):
    def __init__(self, width: int, evidence_size: int) -> None:
        super().__init__()
        self.weight = nn.Buffer(torch.zeros(2 * width, evidence_size))
        self.bias = nn.Buffer(torch.zeros(evidence_size))

    def forward(self, summary: Tensor) -> Tensor:
        return summary @ self.weight.float() + self.bias


class DirectPath(nn.Module):
    """Until it is fitted, it passes the network's outputs on unchanged."""

    def __init__(self, config: MMBertConfig) -> None:
        super().__init__()
        self.config, size = config, config.target.evidence_size
        self.experts = nn.ModuleDict({name: Expert(width, size) for name, width in config.feature_dims.items()})
        self.prior = nn.Buffer(torch.zeros(size))
        self.centre = nn.Buffer(torch.zeros(config.num_labels))  # the outputs of an average clip
        # A label for a whole call says little of each utterance, so their mean lies too near the centre.
        self.stretch = nn.Buffer(torch.ones(1))
        self.blend = nn.Buffer(torch.tensor([1.0, 0.0]))  # the network's weight, and the experts'

    def forward(self, network: Tensor, streams: Mapping[str, Stream]) -> Tensor:
        summaries = {name: (pooled(stream), stream.mask.any(dim=1)) for name, stream in streams.items()}
        direct, is_heard = self.outputs(summaries)
        return self.blended(network, direct, is_heard, self.blend)

    def outputs(self, summaries: Mapping[str, tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
        """From each modality's pooled rows and which clips have any: the experts' outputs, and which clips do."""
        evidence = self.prior.float()
        for name, (summary, is_present) in summaries.items():
            evidence = evidence + self.experts[name](summary) * is_present[:, None]
        is_heard = torch.stack([is_present for _, is_present in summaries.values()]).any(dim=0)
        outputs = self.config.target.outputs_from(evidence, self.config.sharpness)
        return self.centre + self.stretch * (outputs - self.centre), is_heard

    def blended(self, network: Tensor, direct: Tensor, is_heard: Tensor, weights: Tensor) -> Tensor:
        """A clip with neither voice nor face is the network's alone."""
        mixed = self.centre + weights[0] * (network - self.centre) + weights[1] * (direct - self.centre)
        return mixed.where(is_heard[:, None], network)
