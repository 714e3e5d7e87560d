"""Runs a BERT-style encoder on real tokens only, with the backbone's own modules and weights.

The dense layers, which are nearly all the work, see one (N, H) matrix of the batch's N real tokens. Only attention
needs rectangles, and gets them for groups of like length.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .grouping import length_groups, real_lengths

PACKED_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")


class Packing:
    """The indices that move a right-padded batch between three layouts: padded, packed and grouped."""

    def __init__(self, mask: Tensor) -> None:
        def on_device(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(mask.device, non_blocking=True)

        clip_lengths = real_lengths(mask)
        groups = length_groups(clip_lengths)
        lengths = np.array(clip_lengths)
        starts = lengths.cumsum() - lengths
        slots, real = [], []
        for group in groups:
            steps = np.arange(lengths[group[0]])
            real.append(steps < lengths[group, None])  # (clips, length)
            slots.append((starts[group, None] + steps * real[-1]).ravel())  # padding repeats the first token
        grouped = np.concatenate(slots)
        real_slots = np.flatnonzero(np.concatenate(real, axis=None))

        self.key_masks = [on_device(is_real[:, None, None, :]) for is_real in real]
        self.padded_rows = on_device(np.flatnonzero(np.arange(mask.shape[1]) < lengths[:, None]))
        self.grouped_rows = on_device(grouped)
        self.ungrouped_rows = on_device(real_slots[grouped[real_slots].argsort()])
        self.first_rows = on_device(starts)
        self.grouped_clips = on_device(np.concatenate(groups))
        self.ungrouped_clips = on_device(np.concatenate(groups).argsort())

    def split_heads(self, packed: Tensor, heads: int, first_only: bool = False) -> list[Tensor]:
        """(N, H) to a (clips, heads, length, H / heads) tensor for each group; or from (B, H), with length 1."""
        shapes = [(len(mask), 1 if first_only else mask.shape[-1]) for mask in self.key_masks]
        grouped = packed.index_select(0, self.grouped_clips if first_only else self.grouped_rows)
        parts = grouped.split([clips * length for clips, length in shapes])
        return [part.view(*shape, heads, -1).transpose(1, 2) for part, shape in zip(parts, shapes, strict=True)]

    def merge_heads(self, parts: list[Tensor], first_only: bool) -> Tensor:
        grouped = torch.cat([part.transpose(1, 2).flatten(2).flatten(0, 1) for part in parts])
        return grouped.index_select(0, self.ungrouped_clips if first_only else self.ungrouped_rows)


def encode_packed(backbone: Any, embeddings: Tensor, mask: Tensor, first_only: bool) -> Tensor:
    """The last layer's states, (B, L, H) with zeros at padding; or, with `first_only`, (B, 1, H)."""
    packing = Packing(mask)
    padded = embeddings.flatten(0, 1)
    states = padded.index_select(0, packing.padded_rows)
    layers = backbone.encoder.layer
    for layer in layers:
        arguments = (layer, states, packing, first_only and layer is layers[-1])
        if layer.training and layer.gradient_checkpointing:
            states = layer._gradient_checkpointing_func(_run_layer, *arguments)
        else:
            states = _run_layer(*arguments)
    if first_only:
        return states[:, None]
    return states.new_zeros(padded.shape).index_copy(0, packing.padded_rows, states).view(embeddings.shape)


def _run_layer(layer: Any, states: Tensor, packing: Packing, first_only: bool) -> Tensor:
    attention = layer.attention.self
    heads = attention.num_attention_heads
    wanted = states.index_select(0, packing.first_rows) if first_only else states
    groups = zip(
        packing.split_heads(attention.query(wanted), heads, first_only),
        packing.split_heads(attention.key(states), heads),
        packing.split_heads(attention.value(states), heads),
        packing.key_masks,
        strict=True,
    )
    dropout = attention.dropout.p if layer.training else 0.0
    contexts = [nn.functional.scaled_dot_product_attention(*group, dropout_p=dropout) for group in groups]
    attended = _add_and_norm(layer.attention.output, packing.merge_heads(contexts, first_only), wanted)
    return _add_and_norm(layer.output, _widen(layer.intermediate, attended, attention.config), attended)


def _widen(block: Any, states: Tensor, config: Any) -> Tensor:
    if torch.is_grad_enabled() or config.hidden_act != "gelu":
        return block(states)
    return torch.ops.aten.gelu_(block.dense(states))  # in place, since this is the layer's largest tensor


def _add_and_norm(block: Any, states: Tensor, residual: Tensor) -> Tensor:
    if not block.training or states.device.type != "cpu":
        return block(states, residual)
    projected = block.dense(states)
    return block.LayerNorm(residual.addcmul(projected, dropout_factors(projected, block.dropout.p)))


def dropout_factors(like: Tensor, rate: float) -> Tensor:
    """On a CPU, torch draws 64 random bits for each element, on one thread. 16 are plenty, and four times as fast."""
    words = torch.empty(like.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.int16)[: like.numel()].view(like.shape) >= round(rate * 2**16) - 2**15
    return kept.to(like.dtype).div_(1 - rate)
