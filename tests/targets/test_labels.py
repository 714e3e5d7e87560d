"""Which target some labels make."""

import numpy as np
import pytest
import torch

from mm_bert import CHFNForSequenceClassification, InputError
from mm_bert.targets.kinds import target_for_labels, target_from_fields
from mm_bert.targets.labels import LabelOptions, encode_all
from mm_bert.targets.losses import LossSettings


def target(labels, **options):
    return target_for_labels(labels, [str(index) for index in range(len(labels))], LabelOptions(**options))


@pytest.mark.parametrize(
    ("labels", "options", "task", "names"),
    [
        (
            ["Very good", "very  good ", "VERY_GOOD", "Very good", "very good.", "bad"],
            {},
            "classes",
            ("bad", "Very good"),
        ),
        (["happy"] * 40 + ["unhappy"], {}, "classes", ("happy", "unhappy")),
        ([10.0, 2.0, 1.0], {"task": "classes"}, "classes", ("1", "2", "10")),
        (["b", "a"], {"names": ["c", "b", "a"]}, "classes", ("c", "b", "a")),
        ([["joy", "Fear"], [], ["Fear"]], {}, "multi-label", ("Fear", "joy")),
        (["joy; fear", "['joy']"], {"task": "multi-label"}, "multi-label", ("fear", "joy")),
        ([{"b": 0, "a": 1}, {"b": 1, "a": 1}], {}, "multi-label", ("b", "a")),
        ([{"b": 0, "a": 0.3}, {"b": 1, "a": 1}], {}, "several-numbers", ("b", "a")),
        ([0, 1] * 9, {"label_range": (0, 1)}, "number", ("score",)),
    ],
)
def test_labels_call_for_their_target(labels, options, task, names):
    found = target(labels, **options)
    assert (found.task, found.names) == (task, names)
    assert target_from_fields(found.to_fields()) == found


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 1] * 9, {}, "--label-range.*--task classes"),
        ([1, 2, 3, 4, 5], {}, "--label-range.*--task classes"),
        (["positive"] * 40 + ["postive", "negative"], {}, "1 labels are 'postive'"),
        (["joy", "joy, fear"], {}, "--task multi-label"),
        ([f"sentence {index}" for index in range(30)], {}, "30 different values"),
        (["a", None], {}, "missing for clips '1'"),
        (["a", "b"], {"label_range": (1, 5)}, "no effect"),
        ([{"a": -1, "b": 0}], {"task": "multi-label"}, "negative"),
    ],
)
def test_doubtful_labels_are_refused_with_the_ways_on(labels, options, message):
    with pytest.raises(InputError, match=message):
        target(labels, **options)


def test_rare_classes_weigh_more_and_the_mean_clip_weighs_one():
    labels = ["common"] * 16 + ["rare"]
    found = target(labels)
    found = found.fitted(encode_all(found.encode, labels, labels))
    common, rare = (found.loss(torch.zeros(1, 2), torch.tensor([each]), LossSettings("auto", 0.5)) for each in (0, 1))
    assert rare / common == pytest.approx(4)
    assert (16 * common + rare) / 17 == pytest.approx(torch.tensor(2.0).log())


@pytest.mark.parametrize(
    ("fields", "task"),
    [
        ({"num_labels": 3}, "classes"),
        ({"id2label": {0: "a", 1: "b", 2: "c"}}, "classes"),
        ({"num_labels": 3, "problem_type": "multi_label_classification"}, "multi-label"),
        ({"num_labels": 3, "problem_type": "regression"}, "several-numbers"),
    ],
)
def test_transformers_own_fields_name_a_target(backbone, fields, task):
    model = CHFNForSequenceClassification.from_pretrained(backbone, **fields)
    output = model(torch.tensor([[2, 3]]), labels=torch.tensor([1] if task == "classes" else [[1.0, 0, 0]]))
    assert model.config.target.task == task and output.logits.shape == (1, 3) and output.loss > 0


def test_a_rare_label_weighs_as_much_as_its_absence():
    found = target([["rare"], []]).fitted(np.array([[1.0]] + [[0.0]] * 9))
    present, absent = (
        found.loss(torch.zeros(1, 1), torch.tensor([[each]]), LossSettings("auto", None)) for each in (1, 0)
    )
    assert present / absent == pytest.approx(9)
