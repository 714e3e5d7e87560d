"""A model uses a conversation's earlier turns, and nothing else of it."""

import json
import random

import numpy as np
import pytest
from support.acted import SHORT
from support.models import assert_close, small_sizes
from support.talks import talks
from support.targets import LABEL_OF
from transformers import pipeline

import mm_bert
from mm_bert.hub.loading import load_trained
from mm_bert.inference import predictor as predictor_module
from mm_bert.inference.context import EarlierTurns
from mm_bert.inference.predictor import Predictor

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
TALKS = talks()
TURNS = TALKS["test"][:20]  # two conversations


@pytest.fixture(scope="module")
def folder(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("context")
    mm_bert.train(TALKS, folder, backbone=backbone, **SHORT)
    return folder


@pytest.fixture(scope="module")
def pair(folder):
    return load_trained(str(folder), device="cpu")


def test_by_default_a_turn_is_scored_by_what_its_speaker_showed_before(folder, backbone, tmp_path):
    results = json.loads((folder / "metrics.json").read_text())
    alone = mm_bert.train(TALKS, tmp_path, backbone=backbone, context=0, **SHORT)
    assert results["context"] == {"turns": 32, "helps": True, "modalities": ["audio"]}
    assert results["test"]["mae"] < 0.7 * alone["test"]["mae"]
    assert "up to 32 earlier turns" in (folder / "README.md").read_text() and "context" not in alone


@pytest.mark.parametrize(("model", "task"), list(zip(["tfn", "mult", "late", "chfn"], LABEL_OF, strict=True)))
def test_other_fusions_and_targets_gain_too(model, task, backbone, tmp_path):
    data, settings = talks(lambda mood: LABEL_OF[task](2.0 * mood)), small_sizes(model) | SHORT
    results = mm_bert.train(data, tmp_path, model=model, backbone=backbone, **settings)
    metric = {"classes": "accuracy", "multi-label": "roc_auc", "several-numbers": "r2"}.get(task, "corr")
    assert results["context"]["helps"] and results["test"][metric] > 0.6


def test_context_that_tells_nothing_leaves_the_model_as_it_is_without(backbone, tmp_path):
    data = talks(moods_last=False)
    results, alone = (
        mm_bert.train(data, tmp_path / str(turns), backbone=backbone, context=turns, **SHORT) for turns in (None, 0)
    )
    assert results["test"] == alone["test"] and any("scores each turn alone" in note for note in results["notes"])


def test_no_later_turn_changes_a_score(pair):
    whole = mm_bert.predict(*pair, TURNS)
    for count in range(1, 10):
        assert_close(mm_bert.predict(*pair, TURNS[:count]), whole[:count])


def test_no_label_name_or_order_of_rows_changes_a_score(pair):
    names, order = {"A": "Zoe", "B": "Al"}, random.Random(0).sample(range(20), 20)
    changed = [TURNS[index] | {"label": -3.0, "speaker": names[TURNS[index]["speaker"]]} for index in order]
    assert_close(mm_bert.predict(*pair, changed), mm_bert.predict(*pair, TURNS)[order])


def test_a_first_turn_and_a_lone_sentence_are_scored_alone(pair):
    lone = mm_bert.predict(*pair, [{"text": each["text"], "audio": each["audio"]} for each in TURNS])
    scores = mm_bert.predict(*pair, TURNS)
    assert_close(scores[[0, 10]], lone[[0, 10]])
    assert np.abs(scores - lone)[2:10].min() > 0.1


def test_only_the_given_number_of_turns_is_heard():
    places = [mm_bert.data.conversations.Place("a", turn, "AB"[turn % 2]) for turn in range(6)]
    earlier, values = EarlierTurns.of(places, 3), np.eye(6)
    same, other, previous = (earlier.mean(view, values)[5] for view in range(3))
    assert_close(np.stack([same, previous]), values[[3, 4]])
    assert_close(other, np.array([0, 0, 0.9, 0, 1, 0]) / 1.9)


@pytest.mark.parametrize("numbered", [True, False])
def test_unlabelled_turns_count_alike_in_a_dataset_and_in_a_list(pair, folder, numbered):
    data = {split: [row | ({} if numbered else {"turn": None}) for row in rows] for split, rows in TALKS.items()}
    expected = json.loads((folder / "metrics.json").read_text())["test"]["mae"]
    assert mm_bert.evaluate(*pair, data["test"])["mae"] == pytest.approx(expected, abs=1e-4)
    loaded = mm_bert.load_dataset(data)["test"]
    is_labelled = [row["label"] is not None for row in data["test"]]
    assert_close(mm_bert.predict(*pair, loaded), mm_bert.predict(*pair, data["test"])[is_labelled])


def test_the_pipeline_and_a_stream_give_the_same_scores(folder, pair, monkeypatch):
    monkeypatch.setattr(predictor_module, "STREAMED_AT_ONCE", 3)
    scorer, expected = pipeline("multimodal-sentiment", model=str(folder)), mm_bert.predict(*pair, TURNS).clip(-3, 3)
    assert_close([each["score"] for each in scorer(TURNS)], expected)
    assert_close([each["score"] for each in scorer(iter(TURNS))], expected)


def test_the_server_gives_the_same_scores(pair):
    from fastapi.testclient import TestClient

    from mm_bert.serving.app import create_app

    inputs = [{**turn, "audio": turn["audio"].tolist()} for turn in TURNS]
    with TestClient(create_app(Predictor(*pair)), base_url="http://localhost") as client:
        answer = client.post("/predict", json={"inputs": inputs}).json()
    assert_close([each["score"] for each in answer], mm_bert.predict(*pair, TURNS).clip(-3, 3))


def test_an_export_keeps_its_context(folder, pair, tmp_path):
    mm_bert.export(folder, tmp_path)
    exported = mm_bert.predict(*load_trained(str(tmp_path)), TURNS)
    assert np.abs(exported - mm_bert.predict(*pair, TURNS)).max() < 1e-3


def test_a_student_and_an_adapter_have_context(folder, backbone, tmp_path):
    student = mm_bert.distill(folder, TALKS, tmp_path / "student", backbone=backbone, **SHORT)
    adapter = mm_bert.train(TALKS, tmp_path / "adapter", backbone=backbone, lora_rank=2, **SHORT)
    assert student["context"]["helps"] and adapter["context"]["helps"]
    reopened = mm_bert.evaluate(*load_trained(str(tmp_path / "adapter")), TALKS["test"])
    assert reopened["mae"] == pytest.approx(adapter["test"]["mae"], abs=1e-3)


def test_a_comparison_can_vary_the_context(backbone, tmp_path):
    settings = {"models": ["chfn"], "modalities": ["T+A"], "seeds": 1, "vary": {"context": [0, 8]}}
    mm_bert.compare(TALKS, tmp_path, backbone=backbone, **settings, **SHORT)
    errors = [json.loads(file.read_text())["validation"]["mae"] for file in tmp_path.rglob("metrics.json")]
    assert min(errors) < 0.7 * max(errors)


def test_context_is_refused_without_conversations(backbone, tmp_path):
    with pytest.raises(mm_bert.InputError, match="context needs conversations"):
        mm_bert.train("demo", tmp_path, backbone=backbone, context=4, **SHORT)


def test_an_explanation_also_gives_the_score_in_the_conversation(pair, tmp_path):
    page, expected = tmp_path / "page.html", Predictor(*pair)(TURNS)[15]
    for clips in (TURNS, mm_bert.load_dataset(TALKS)["test"]):
        [later] = mm_bert.explain(*pair, clips, page, ids=[TURNS[15]["id"]])
        assert_close([later.in_conversation.scores, later.score], [expected.scores, expected.scores_alone])
        assert "in its conversation" in page.read_text()
    [first] = mm_bert.explain(*pair, TURNS, page, limit=1)
    assert first.in_conversation is None and "its conversation" not in page.read_text()


def test_damage_and_shuffling_reach_the_unlabelled_turns(pair):
    report = mm_bert.evaluate_in_detail(*pair, TALKS["test"], reliance=True, robustness=True)
    without = mm_bert.evaluate(*pair, TALKS["test"], without=["audio"])
    assert report["robustness"]["missing audio"][-1]["mae"] == pytest.approx(without["mae"], abs=1e-4)
    assert report["reliance"]["audio"]["mae"] > 1.5 * report["mae"]


def test_a_seen_turn_is_left_out_of_the_figures_and_still_is_context(pair):
    seen = next(row for row in TALKS["train"] if row["label"] is not None)
    turns = [row | {"audio": seen["audio"]} if index == 2 else row for index, row in enumerate(TURNS[:10])]
    report = mm_bert.evaluate_in_detail(*pair, turns)
    assert report["left_out"] == 1
    assert_close([row["score"] for row in report["predictions"]], mm_bert.predict(*pair, turns)[3:])
