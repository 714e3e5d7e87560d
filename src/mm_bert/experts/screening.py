"""Judges a gain on speakers or videos that the fit has not heard."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..data.folds import fold_of_each

FOLDS = 5
FITS = FOLDS + 1  # one without each fold, and last the one with every clip
FEWEST_GROUPS = 3
# A clear gain, in standard errors, by the number of groups. Among many groups a real gain stands far out, so the bar
# can be high enough to stop nearly all noise. Among few it must be lower, or it would stop real voices too.
GROUP_COUNTS, CLEAR_GAINS = (10, 50), (2.0, 3.0)


class Folds(NamedTuple):
    """Each row's fold, and the number of its speaker or video."""

    numbers: Tensor
    groups: Tensor

    @classmethod
    def of(cls, groups: Sequence[str]) -> Folds:
        names = groups if len(set(groups)) >= FEWEST_GROUPS else [str(index) for index in range(len(groups))]
        return cls(torch.tensor(fold_of_each(names, FOLDS)), torch.tensor(np.unique(names, return_inverse=True)[1]))

    def of_rows(self, clips: Tensor) -> Folds:
        return Folds(self.numbers[clips], self.groups[clips])

    @property
    def is_used(self) -> Tensor:
        """(FITS, rows): whether each fit learns from each row."""
        return torch.arange(FITS)[:, None] != self.numbers

    def held_out(self, values: Tensor) -> Tensor:
        """From every fit's values, (FITS, rows, size), each row's from the fit that left it out."""
        return values[self.numbers, torch.arange(len(self.numbers))]

    def clearness(self, gains: Tensor) -> Tensor:
        """For each column of (rows, columns) gains, their sum in standard errors. Groups vary, and not single rows."""
        _, groups = self.groups.unique(return_inverse=True)
        count = int(groups.max()) + 1
        spread = torch.zeros(count, gains.shape[1]).index_add(0, groups, gains - gains.mean(dim=0))
        error = (spread.square().sum(dim=0) * count / max(count - 1, 1)).sqrt()
        return gains.sum(dim=0) / error.clamp_min(1e-3)

    def is_clear(self, gains: Tensor) -> bool:
        """Whether the outputs gain together, or any one does. With more of them to pass by chance, the bar rises."""
        together, each = self.clearness(gains.sum(dim=1, keepdim=True)), self.clearness(gains)
        bar = np.interp(len(self.groups.unique()), GROUP_COUNTS, CLEAR_GAINS)
        return bool(together > bar or each.max() > math.sqrt(bar**2 + math.log(gains.shape[1])))
