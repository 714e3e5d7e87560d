"""The layer over turns: what each turn of a conversation adds to the logits of the later ones.

    logits(t) = alone(t) + own(t) + mean of same(j) + mean of other(j) + previous(t - 1)

j runs over the earlier turns by t's speaker, or by the others. The four messages are linear in a turn's summary, so
each turn is encoded once. This file gives the messages, and `mm_bert.inference.context` adds them up.
"""

import torch
from torch import Tensor, nn

from .configuration import MMBertConfig
from .direct_path import pooled
from .layers import Stream

MESSAGES = ("own", "same", "other", "previous")


def summary_of(outputs: Tensor, states: Tensor, streams: dict[str, Stream]) -> Tensor:
    """(B, width): a turn's outputs, what the network makes of it, and each modality's pooled rows."""
    features = [pooled(each) * each.mask.any(dim=1, keepdim=True) for each in streams.values()]
    return torch.cat([outputs.float(), states.float(), *features], dim=1)


class TurnLayer(nn.Module):
    """It is fitted after training, in `mm_bert.experts.turns`. Until then, it adds nothing."""

    def __init__(self, state_width: int, config: MMBertConfig) -> None:
        super().__init__()
        self.widths = [config.num_labels, state_width, *(2 * width for width in config.feature_dims.values())]
        self.weight = nn.Buffer(torch.zeros(sum(self.widths), len(MESSAGES) * config.num_labels))
        self.bias = nn.Buffer(torch.zeros(len(MESSAGES) * config.num_labels))

    def forward(self, summary: Tensor) -> Tensor:
        """(B, messages, outputs)."""
        with torch.autocast(summary.device.type, enabled=False):
            return (summary @ self.weight.float() + self.bias).unflatten(1, (len(MESSAGES), -1))
