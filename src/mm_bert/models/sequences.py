"""Ways to read a right-padded sequence, none of which sees the padding."""

import torch
from torch import Tensor, nn

from .encoder.grouping import run_in_groups
from .layers import Stream


def mean_row(stream: Stream) -> Tensor:
    """(B, d); zeros for a clip with no rows."""
    real = stream.mask[..., None].to(stream.rows.dtype)
    return (stream.rows * real).sum(dim=1) / real.sum(dim=1).clamp_min(1)


def last_row(rows: Tensor, mask: Tensor) -> Tensor:
    """(B, d), at each clip's last real step; zeros for a clip with none."""
    is_last = _steps(mask) == _last_step(mask)
    return (rows * (is_last & mask)[..., None]).sum(dim=1)


def backwards(rows: Tensor, mask: Tensor) -> Tensor:
    """Each clip's steps in reverse, with its padding still on the right."""
    steps, last = _steps(mask), _last_step(mask)
    return rows.gather(1, torch.where(steps <= last, last - steps, steps)[..., None].expand_as(rows))


def _steps(mask: Tensor) -> Tensor:
    return torch.arange(mask.shape[1], device=mask.device)


def _last_step(mask: Tensor) -> Tensor:
    return (mask * _steps(mask)).amax(dim=1, keepdim=True)


def lstm_states(lstm: nn.Module, rows: Tensor, mask: Tensor) -> Tensor:
    """(B, T, h). The LSTM runs one way, so padding on the right cannot reach a real step."""
    return run_in_groups(lambda clips, length: lstm(rows[clips, :length])[0], mask)


class LastState(nn.Module):
    """An LSTM's state after a clip's last row."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, size, batch_first=True)

    def forward(self, stream: Stream) -> Tensor:
        return last_row(lstm_states(self.lstm, *stream), stream.mask)
