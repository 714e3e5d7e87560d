"""MMIM's estimates of mutual information."""

import torch
from torch import Tensor, nn

from ..layers import mean_over

RIDGE = 1e-2  # keeps a covariance of few clips invertible


class Likelihood(nn.Module):
    """log q(y | x), less a constant: a Gaussian whose mean and variances are computed from x."""

    def __init__(self, given_width: int, width: int) -> None:
        super().__init__()
        self.mean, self.log_variance = (
            nn.Sequential(nn.Linear(given_width, width), nn.ReLU(), nn.Linear(width, width)) for _ in range(2)
        )

    def forward(self, given: Tensor, vectors: Tensor) -> Tensor:
        log_variance = self.log_variance(given).tanh()  # unbounded, it would reward vectors that never vary
        return -((vectors - self.mean(given)).square() / log_variance.exp() + log_variance).sum(dim=1) / 2


def entropy(vectors: Tensor, sides: Tensor) -> Tensor:
    """(log det S+ + log det S-) / 4, less a constant, for a Gaussian on each side. A side of 0 is on neither."""
    identity = torch.eye(vectors.shape[1], device=vectors.device, dtype=vectors.dtype)
    total = vectors.new_zeros(())
    for chosen in (sides > 0, sides < 0):
        centred = vectors - mean_over(vectors, chosen)
        covariance = mean_over(centred[:, :, None] * centred[:, None], chosen)
        total = total + (identity + covariance / RIDGE).logdet()
    return total / 4


def contrastive_loss(vectors: Tensor, predicted: Tensor, chosen: Tensor) -> Tensor:
    """How well each clip's prediction picks its own vector out of the batch's, by their cosines."""
    cosines = nn.functional.normalize(predicted, eps=1e-6) @ nn.functional.normalize(vectors, eps=1e-6).T
    return mean_over(cosines.masked_fill(~chosen, -1e4).logsumexp(dim=1) - cosines.diagonal(), chosen)
