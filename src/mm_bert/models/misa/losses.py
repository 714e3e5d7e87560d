"""MISA's distances between two (B, d) sets of vectors, over the chosen clips."""

import torch
from torch import Tensor

from ..layers import mean_over

MOMENTS = 5


def central_moment_discrepancy(first: Tensor, second: Tensor, chosen: Tensor) -> Tensor:
    """The distance between the means, plus that between each central moment. The vectors lie in [0, 1]."""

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
