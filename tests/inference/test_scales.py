"""Results stay within a model's scale. Logits and metrics do not."""

import json

import numpy as np
import pytest
import torch
from support.clips import make_clips
from support.models import lively_model, scores_of

import mm_bert
from mm_bert.explanation.contributions import contributions_to
from mm_bert.inference.prediction import whole_of
from mm_bert.targets.number import Number


def overshooting(backbone, clips, bias, **settings):
    model, processor = lively_model("chfn", backbone, clips, modalities="text", **settings)
    model.head.out.bias.data = torch.tensor(bias)
    return model, processor


@pytest.mark.parametrize(("scale", "bias", "end"), [((-3, 3), 20.0, 3), ((-3, 3), -20.0, -3), ((1, 5), 20.0, 5)])
def test_a_number_stays_within_its_scale(scale, bias, end, backbone, cli, tmp_path):
    clips = [{"text": "good", "label": 1.0}, {"text": "bad", "label": 2.0}]
    model, processor = overshooting(backbone, clips, [bias], label_range=scale)
    [result] = mm_bert.Predictor(model, processor)("good")
    assert result.scores == result.to_dict()["score"] == end and result.headline.startswith(f"{end:+.2f}")
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    assert json.loads(cli("predict", tmp_path, "--text", "good")[1])["score"] == end

    logits = scores_of(model, processor, clips).numpy()
    assert np.abs(logits).min() > 10 and mm_bert.predict(model, processor, clips) == pytest.approx(logits, abs=1e-4)


@pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
def test_metrics_are_of_the_unclipped_scores(backbone):
    model, processor = overshooting(backbone, make_clips(), [20.0])
    assert mm_bert.evaluate(model, processor, make_clips(), include_seen=True)["mae"] > 10


def test_each_of_several_numbers_stays_within_its_training_labels(backbone):
    clips = [
        {"text": "good", "label": {"valence": 1, "spend": 900}},
        {"text": "bad", "label": {"valence": 9, "spend": 20}},
    ]
    model, processor = overshooting(backbone, clips, [20.0, -20.0])
    [result] = mm_bert.Predictor(model, processor)("good")
    assert result.to_dict()["scores"] == {"valence": 9, "spend": 20} and result.scores.tolist() == [9, 20]
    assert mm_bert.predict(model, processor, clips)[0, 0] > 50


def test_a_recording_and_its_contributions_follow_from_the_scores_that_are_shown():
    target = Number()
    utterances = [mm_bert.Prediction(target, np.array(score), start=0, end=1) for score in (9.0, -1.0)]
    assert whole_of(utterances, target).scores == 1
    assert contributions_to(utterances[0], {"audio": np.array(4.0), "text": np.array(1.0)}) == {"audio": 0, "text": 2}


def test_an_utterance_that_rounds_to_no_time_still_gives_its_score():
    assert whole_of([mm_bert.Prediction(Number(), np.array(2.0), start=1.0, end=1.0)], Number()).scores == 2
