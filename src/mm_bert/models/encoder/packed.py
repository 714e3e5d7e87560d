"""Runs a BERT-style encoder on real tokens only, with the backbone's own modules and weights.

The dense layers, which are nearly all the work, see one (N, H) matrix of the batch's N real tokens. Only attention
needs rectangles, and gets them for groups of like length. On a GPU and in an export, the batch stays padded.
"""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from .layouts import Packing, Rectangle, layout_of

PACKED_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")
# Not cuDNN's, the default on recent GPUs: CUDA graphs of roberta-large have given NaN with it, and not without.
ATTENTION_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def encode_packed(
    backbone: Any, embeddings: Tensor, mask: Tensor, first_only: bool, lengths: list[int] | None
) -> Tensor:
    """The last layer's states, (B, L, H) with zeros at padding; or, with `first_only`, (B, 1, H)."""
    layout = layout_of(mask, lengths)
    states = layout.pack(embeddings)
    layers = backbone.encoder.layer
    for layer in layers:
        arguments = (layer, states, layout, first_only and layer is layers[-1])
        if layer.training and layer.gradient_checkpointing:
            states = layer._gradient_checkpointing_func(_run_layer, *arguments)
        else:
            states = _run_layer(*arguments)
    return states.view(-1, 1, states.shape[-1]) if first_only else layout.unpack(states)


def _run_layer(layer: Any, states: Tensor, layout: Packing | Rectangle, first_only: bool) -> Tensor:
    attention = layer.attention.self
    heads = attention.num_attention_heads
    wanted = layout.first_tokens(states) if first_only else states
    groups = zip(
        layout.split_heads(attention.query(wanted), heads, first_only),
        layout.split_heads(attention.key(states), heads),
        layout.split_heads(attention.value(states), heads),
        layout.key_masks,
        strict=True,
    )
    dropout = attention.dropout.p if layer.training else 0.0
    contexts = [attend(*group, dropout) for group in groups]
    attended = _add_and_norm(layer.attention.output, layout.merge_heads(contexts, first_only), wanted)
    return _add_and_norm(layer.output, _widen(layer.intermediate, attended, attention.config), attended)


def attend(query: Tensor, key: Tensor, value: Tensor, key_mask: Tensor, dropout: float) -> Tensor:
    if query.is_cpu and (dropout or torch.onnx.is_in_onnx_export()):
        # Here torch has no fused kernel, and its fallback makes twice the passes.
        scores = torch.where(key_mask, 0.0, -torch.inf).add(query @ key.mT, alpha=query.shape[-1] ** -0.5)
        weights = scores.softmax(dim=-1).to(value.dtype)
        return (weights * dropout_factors(weights, dropout) if dropout else weights) @ value
    with sdpa_kernel(ATTENTION_KERNELS) if query.is_cuda else nullcontext():
        return nn.functional.scaled_dot_product_attention(query, key, value, key_mask, dropout)


def _widen(block: Any, states: Tensor, config: Any) -> Tensor:
    if torch.is_grad_enabled() or config.hidden_act != "gelu":
        return block(states)
    return torch.ops.aten.gelu_(block.dense(states))  # in place, since this is the layer's largest tensor


def _add_and_norm(block: Any, states: Tensor, residual: Tensor) -> Tensor:
    if not block.training or not block.dropout.p or not states.is_cpu:
        return block(states, residual)
    projected = block.dense(states)
    return block.LayerNorm(residual.addcmul(projected, dropout_factors(projected, block.dropout.p)))


def dropout_factors(like: Tensor, rate: float) -> Tensor:
    """On a CPU, torch draws 64 random bits for each element, on one thread. 16 are plenty, and four times as fast."""
    words = torch.empty(like.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.int16)[: like.numel()].view(like.shape) >= round(rate * 2**16) - 2**15
    return kept.to(like.dtype).div_(1 - rate)
