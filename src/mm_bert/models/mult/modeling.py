"""MulT: each modality's sequence attends over each other's, with no alignment.

Tsai et al., "Multimodal Transformer for Unaligned Multimodal Language Sequences", ACL 2019.
"""

from typing import Any

import torch
from torch import Tensor, nn

from ..attention import AttentionBlock
from ..baseline import Baseline
from ..encoder.grouping import real_lengths, run_in_groups, stays_whole
from ..layers import Fused, Stream, TemporalConvolution
from ..sequences import last_row
from .configuration import MulTConfig


def positions_like(rows: Tensor) -> Tensor:
    """(T, d): sin(t / 10000^(2j / d)) in column 2j, and the cosine in column 2j + 1."""
    steps, columns = (torch.arange(size, device=rows.device, dtype=rows.dtype) for size in rows.shape[1:])
    angles = (steps[:, None] + 1) / 10_000 ** ((columns - columns % 2) / rows.shape[2])
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos())


class Transformer(nn.Module):
    def __init__(self, width: int, config: MulTConfig) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            AttentionBlock(width, config.fusion_heads, config.fusion_dropout) for _ in range(config.fusion_layers)
        )

    def forward(self, own: Stream, source: Stream | None = None) -> Tensor:
        """Every block attends over the same `source`; with none, over its own input."""

        def run(clips: Tensor | slice, length: int | None) -> Tensor:
            states, mask = (each[clips, :length] for each in own)
            others = source and without_spare_padding(Stream(source.rows[clips], source.mask[clips]))
            for block in self.blocks:
                states = block(states, others or Stream(states, mask))
            return states

        return run_in_groups(run, own.mask)


def without_spare_padding(stream: Stream) -> Stream:
    length = None if stays_whole(stream.mask) else max(real_lengths(stream.mask))
    return Stream(stream.rows[:, :length], stream.mask[:, :length])


class MulTFusion(nn.Module):
    def __init__(self, config: MulTConfig) -> None:
        super().__init__()
        names, size = list(config.input_widths), config.fusion_size
        kernels = {"text": 1} | dict.fromkeys(config.feature_dims, config.kernel_size)
        self.convolutions = nn.ModuleDict(
            {name: TemporalConvolution(width, size, kernels[name]) for name, width in config.input_widths.items()}
        )
        self.crossmodal: Any = nn.ModuleDict(
            {
                name: nn.ModuleDict({source: Transformer(size, config) for source in names if source != name})
                for name in names
            }
        )
        self.memories = nn.ModuleDict({name: Transformer((len(names) - 1) * size, config) for name in names})
        self.output_width = len(names) * (len(names) - 1) * size

    def forward(self, states: Tensor, token_mask: Tensor, streams: dict[str, Stream]) -> Fused:
        sequences = {}
        for name, (rows, mask) in {"text": Stream(states, token_mask), **streams}.items():
            projected = self.convolutions[name](rows, mask)
            sequences[name] = Stream(projected + positions_like(projected), mask)
        lasts = []
        for name, own in sequences.items():
            adapted = [transformer(own, sequences[source]) for source, transformer in self.crossmodal[name].items()]
            lasts.append(last_row(self.memories[name](Stream(torch.cat(adapted, dim=-1), own.mask)), own.mask))
        return Fused(pooled=torch.cat(lasts, dim=-1))


class MulTForSequenceClassification(Baseline):
    config_class = MulTConfig
    fusion_class = MulTFusion
