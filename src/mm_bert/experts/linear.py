"""Fits one linear expert, with the penalty that suits held-out speakers best."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

from ..models.layers import Affine
from ..targets.evidence import Evidence
from .screening import FITS, Folds
from .summaries import Summaries

PENALTIES = (30_000.0, 3000.0, 300.0, 30.0, 3.0)  # on the squared weights, against the summed loss
WEIGHTS = tuple(step / 10 for step in range(16))  # that an expert's evidence may get
STEPS = 40


class Problem(NamedTuple):
    """What an expert should predict for some rows, and the evidence that its own is added to."""

    evidence: Evidence
    labels: Tensor
    folds: Folds
    known: Tensor  # (rows, evidence), from other models
    priors: Tensor  # (FITS, evidence): what suits each fit's labels best with no features

    @classmethod
    def of(cls, evidence: Evidence, labels: Tensor, folds: Folds, known: Tensor | None = None) -> Problem:
        """Each fold has its own prior. One that knew the held-out labels would be an unfair rival to the experts."""
        known = torch.zeros(len(labels), evidence.size) if known is None else known
        problem, is_used = cls(evidence, labels, folds, known, torch.zeros(FITS, evidence.size)), folds.is_used

        def objective(priors: Tensor) -> Tensor:
            # The small penalty keeps an outcome that never occurs finite.
            return (problem.losses_of_fits(priors) * is_used.T).mean(dim=0).sum() + 1e-4 * priors.square().sum()

        return problem._replace(priors=minimum(objective, problem.priors))

    def of_rows(self, clips: Tensor) -> Problem:
        return self._replace(labels=self.labels[clips], folds=self.folds.of_rows(clips), known=self.known[clips])

    def adding(self, evidence: Tensor) -> Problem:
        return self._replace(known=self.known + evidence)

    def losses(self, held_out: Tensor | float = 0.0) -> Tensor:
        """(rows, verdicts), each under the fit that left it out. There is one verdict, or one for each output."""
        return self.evidence.losses(self.known + self.priors[self.folds.numbers] + held_out, self.labels)

    def losses_of_fits(self, added: Tensor) -> Tensor:
        """(rows, FITS), for evidence that is (rows, FITS, evidence)."""
        evidence = (self.known[:, None] + self.priors + added).flatten(0, 1)
        return self.evidence.losses(evidence, self.labels.repeat_interleave(FITS, dim=0)).sum(dim=1).view(-1, FITS)


class Candidate(NamedTuple):
    fits: Affine  # one without each fold, and one with every row
    held_out: Tensor  # (rows, evidence)


def fit_expert(summaries: Summaries, problem: Problem, earlier: Affine) -> tuple[Candidate, Tensor]:
    """The best expert, and each row's gain from it. It starts from `earlier`, which few rows will barely move."""
    of_earlier = summaries.rows @ earlier.weight + earlier.bias
    candidates = [
        Candidate(Affine(fits.weight + earlier.weight, fits.bias + earlier.bias), held_out + of_earlier)
        for fits, held_out in fit_each(summaries, problem.adding(of_earlier), problem.evidence.basis(), PENALTIES)
    ]
    losses = torch.stack(
        [problem.losses(best_weights([each.held_out], problem)[0] * each.held_out) for each in candidates]
    )
    best = losses.sum(dim=1).argmin(dim=0)  # for each verdict

    def chosen(values: Sequence[Tensor] | Tensor) -> Tensor:
        return sum(((best == index) * each for index, each in enumerate(values)), torch.zeros(()))

    fits = Affine(chosen([each.fits.weight for each in candidates]), chosen([each.fits.bias for each in candidates]))
    return Candidate(fits, chosen([each.held_out for each in candidates])), problem.losses() - chosen(losses)


def fit_each(summaries: Summaries, problem: Problem, basis: Tensor, penalties: Sequence[float]) -> Iterator[Candidate]:
    """An expert for each penalty. The fits without each fold and the one with every row are solved side by side."""
    features, folds = summaries.components.with_bias, problem.folds
    count, width = features.shape
    shares = (folds.is_used * summaries.shares).T
    # Each fit is centred on its own rows, so that it knows nothing of those that it leaves out.
    means = folds.is_used.float() @ features / folds.is_used.sum(dim=1, keepdim=True).clamp_min(1)
    means[:, -1] = 0  # the constant

    def centres(weights: Tensor) -> Tensor:
        return torch.einsum("fa,afe->fe", means, weights.view(width, FITS, -1))

    def evidence(weights: Tensor) -> Tensor:
        return ((features @ weights).view(count, FITS, -1) - centres(weights)) @ basis

    solution = torch.zeros(width, FITS * len(basis))

    for penalty in penalties:  # strongest first, each starting from the last
        scales = ((0.1 * features.square().sum(dim=0) + penalty) / count).rsqrt()[:, None]

        def objective(scaled: Tensor, scales: Tensor = scales, penalty: float = penalty) -> Tensor:
            weights = scaled * scales
            losses = problem.losses_of_fits(evidence(weights))
            return ((losses * shares).sum() + penalty / 2 * weights.square().sum()) / count

        solution = minimum(objective, solution / scales) * scales
        weights = solution.view(width, FITS, -1).transpose(0, 1) @ basis
        weight, bias = summaries.components.on_rows(weights[:, :-1], weights[:, -1])
        held_out = folds.held_out(evidence(solution).transpose(0, 1))
        yield Candidate(Affine(weight, bias - centres(solution) @ basis), held_out)


def best_weights(evidence: Sequence[Tensor], problem: Problem) -> Tensor:
    """(experts, verdicts): the weight that each expert's held-out evidence deserves."""
    stacked, grid = torch.stack(list(evidence), dim=-1), torch.tensor(list(product(WEIGHTS, repeat=len(evidence))))
    totals = torch.stack([problem.losses(stacked @ weights).sum(dim=0) for weights in grid])
    return grid[totals.argmin(dim=0)].T


@torch.enable_grad()
def minimum(objective: Callable[[Tensor], Tensor], start: Tensor) -> Tensor:
    values = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS(
        [values], max_iter=STEPS, history_size=10, tolerance_change=1e-6, line_search_fn="strong_wolfe"
    )

    def closure() -> Tensor:
        optimizer.zero_grad()
        loss = objective(values)
        loss.backward()
        return loss

    optimizer.step(closure)
    return values.detach()
