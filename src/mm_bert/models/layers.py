"""Small pieces that fusion blocks share."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .configuration import WordShiftConfig


class Stream(NamedTuple):
    """One modality of a batch."""

    rows: Tensor  # (B, T, d), zero where masked
    mask: Tensor  # (B, T), bool


class Fused(NamedTuple):
    """What a fusion block returns."""

    states: Tensor | None = None  # (B, L, H); after the encoder, the first token's (B, 1, H) is enough
    attention: Tensor | None = None  # (B, L, keys)
    shift: Tensor | None = None  # (B, L), the length of each word's shift over the word's own
    pooled: Tensor | None = None  # (B, output_width), which the head reads in place of the first token
    losses: Mapping[str, Tensor] | None = None  # means over the clips, already weighted, that training adds


class Affine(NamedTuple):
    """A linear map, or a stack of them."""

    weight: Tensor  # (..., inputs, outputs)
    bias: Tensor  # (..., outputs)


class Supervision(NamedTuple):
    """What a fusion may see in training, if its `forward` has an argument `supervision`."""

    labels: Tensor  # as the target encodes them
    indices: Tensor | None = None  # (B,), each clip's place in the training split
    extra_labels: Mapping[str, Tensor] | None = None  # (B,) for each extra label column; NaN where a clip has none
    clip_state: dict[str, Tensor] | None = None  # from the fusion's `new_clip_state`, a row for each training clip
    held_out_experts: Mapping[str, Affine] | None = None  # for each clip, those fitted without its speaker


class WordShift(nn.Module):
    """X + alpha H, where alpha = min(lambda |X| / |H|, 1); then LayerNorm and dropout."""

    def __init__(self, config: WordShiftConfig) -> None:
        super().__init__()
        self.limit = config.shift_limit
        self.norm = nn.LayerNorm(config.text_config.hidden_size)
        self.dropout = nn.Dropout(config.fusion_dropout)

    def forward(self, words: Tensor, shift: Tensor) -> Fused:
        word_length, shift_length = words.norm(dim=-1).clamp_min(1e-6), shift.norm(dim=-1)
        # Written with a maximum, alpha stays finite where a clip has no features and H = 0.
        alpha = self.limit * word_length / torch.maximum(shift_length, self.limit * word_length)
        shifted = self.dropout(self.norm(words + alpha[..., None] * shift))
        return Fused(shifted, shift=alpha * shift_length / word_length)

    def match_embeddings(self, embeddings: Tensor) -> None:
        """Give the new LayerNorm the scale of the pretrained embeddings, which the encoder expects."""
        self.norm.weight.fill_(embeddings.std(dim=-1).median().item())
        self.norm.bias.fill_(embeddings.mean().item())


class TemporalConvolution(nn.Conv1d):
    """A length-keeping convolution over (B, T, d), which neither reads nor writes masked steps."""

    def forward(self, rows: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        real = mask[..., None].to(rows.dtype)
        reach, steps = self.kernel_size[0] - 1, rows.shape[1]
        # An even kernel leans forwards, so that the first token always sees a word.
        padded = nn.functional.pad(rows * real, (0, 0, reach // 2, reach - reach // 2))
        # As a matrix product, it needs no new kernel for each length, and rounds alike whatever the padding.
        windows = torch.cat([padded[:, offset : offset + steps] for offset in range(reach + 1)], dim=-1)
        return nn.functional.linear(windows, self.weight.mT.flatten(1), self.bias) * real


def masked_softmax(scores: Tensor, query_mask: Tensor, key_mask: Tensor) -> Tensor:
    """Softmax of (B, Q, K) scores over the real keys. A masked query, or one with no key, gets zeros."""
    lowest = max(torch.finfo(scores.dtype).min, -1e30)  # the ONNX exporter writes constants in float32
    weights = scores.masked_fill(~key_mask[:, None], lowest).softmax(dim=-1)
    return weights * (query_mask & key_mask.any(dim=1, keepdim=True))[..., None]


def mean_over(values: Tensor, chosen: Tensor) -> Tensor:
    """The mean of (B, ...) values over the chosen clips; zero if there are none."""
    weights = chosen.to(values.dtype)
    return torch.tensordot(weights, values, dims=1) / weights.sum().clamp_min(1)


def presence(token_mask: Tensor, streams: Mapping[str, Stream]) -> dict[str, Tensor]:
    """For text and each other modality, which clips have it."""
    return {"text": token_mask[:, 0]} | {name: stream.mask.any(dim=1) for name, stream in streams.items()}
