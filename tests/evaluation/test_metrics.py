import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

import mm_bert
from mm_bert import InputError, compute_metrics


def test_a_worked_example():
    predicted, true = [3.7, 0.5, 1.5, -0.2, 0.0, -2.6], [3.0, 0.0, 2.0, 0.4, -1.0, -2.0]
    assert compute_metrics(predicted, true) == pytest.approx(
        {
            "mae": 3.9 / 6,
            "corr": np.corrcoef(predicted, true)[0, 1],
            "acc7": 4 / 6,  # 0.5 rounds to 0 and 1.5 to 2
            "acc5": 5 / 6,
            "acc2_has0": 4 / 6,  # a score of 0 is non-negative here
            "f1_has0": 4 / 6 * 0.75 + 2 / 6 * 0.5,
            "acc2_non0": 4 / 5,  # and not positive here
            "f1_non0": 0.8,
            "acc2_neg0": accuracy_score(np.greater(true, 0), np.greater(predicted, 0)),
            "f1_neg0": f1_score(np.greater(true, 0), np.greater(predicted, 0), average="weighted"),
        }
    )


@given(st.lists(st.tuples(st.integers(-8, 8), st.integers(-6, 6)), min_size=2).filter(lambda pairs: pairs[0][1]))
def test_binary_metrics_equal_scikit_learns(pairs):
    predicted, true = np.array(pairs).T / 2
    metrics = compute_metrics(predicted, true)
    classes = {"has0": (true >= 0, predicted >= 0), "non0": (true[true != 0] > 0, predicted[true != 0] > 0)}
    classes["neg0"] = true > 0, predicted > 0
    for name, sides in classes.items():
        assert metrics[f"acc2_{name}"] == pytest.approx(accuracy_score(*sides))
        assert metrics[f"f1_{name}"] == pytest.approx(f1_score(*sides, average="weighted"))


def test_another_scale_keeps_its_units_and_its_middle_is_neutral():
    metrics = compute_metrics([[1.2], [4.0], [2.9], [2.0]], [1, 5, 3, 4], label_range=(1, 5))
    assert metrics["mae"] == pytest.approx(3.3 / 4)
    assert metrics["acc2_non0"] == pytest.approx(2 / 3)


def test_undefined_metrics_are_nan():
    metrics = compute_metrics([1, 1], [0, 0])
    assert [name for name, value in metrics.items() if math.isnan(value)] == ["corr", "acc2_non0", "f1_non0"]


@pytest.mark.parametrize(
    ("predicted", "message"),
    [([1], "1 predictions but 2"), ([1, math.nan], "index 1"), ([[1, 2]], "shape"), ([], "shape")],
)
def test_wrong_scores_are_refused(predicted, message):
    with pytest.raises(InputError, match=message):
        compute_metrics(predicted, [1, 2])


def test_the_evaluate_metric_equals_the_function():
    predicted, true = [0.5000000001, -1.0, 2.0], [1.0, -2.0, 2.0]
    metric = mm_bert.SentimentMetric()
    metric.add_batch(predictions=predicted[:2], references=true[:2])
    metric.add_batch(predictions=predicted[2:], references=true[2:])
    assert metric.compute() == compute_metrics(predicted, true)
