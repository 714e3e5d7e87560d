"""Fits the direct path's linear experts, and judges each on speakers that it has not heard."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn

FOLDS = 5
PENALTIES = (30_000.0, 3000.0, 300.0, 30.0, 3.0)  # on the squared weights, against the summed loss: 1 / C
WEIGHTS = tuple(step / 10 for step in range(16))  # that an expert's evidence may get
BIAS_COLUMN = 3.0  # a constant feature; being large, it is penalised little
STEPS = 40
CLEAR_GAIN = 1.25  # in standard errors. A fitted weight makes this about half of the usual z, so noise passes 1 in 50

ClipLosses = Callable[[Tensor, Tensor], Tensor]


class FittedExpert(NamedTuple):
    weight: Tensor  # (features, evidence)
    bias: Tensor
    held_out: Tensor  # (clips, evidence), each clip's from the fold that left its group out


def fit_prior(losses: ClipLosses, labels: Tensor, size: int) -> Tensor:
    """The evidence that suits the labels best with no features."""
    prior = torch.zeros(size, requires_grad=True)
    # The small penalty keeps an outcome that never occurs finite.
    _minimise(prior, lambda: losses(prior.expand(len(labels), -1), labels).mean() + 1e-4 * prior.square().sum())
    return prior.detach()


def fit_experts(
    summaries: Tensor,
    labels: Tensor,
    folds: Tensor,
    losses: ClipLosses,
    offsets: Tensor,
    basis: Tensor,
    penalties: Sequence[float],
) -> Iterator[FittedExpert]:
    """One for each penalty. The fits without each fold and the one with every clip are solved side by side.

    `offsets`, (clips, evidence), is the evidence that the expert's own is added to.
    """
    mean, deviation = summaries.mean(dim=0), summaries.std(dim=0, correction=0)
    deviation = deviation.where(deviation > 1e-5, torch.inf)  # a constant column drops out
    features = nn.functional.pad((summaries - mean) / deviation, (0, 1), value=BIAS_COLUMN)
    # On the principal axes, the problem is no wider than the clips are many, and easy to scale.
    left, sizes, axes = torch.linalg.svd(features, full_matrices=False)
    projected, clips, fits = left * sizes, len(labels), FOLDS + 1
    is_used = (folds[:, None] != torch.arange(fits)).flatten()
    repeated, start = (each.repeat_interleave(fits, dim=0) for each in (labels, offsets))
    solution = torch.zeros(len(sizes), fits * len(basis))

    for penalty in penalties:  # strongest first, each starting from the last
        scales = ((0.1 * sizes.square() + penalty) / clips).rsqrt()[:, None]
        scaled = (solution / scales).requires_grad_()

        def objective(scaled: Tensor = scaled, scales: Tensor = scales, penalty: float = penalty) -> Tensor:
            weights = scaled * scales
            evidence = start + (projected @ weights).view(clips * fits, -1) @ basis
            return ((losses(evidence, repeated) * is_used).sum() + penalty / 2 * weights.square().sum()) / clips

        _minimise(scaled, objective)
        solution = scaled.detach() * scales
        held_out = (projected @ solution).view(clips, fits, -1)[torch.arange(clips), folds] @ basis
        whole = axes.T @ solution.view(len(sizes), fits, -1)[:, FOLDS] @ basis
        weight = whole[:-1] / deviation[:, None]
        yield FittedExpert(weight, BIAS_COLUMN * whole[-1] - mean @ weight, held_out)


def best_weights(
    evidence: Sequence[Tensor], labels: Tensor, losses: ClipLosses, prior: Tensor
) -> tuple[Tensor, Tensor]:
    """The weight of each piece of held-out evidence, and each clip's loss with those weights."""
    stacked = torch.stack(list(evidence), dim=-1)
    grid = torch.tensor(list(product(WEIGHTS, repeat=len(evidence))))
    weights = min(grid, key=lambda each: losses(prior + stacked @ each, labels).mean().item())
    return weights, losses(prior + stacked @ weights, labels)


def is_clear_gain(gains: Tensor, groups: Tensor) -> bool:
    """Whether the clips' mean gain stands out from how it varies between groups."""
    _, numbers = groups.unique(return_inverse=True)
    count = int(numbers.max()) + 1
    spread = torch.zeros(count).index_add(0, numbers, gains - gains.mean())
    error = (spread.square().sum() * count / max(count - 1, 1)).sqrt()
    return bool(gains.sum() > CLEAR_GAIN * error)


def _minimise(values: Tensor, objective: Callable[[], Tensor]) -> None:
    optimizer = torch.optim.LBFGS(
        [values], max_iter=STEPS, history_size=10, tolerance_change=1e-6, line_search_fn="strong_wolfe"
    )

    def closure() -> Tensor:
        optimizer.zero_grad()
        loss = objective()
        loss.backward()
        return loss

    optimizer.step(closure)
