"""Finds the directions of a voice or face that change what the words mean.

Gradient descent does not find them: in (a.words)(b.voice), neither side has a gradient until the other is right.
Here b starts from a singular vector, and a and b are fitted in turn. Only b is kept, and the network learns a.
"""

import torch
from torch import Tensor, nn

from ..models.direct_path import RANK
from ..models.layers import Affine
from .screening import FITS, Folds
from .summaries import Summaries

AXES = 128  # the largest principal axes of each side; the penalty leaves little of the others
PENALTY = 2.5  # for each standardised column
ROUNDS = 4


def fit_factors(words: Summaries, features: Summaries, errors: Tensor, folds: Folds) -> Affine:
    """Maps pooled rows to RANK factors, in each fit. A factor that does not help on held-out groups stays zero.

    `errors`, (clips, outputs), is what the words and the experts, added together, leave unexplained.
    """
    said, heard = words.components.values[features.clips, :AXES], features.components.values[:, :AXES]
    penalties = PENALTY * words.rows.shape[1], PENALTY * features.rows.shape[1]
    folds, errors = folds.of_rows(features.clips), errors[features.clips]
    left = (errors - errors.mean(dim=0)).repeat(FITS, 1, 1)  # what each fit has yet to explain
    directions = torch.zeros(FITS, heard.shape[1], RANK)
    for rank in range(RANK):
        fits = [
            _product(said[used], heard[used], own[used], *penalties)
            for own, used in zip(left, folds.is_used, strict=True)
        ]
        products = torch.stack([(said @ a) * (heard @ b)[:, None] for a, b in fits])
        if not folds.is_clear(_gains(folds.held_out(products), folds.held_out(left))):
            break
        found = torch.stack([b for _, b in fits])
        # The product is the same with both signs turned, and the network needs one sign in all folds.
        signs = ((found @ heard.T) @ (heard @ found[-1])).sign()
        directions[..., rank], left = found * signs[:, None], left - products
    return features.components.on_rows(directions)


def _product(said: Tensor, heard: Tensor, errors: Tensor, of_said: float, of_heard: float) -> tuple[Tensor, Tensor]:
    """a, (axes, outputs), and b, (axes,), such that the errors are near (said a)(heard b), and heard b has size 1."""
    moments = torch.cat([(said * output[:, None]).T @ heard for output in errors.T])
    b = torch.linalg.eigh(moments.T @ moments).eigenvectors[:, -1]
    for _ in range(ROUNDS):
        factor = _unit(heard @ b)[:, None]
        meaning = _unit(said @ _ridge(said, factor.square(), factor * errors, of_said))
        strengths, agreement = (each.sum(dim=1, keepdim=True) for each in (meaning.square(), meaning * errors))
        b = _ridge(heard, strengths, agreement, of_heard)[:, 0]
    b = b / (heard @ b).square().mean().sqrt().clamp_min(1e-12)
    factor = (heard @ b)[:, None]
    return _ridge(said, factor.square(), factor * errors, of_said), b


def _ridge(features: Tensor, weights: Tensor, targets: Tensor, penalty: float) -> Tensor:
    gram = features.T @ (features * weights) + penalty * torch.eye(features.shape[1])
    return torch.linalg.solve(gram, features.T @ targets)


def _unit(values: Tensor) -> Tensor:
    """Scaled so that the mean row has a squared length of 1."""
    return nn.functional.normalize(values.flatten(), dim=0).view_as(values) * len(values) ** 0.5


def _gains(predicted: Tensor, errors: Tensor) -> Tensor:
    """The fall in each squared error, when each output's predictions get the weight that they deserve."""
    weights = ((predicted * errors).sum(dim=0) / predicted.square().sum(dim=0).clamp_min(1e-12)).clamp(0, 1.5)
    return errors.square() - (errors - weights * predicted).square()
