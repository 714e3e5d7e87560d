"""Each target's metrics against scikit-learn's, and CH-SIMS's against MMSA's definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from mm_bert import compute_metrics
from mm_bert.targets.classes import Classes
from mm_bert.targets.multi_label import MultiLabel
from mm_bert.targets.number import Number
from mm_bert.targets.several_numbers import SeveralNumbers

SEEDS = st.integers(0, 2**16)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


@given(SEEDS, st.integers(2, 40))
def test_classes(seed, clips):
    generator, names = np.random.default_rng(seed), ["a", "b", "c", "d"]
    scores, labels = generator.dirichlet(np.ones(4), clips), generator.choice(names, clips, p=[0.6, 0.3, 0.05, 0.05])
    found, predicted = compute_metrics(scores, labels, target=Classes(tuple(names))), np.take(names, scores.argmax(1))
    assert found["accuracy"] == pytest.approx(sk.accuracy_score(labels, predicted))
    for average in ("weighted", "macro"):
        assert found[f"f1_{average}"] == pytest.approx(sk.f1_score(labels, predicted, average=average))
    assert found["confusion"] == sk.confusion_matrix(labels, predicted, labels=names).tolist()
    expected = sk.precision_recall_fscore_support(labels, predicted, labels=names, average=None, zero_division=0)
    np.testing.assert_allclose([list(each.values()) for each in found["per_class"].values()], np.transpose(expected))


@given(SEEDS)
def test_multi_label(seed):
    generator = np.random.default_rng(seed)
    scores, labels = generator.random((30, 3)).round(1), np.r_[np.eye(3), generator.random((27, 3)) < 0.3]
    found = compute_metrics(scores, labels, target=MultiLabel(("a", "b", "c")))
    assert found["roc_auc"] == pytest.approx(sk.roc_auc_score(labels, scores))
    balanced = [sk.balanced_accuracy_score(*pair) for pair in zip(labels.T, scores.T > 0.5, strict=True)]
    assert [each["weighted_accuracy"] for each in found["per_class"].values()] == pytest.approx(balanced)
    for average in ("weighted", "macro", "micro"):
        assert found[f"f1_{average}"] == pytest.approx(sk.f1_score(labels, scores > 0.5, average=average))


@given(SEEDS)
def test_several_numbers(seed):
    scores, labels = np.random.default_rng(seed).normal(size=(2, 20, 2))
    found = compute_metrics(scores, labels, target=SeveralNumbers(("a", "b")))
    assert found["r2"] == pytest.approx(sk.r2_score(labels, scores))
    assert found["mae"] == pytest.approx(sk.mean_absolute_error(labels, scores))


def test_ch_sims_clips_both_sides_and_includes_each_upper_edge():
    target = Number(label_range=(-1, 1), convention="ch-sims")
    on_edges, just_below = [-0.7, -0.1, 0.0, 0.1, 0.7, 1.0], [-0.8, -0.2, -0.05, 0.05, 0.6, 5.0]
    found = compute_metrics(just_below, on_edges, target=target)
    assert [found[name] for name in ("acc2", "acc3", "acc5", "f1")] == [1, 1, 1, 1]
    assert found["mae"] == pytest.approx(0.4 / 6)
    above = compute_metrics(np.add(on_edges, 0.01), on_edges, target=target)
    assert [above[name] for name in ("acc2", "acc3", "acc5")] == pytest.approx([5 / 6, 4 / 6, 2 / 6])
