"""LMF: TFN with a weight tensor of low rank, so that the outer product is never formed.

Liu et al., "Efficient Low-rank Multimodal Fusion with Modality-Specific Factors", ACL 2018.
"""

import torch
from torch import Tensor, nn
from transformers import initialization

from ..baseline import Baseline
from ..layers import Fused, Stream
from ..tfn.modeling import Embeddings
from .configuration import LMFConfig


class Factor(nn.Linear):
    """It starts near 1, so that the product passes on each modality. A product of small numbers would barely learn."""

    def reset_parameters(self) -> None:
        bound = self.in_features**-0.5
        weight = torch.empty_like(self.weight).uniform_(-bound, bound)
        weight[:, -1] = torch.randint_like(weight[:, -1], 2) * 2 - 1  # for the appended 1; the signs cancel in the sum
        initialization.copy_(self.weight, weight)


class LMFFusion(nn.Module):
    def __init__(self, config: LMFConfig) -> None:
        super().__init__()
        self.embeddings = Embeddings(config)
        self.rank, self.output_width = config.rank, config.fusion_size
        self.factors = nn.ModuleDict(
            {
                name: Factor(width, config.rank * config.fusion_size, bias=False)
                for name, width in self.embeddings.widths.items()
            }
        )

    def forward(self, states: Tensor, token_mask: Tensor, streams: dict[str, Stream]) -> Fused:
        product, *others = (self.factors[name](vector) for name, vector in self.embeddings(states, streams).items())
        for projection in others:
            product = product * projection
        return Fused(pooled=product.unflatten(1, (self.rank, -1)).sum(dim=1))  # sum over i of the product of w_m^i z_m


class LMFForSequenceClassification(Baseline):
    config_class = LMFConfig
    fusion_class = LMFFusion
