"""Confidence intervals that respect groups, and the test of a difference between two sets of runs.

Clips of one video or speaker are alike, so the bootstrap resamples whole groups. With few groups its percentiles are
far too narrow. So it only estimates the standard error, and Student's t, by the number of groups, sets the width.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..targets.base import Target

CONFIDENCE = 0.95
RESAMPLES = 1000

Interval = tuple[float, float]


@dataclass
class Resampled:
    """Each metric of one or more runs, on the data itself and on each resample."""

    estimates: dict[str, np.ndarray]  # (runs,)
    resamples: dict[str, np.ndarray]  # (resamples,), the mean over runs


@dataclass
class Difference:
    mean: float
    interval: Interval
    p_value: float  # of Welch's t-test over the runs; NaN with one run

    @property
    def is_clear(self) -> bool:
        return self.interval[0] * self.interval[1] > 0 and not self.p_value >= 1 - CONFIDENCE


class GroupBootstrap:
    """Every run is scored on the same resamples, which makes a difference a paired one."""

    def __init__(self, labels: np.ndarray, groups: Sequence[object], target: Target) -> None:
        self.labels, self.target = labels, target
        _, numbers, sizes = np.unique([str(group) for group in groups], return_inverse=True, return_counts=True)
        self.group_of_clip, self.groups = numbers, len(sizes)
        # Groups of unequal size tell less than their number suggests (Kish's effective size).
        self.freedom = sizes.sum() ** 2 / np.square(sizes).sum() - 1

    def score(self, runs: Sequence[np.ndarray]) -> Resampled:
        def metrics(clips: np.ndarray) -> list[dict[str, float]]:
            return [self.target.metrics(run[clips], self.labels[clips]) for run in runs]

        generator, everyone = np.random.default_rng(0), np.arange(len(self.labels))
        draws = generator.multinomial(self.groups, np.full(self.groups, 1 / self.groups), RESAMPLES)
        whole, resampled = (
            metrics(everyone),
            [metrics(everyone.repeat(counts[self.group_of_clip])) for counts in draws],
        )
        return Resampled(
            {name: np.array([run[name] for run in whole]) for name in whole[0]},
            {name: np.array([[run[name] for run in each] for each in resampled]).mean(axis=1) for name in whole[0]},
        )

    def intervals(self, scored: Resampled) -> dict[str, Interval]:
        intervals = {}
        for name, estimates in scored.estimates.items():
            low, high = _interval(estimates.mean(), [self._over_groups(scored.resamples[name])])
            lowest, highest = self.target.metric_bounds.get(name, (0, 1))
            intervals[name] = (float(np.maximum(low, lowest)), float(np.minimum(high, highest)))
        return intervals

    def difference(self, scored: Resampled, control: Resampled, metric: str) -> Difference:
        """With several runs on each side, the interval covers the luck of the seeds as well as of the groups."""
        sides = scored.estimates[metric], control.estimates[metric]
        mean = float(sides[0].mean() - sides[1].mean())
        over_runs = [(side.var(ddof=1) / len(side), len(side) - 1.0) for side in sides if len(side) > 1]
        over_groups = self._over_groups(scored.resamples[metric] - control.resamples[metric])
        p_value = math.nan
        if len(over_runs) == 2:
            error, freedom = _combined(over_runs)
            p_value = float(2 * stats.t.sf(abs(mean) / error, freedom)) if error else float(mean == 0)
        return Difference(mean, _interval(mean, [over_groups, *over_runs]), p_value)

    def _over_groups(self, resamples: np.ndarray) -> tuple[float, float]:
        """A variance and its degrees of freedom. The bootstrap's own is too small by (groups - 1) / groups."""
        defined = resamples[~np.isnan(resamples)]
        if self.groups < 2 or len(defined) == 0:
            return math.nan, math.nan
        return defined.var() * (self.freedom + 1) / self.freedom, self.freedom


def _combined(variances: list[tuple[float, float]]) -> tuple[float, float]:
    """The standard error of a sum, and its degrees of freedom (Welch and Satterthwaite)."""
    total = sum(variance for variance, _ in variances)
    if total == 0:
        return 0.0, 1.0
    return math.sqrt(total), total**2 / sum(variance**2 / freedom for variance, freedom in variances)


def _interval(centre: float, variances: list[tuple[float, float]]) -> Interval:
    error, freedom = _combined(variances)
    reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * error)
    return float(centre - reach), float(centre + reach)
