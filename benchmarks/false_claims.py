"""How often the comparison's verdict claims a difference where there is none, beside a plain percentile bootstrap."""

from unittest.mock import patch

import numpy as np

from mm_bert.evaluation import intervals
from mm_bert.targets.number import Number

TRIALS, SEEDS = 1000, 3


def trial(generator, groups, seed_noise):
    """Two equally good models. Each is better in some groups, and with some seeds, by chance."""
    group_of_clip = np.repeat(np.arange(groups), generator.integers(5, 40, groups))
    bootstrap = intervals.GroupBootstrap(np.zeros(len(group_of_clip)), group_of_clip, Number())
    sides = []
    for _ in range(2):
        errors = 2 + generator.normal(0, 0.1, groups)[group_of_clip] + generator.normal(0, 0.2, len(group_of_clip))
        sides.append(bootstrap.score([errors + generator.normal(0, seed_noise) for _ in range(SEEDS)]))
    plain = np.percentile(sides[0].resamples["mae"] - sides[1].resamples["mae"], [2.5, 97.5])
    return plain.prod() > 0, bootstrap.difference(*sides, "mae").is_clear


print("| Groups | Seed noise | Percentile bootstrap | mm_bert |\n|---|---|---|---|")
# The verdict needs only MAE, and the other metrics would take most of the time.
with (
    patch.object(intervals, "RESAMPLES", 300),
    patch.object(Number, "metrics", lambda _, errors, labels: {"mae": errors.sum() / len(errors)}),
):
    for groups in (4, 10, 31):
        for seed_noise in (0.001, 0.03):
            generator = np.random.default_rng(1)
            plain, ours = np.mean([trial(generator, groups, seed_noise) for _ in range(TRIALS)], axis=0)
            print(f"| {groups} | {seed_noise} | {plain:.1%} | {ours:.1%} |")
