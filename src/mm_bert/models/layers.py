"""Small pieces that fusion blocks share."""

import torch
from torch import Tensor, nn


class TemporalConvolution(nn.Conv1d):
    """A length-keeping convolution over (B, T, d), which neither reads nor writes masked steps."""

    def forward(self, rows: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        hidden = ~mask[..., None]
        reach = self.kernel_size[0] - 1
        # An even kernel leans forwards, so that the first token always sees a word.
        padded = nn.functional.pad(rows.masked_fill(hidden, 0).transpose(1, 2), (reach // 2, reach - reach // 2))
        return super().forward(padded).transpose(1, 2).masked_fill(hidden, 0)


def masked_softmax(scores: Tensor, query_mask: Tensor, key_mask: Tensor) -> Tensor:
    """Softmax of (B, Q, K) scores over the real keys. A masked query, or one with no key, gets zeros."""
    weights = scores.masked_fill(~key_mask[:, None], torch.finfo(scores.dtype).min).softmax(dim=-1)
    return weights * (query_mask & key_mask.any(dim=1, keepdim=True))[..., None]
