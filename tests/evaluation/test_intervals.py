import math

import numpy as np
import pytest
from scipy import stats

from mm_bert.evaluation import intervals
from mm_bert.evaluation.intervals import GroupBootstrap
from mm_bert.targets.number import Number


def simulated_difference(generator, groups, seed_noise, true_gain=0.0):
    """Two models, each better in some groups by chance, over groups of unequal size and three seeds."""
    group_of_clip = np.repeat(np.arange(groups), generator.integers(5, 40, groups))
    bootstrap = GroupBootstrap(np.zeros(len(group_of_clip)), group_of_clip, Number())
    sides = []
    for level in (2 - true_gain, 2):
        shared = level + generator.normal(0, 0.1, groups)[group_of_clip] + generator.normal(0, 0.2, len(group_of_clip))
        sides.append(bootstrap.score([shared + generator.normal(0, seed_noise) for _ in range(3)]))
    return bootstrap.difference(*sides, "mae")


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 100)
    monkeypatch.setattr(Number, "metrics", lambda self, scores, labels: {"mae": scores.sum() / len(scores)})


@pytest.mark.parametrize("groups", [4, 10, 31])
@pytest.mark.parametrize("seed_noise", [0.001, 0.05])
def test_no_true_difference_is_seldom_claimed(quick, groups, seed_noise):
    generator = np.random.default_rng(0)
    claims = [simulated_difference(generator, groups, seed_noise).is_clear for _ in range(400)]
    assert np.mean(claims) <= 0.083  # 5%, and three standard errors of 400 trials


def test_a_true_difference_is_found(quick):
    generator = np.random.default_rng(0)
    differences = [simulated_difference(generator, 31, 0.01, true_gain=0.15) for _ in range(50)]
    assert np.mean([each.is_clear and each.mean < 0 for each in differences]) > 0.9


def test_with_a_group_for_each_clip_it_is_students_interval():
    errors = np.random.default_rng(0).uniform(0, 2, 40)
    bootstrap = GroupBootstrap(np.zeros(40), range(40), Number())
    expected = stats.t.interval(0.95, 39, errors.mean(), stats.sem(errors))
    assert bootstrap.intervals(bootstrap.score([errors]))["mae"] == pytest.approx(expected, abs=0.015)


def test_the_p_value_is_welchs(quick):
    bootstrap, sides = GroupBootstrap(np.zeros(4), "aabb", Number()), ([1.0, 1.2, 1.1], [1.3, 1.9, 1.5])
    scored = [bootstrap.score([np.full(4, error) for error in side]) for side in sides]
    assert bootstrap.difference(*scored, "mae").p_value == pytest.approx(
        stats.ttest_ind(*sides, equal_var=False).pvalue
    )


def test_one_group_gives_no_interval(quick):
    bootstrap = GroupBootstrap(np.zeros(3), "aaa", Number())
    scored, control = (bootstrap.score([np.full(3, error)]) for error in (1, 2))
    assert math.isnan(bootstrap.intervals(scored)["mae"][0])
    assert not bootstrap.difference(scored, control, "mae").is_clear
