"""Each speaker's figures, from utterances whose scores are given."""

import numpy as np
import pytest

from mm_bert.inference.jobs.result_rows import rows_of
from mm_bert.inference.prediction import NOBODY, Prediction, whole_of
from mm_bert.serving.result_schema import Result
from mm_bert.targets.classes import Classes
from mm_bert.targets.multi_label import MultiLabel
from mm_bert.targets.number import Number
from mm_bert.targets.several_numbers import SeveralNumbers

STARS = ("1 star", "2 stars", "3 stars", "4 stars", "5 stars")
FIGURES = ("negative_share", "worst", "change")


def conversation(target, *turns, **identity):
    """A turn is a speaker, a start, an end and scores."""
    utterances = [
        Prediction(target, np.array(scores, float), speaker=speaker, start=start, end=end, text=f"turn {number}")
        for number, (speaker, start, end, scores) in enumerate(turns)
    ]
    return whole_of(utterances, target, **identity)


def monologue(target, *scores):
    return conversation(target, *(("Ann", at, at + 1, each) for at, each in enumerate(scores)))


def test_a_calm_agent_and_a_furious_customer_are_told_apart():
    turns = [("Agent", 0, 6, 2), ("Customer", 6, 7, 1), ("Customer", 8, 11, -2), ("Customer", 12, 14, -3)]
    whole = conversation(Number(), *turns)
    assert whole.to_dict()["label"] == "neutral"
    agent, customer = whole.to_dict()["speakers"]
    assert customer == {
        "speaker": "Customer",
        "talk_time": 6,
        "score": pytest.approx(-11 / 6),
        "label": "negative",
        "negative_share": pytest.approx(5 / 6),
        "worst": {"start": 12, "end": 14, "text": "turn 3", "score": -3, "label": "negative"},
        "change": pytest.approx(-3 - (1 - 2) / 2),  # the first 2 s hold one second of each of two utterances
    }
    assert (agent["score"], agent["negative_share"], agent["change"]) == (2, 0, None)
    assert rows_of(whole, {}, "file")[0]["speakers"] == ["Agent: +2.00 positive", "Customer: -1.83 negative"]


@pytest.mark.parametrize(
    ("target", "scores", "share", "worst", "change"),
    [
        (Number(label_range=(1, 5)), [5, 2.8, 2], 1 / 3, 2, -3),
        (Classes(("negative", "positive")), [[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]], 2 / 3, 0, 1.4),
        (Classes(("angry", "calm")), [[0.1, 0.9], [0.8, 0.2], [0.3, 0.7]], 1 / 3, 1, -0.2),
        (Classes(STARS), np.eye(5)[[1, 0, 4]], 2 / 3, 1, 1.5),
        (Classes(("very negative", "negative", "positive")), np.eye(3)[[1, 0, 2]], 2 / 3, 1, 1),
        # The second has more anger less joy, but only the first is called angry.
        (Classes(("anger", "joy", "neutral")), [[0.4, 0.35, 0.25], [0.4, 0, 0.6], [0, 1, 0]], 1 / 3, 0, 1.05),
        (MultiLabel(("anger", "joy", "fear")), [[0.6, 0.9, 0], [0.4, 0, 0], [0.1, 0.2, 0.7]], 1 / 3, 2, -0.8),
        (SeveralNumbers(("x", "valence"), lowest=(1, 1), highest=(5, 5)), [[1, 4], [5, 2], [3, 3]], 1 / 3, 1, -1),
        (SeveralNumbers(("valence", "x"), lowest=(-1, 0), highest=(3, 1)), [[0.5, 0], [-1, 0], [2, 0]], 1 / 3, 1, 1.5),
        (SeveralNumbers(("sentiment",)), [[0.5], [-2], [1]], None, 1, 0.5),
        (SeveralNumbers(("happy", "sad", "anger")), [[2, 0, 0], [0, 1, 2], [0, 1, 0]], None, 1, -3),
    ],
)  # fmt: skip
def test_negative_and_worst_follow_the_names_of_the_labels(target, scores, share, worst, change):
    whole = monologue(target, *scores)
    [speaker] = Result.model_validate(whole.to_dict()).speakers
    assert (speaker.negative_share, speaker.worst.start, speaker.change) == pytest.approx((share, worst, change))
    [row] = rows_of(whole, {}, "speaker")
    assert (row["worst_text"], "negative_share" in row) == (f"turn {worst}", share is not None)


@pytest.mark.parametrize(
    "target",
    [
        Classes(("LABEL_0", "LABEL_1")),
        Classes(("0", "1")),
        MultiLabel(("billing", "delivery")),
        SeveralNumbers(("a", "b")),
    ],
    ids=str,
)
def test_labels_with_no_known_order_get_no_guess(target):
    whole = monologue(target, [0.9, 0.1], [0.2, 0.8])
    [speaker], [row] = whole.to_dict()["speakers"], rows_of(whole, {}, "speaker")
    assert [speaker[name] for name in FIGURES] == [None] * 3 and speaker["talk_time"] == row["talk_time"] == 2
    assert not [name for name in row if name.startswith(FIGURES)]
    assert whole.speakers[0].summary == "talks for 2.0 s"


def test_overlapping_cues_of_one_speaker_count_once():
    whole = conversation(Number(), ("Ann", 0, 5, 1), ("Bo", 1, 3, 1), ("Ann", 2, 4, 1), ("Ann", 4, 7, 1))
    assert [each.talk_time for each in whole.speakers] == [7, 2]


def test_speech_with_no_score_is_talk_time_and_nothing_else():
    unscored = [
        Prediction(Number(), None, speaker=name, start=at, end=at + 2, text=text, reason=reason)
        for name, at, text, reason in [
            ("Ann", 2, "nein", "German."),
            ("Bo", 4, "ja", "German."),
            (None, 6, "", NOBODY),
        ]
    ]
    whole = whole_of([*monologue(Number(), -2, 2).utterances, *unscored], Number())
    ann, bo = Result.model_validate(whole.to_dict()).speakers
    assert (ann.talk_time, ann.negative_share, ann.change) == (4, 0.5, 4)
    assert (bo.talk_time, bo.score, bo.worst, bo.reason) == (2, None, None, "German.")
    first, second = rows_of(whole, {}, "speaker")
    assert list(first) == list(second) and second["problem"] == "German."
