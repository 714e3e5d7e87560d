"""The head, which turns the network's view of a clip into outputs."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from .configuration import MMBertConfig
from .direct_path import factor_counts


class Interaction(nn.Module):
    """The sum over k of factor_k * (A_k h). With it, a tone of voice can weaken the words or turn them round."""

    def __init__(self, width: int, factors: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(factors * outputs, width))
        self.bias = nn.Parameter(torch.zeros(factors * outputs))

    def forward(self, hidden: Tensor, factors: Tensor) -> Tensor:
        terms = nn.functional.linear(hidden, self.weight, self.bias).unflatten(1, (factors.shape[1], -1))
        return (factors * terms).sum(dim=1)


class Head(nn.Module):
    def __init__(self, width: int, config: MMBertConfig) -> None:
        super().__init__()
        self.dense: Any = None if config.head_dense == "none" else nn.Linear(width, width)
        self.dropout = nn.Dropout(config.head_dropout)
        self.out = nn.Linear(width, config.num_labels)
        self.interactions = nn.ModuleDict(
            {name: Interaction(width, count, config.num_labels) for name, count in factor_counts(config).items()}
        )

    @property
    def is_untrained(self) -> bool:
        """The bias starts at zero, and the first update moves it."""
        return not self.out.bias.any()

    def forward(self, pooled: Tensor, factors: Mapping[str, Tensor] | None = None) -> Tensor:
        """(B, outputs), in float32. `factors` are the direct path's."""
        hidden = self.dropout(pooled if self.dense is None else self.dense(pooled).tanh())
        terms = (self.interactions[name](hidden, values) for name, values in (factors or {}).items())
        return sum(terms, self.out(hidden).float())
