"""MISA: each modality is split into a vector that all share and a private one, and attention joins them.

Hazarika, Zimmermann and Poria, "MISA: Modality-Invariant and -Specific Representations for Multimodal Sentiment
Analysis", ACM MM 2020.
"""

from itertools import combinations

import torch
from torch import Tensor, nn

from ..attention import AttentionBlock
from ..baseline import Baseline, relu_layers
from ..layers import Fused, Stream, Supervision, mean_over, presence
from ..sequences import backwards, last_row, lstm_states, mean_row
from .configuration import HEADS, MISAConfig

MOMENTS = 5


def central_moment_discrepancy(first: Tensor, second: Tensor, chosen: Tensor) -> Tensor:
    """The distance between the means, plus that between each central moment. The vectors are (B, d), in [0, 1]."""

    def moments(vectors: Tensor) -> Tensor:
        mean = mean_over(vectors, chosen)
        return torch.stack([mean, *(mean_over((vectors - mean) ** order, chosen) for order in range(2, MOMENTS + 1))])

    return (moments(first) - moments(second)).norm(dim=1).sum()


def overlap(first: Tensor, second: Tensor, chosen: Tensor) -> Tensor:
    """The mean square of H1^T H2, where the rows are centred and of length 1."""

    def standard(vectors: Tensor) -> Tensor:
        centred = (vectors - mean_over(vectors, chosen)) * chosen[:, None]
        return centred / (centred.norm(dim=1, keepdim=True).detach() + 1e-6)

    return (standard(first).T @ standard(second)).square().mean()


class BothWays(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.onwards, self.back = (nn.LSTM(width, size, batch_first=True) for _ in range(2))

    def forward(self, rows: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The states at each step, (B, T, 2h), and the last of each direction, (B, 2h)."""
        onwards = lstm_states(self.onwards, rows, mask)
        back = backwards(lstm_states(self.back, backwards(rows, mask), mask), mask)
        return torch.cat([onwards, back], dim=-1), torch.cat([last_row(onwards, mask), back[:, 0]], dim=-1)


class StackedLstm(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.first, self.norm, self.second = BothWays(width, size), nn.LayerNorm(2 * size), BothWays(2 * size, size)

    def forward(self, stream: Stream) -> Tensor:
        states, first_end = self.first(*stream)
        _, second_end = self.second(self.norm(states), stream.mask)
        return torch.cat([first_end, second_end], dim=-1) * stream.mask.any(dim=1, keepdim=True)


class MISAFusion(nn.Module):
    def __init__(self, config: MISAConfig) -> None:
        super().__init__()
        self.config, size = config, config.fusion_size
        widths = {"text": config.text_config.hidden_size} | dict.fromkeys(config.feature_dims, 4 * config.lstm_size)
        self.lstms = nn.ModuleDict(
            {n: StackedLstm(width, config.lstm_size) for n, width in config.feature_dims.items()}
        )
        self.projections = nn.ModuleDict(
            {
                name: nn.Sequential(nn.Linear(width, size), nn.ReLU(), nn.LayerNorm(size))
                for name, width in widths.items()
            }
        )
        self.shared = nn.Linear(size, size)
        self.private, self.decoders = (
            nn.ModuleDict({name: nn.Linear(size, size) for name in widths}) for _ in range(2)
        )
        self.attention = AttentionBlock(size, HEADS, config.fusion_dropout)
        self.output_width = 3 * size
        self.joint = relu_layers(2 * len(widths) * size, self.output_width, dropout=config.fusion_dropout)

    def forward(
        self, states: Tensor, token_mask: Tensor, streams: dict[str, Stream], supervision: Supervision | None = None
    ) -> Fused:
        summaries = {"text": mean_row(Stream(states, token_mask))}
        summaries |= {name: self.lstms[name](stream) for name, stream in streams.items()}
        vectors = {name: self.projections[name](summary) for name, summary in summaries.items()}  # u_m
        shared = {name: self.shared(vector).sigmoid() for name, vector in vectors.items()}  # h^c_m
        private = {name: self.private[name](vector).sigmoid() for name, vector in vectors.items()}  # h^p_m
        matrix = torch.stack([*shared.values(), *private.values()], dim=1)
        attended = self.attention(matrix, Stream(matrix, torch.ones_like(matrix[..., 0], dtype=torch.bool)))
        losses = supervision and self.losses(vectors, shared, private, presence(token_mask, streams))
        return Fused(pooled=self.joint(attended.flatten(1)), losses=losses)

    def losses(
        self, vectors: dict[str, Tensor], shared: dict[str, Tensor], private: dict[str, Tensor], has: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        """Each term counts only the clips that have its modalities."""
        pairs = list(combinations(vectors, 2))
        similarities = [central_moment_discrepancy(shared[a], shared[b], has[a] & has[b]) for a, b in pairs]
        differences = [overlap(shared[name], private[name], has[name]) for name in vectors]
        differences += [overlap(private[a], private[b], has[a] & has[b]) for a, b in pairs]
        errors = [
            mean_over((self.decoders[name](shared[name] + private[name]) - vector).square().mean(dim=1), has[name])
            for name, vector in vectors.items()
        ]
        return {
            "similarity": self.config.similarity_weight * torch.stack(similarities).mean(),
            "difference": self.config.difference_weight * torch.stack(differences).sum(),
            "reconstruction": self.config.reconstruction_weight * torch.stack(errors).mean(),
        }


class MISAForSequenceClassification(Baseline):
    config_class = MISAConfig
    fusion_class = MISAFusion
