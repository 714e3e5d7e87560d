"""What the losses of the several kinds of target share."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

NUMBER_LOSSES = {"l1": nn.functional.l1_loss, "mse": nn.functional.mse_loss}


class LossSettings(NamedTuple):
    loss: str = "auto"
    class_balance: float | None = 0.0

    def balance_or(self, usual: float) -> float:
        return usual if self.class_balance is None else self.class_balance


PLAIN_LOSS = LossSettings()


def constant_like(values: Sequence[float], like: Tensor) -> Tensor:
    if like.is_cuda:  # a CUDA graph cannot copy from the host
        return torch.stack([like.new_full((), value) for value in values])
    return like.new_tensor(values)
