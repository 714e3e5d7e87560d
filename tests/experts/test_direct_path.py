"""Voice and face count in full under the default recipe, and noise counts for nothing."""

from itertools import cycle

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.acted import SHORT, acted_clips
from support.clips import QUICK, lacking
from support.models import assert_close, whole_and_resumed
from support.targets import LABEL_OF, labelled
from transformers import pipeline

import mm_bert
from mm_bert.comparison.cross_validation import folded
from mm_bert.data.seen.clips import SeenClips
from mm_bert.data.splits import SPLITS
from mm_bert.evaluation.metrics import merit
from mm_bert.hub.loading import load_trained
from mm_bert.training.data_checks import TrainingData


@pytest.fixture(scope="module")
def acted(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("acted")
    return folder, mm_bert.train(acted_clips(), folder, backbone=backbone, **SHORT)


def test_both_modalities_beat_each_alone_and_the_papers_model(acted, backbone, tmp_path):
    def mae(name, **settings):
        return mm_bert.train(acted_clips(), tmp_path / name, backbone=backbone, **SHORT, **settings)["test"]["mae"]

    alone = [mae(name, modalities=name) for name in ("audio", "vision")]
    assert acted[1]["test"]["mae"] < min(0.2, *alone) and max(alone) < 0.8
    assert mae("paper", recipe="paper") > 1.2
    assert "direct path" not in (tmp_path / "paper" / "README.md").read_text()
    assert "# CHFN + direct path on" in (acted[0] / "README.md").read_text()


def test_without_one_modality_the_other_still_counts(acted):
    pair = load_trained(str(acted[0]))
    assert mm_bert.evaluate(*pair, acted_clips()["test"], without=["vision"])["mae"] < 0.8


def test_it_is_explained(acted):
    [explanation] = mm_bert.explain(*load_trained(str(acted[0])), acted_clips()["test"][2])
    assert explanation.score < -2.5 and sum(each.sum() for each in explanation.effects.values()) < -1


@pytest.mark.parametrize("direct_path", [True, False], ids=["with the direct path", "the fusion alone"])
@pytest.mark.parametrize(("model_name", "task"), list(zip(cycle(["chfn", "cm-bert", "mag-bert"]), LABEL_OF)))
def test_every_model_and_target_gains(model_name, task, direct_path, backbone, tmp_path):
    data = {split: labelled(clips, task) for split, clips in acted_clips().items()}
    settings = SHORT if direct_path else QUICK | {"epochs": 12, "patience": 12, "direct_path": False}
    results = mm_bert.train(data, tmp_path, model=model_name, backbone=backbone, **settings)
    target = load_trained(str(tmp_path))[0].config.target
    assert merit(target, results["test"]) > merit(target, results["constant_guess"]["test"]) + (
        0.3 if direct_path else 0.15
    )
    best = [results.get("epoch_0"), *results["history"]][results["best_epoch"]]
    assert best[target.main_metric] == pytest.approx(results["validation"][target.main_metric], abs=1e-5)


def test_noise_with_an_offset_for_each_speaker_gives_the_text_only_model(backbone, tmp_path):
    data = acted_clips(has_noise_for=("audio", "vision"))
    plain = mm_bert.train(data, tmp_path / "plain", modalities="text", backbone=backbone, **SHORT)
    for name in ("chfn", "cm-bert", "mag-bert"):
        with pytest.warns(mm_bert.InputWarning, match="ignores audio"):
            noisy = mm_bert.train(data, tmp_path / name, model=name, backbone=backbone, **SHORT)
        assert noisy["direct_path"]["ignored"] == ["audio", "vision"] and noisy["test"]["mae"] == plain["test"]["mae"]
        assert mm_bert.explain(*load_trained(str(tmp_path / name)), data["test"][0])[0].effects == {}


def test_a_run_with_experts_resumes_exactly(backbone, tmp_path):
    whole, resumed = whole_and_resumed(acted_clips(), tmp_path, backbone=backbone, **QUICK)
    assert resumed == whole and "epoch_0" in whole


def test_noise_beside_a_signal_has_no_effect(backbone, tmp_path):
    data = acted_clips(has_noise_for=["vision"])
    results = mm_bert.train(data, tmp_path, backbone=backbone, lora_rank=1, **SHORT)
    pair = load_trained(str(tmp_path))
    assert results["direct_path"]["ignored"] == ["vision"] and results["test"]["mae"] < 0.8
    assert mm_bert.evaluate(*pair, data["test"], without=["vision"])["mae"] == pytest.approx(
        results["test"]["mae"], abs=1e-4
    )


def test_late_is_the_plain_reference_and_needs_no_text(backbone, tmp_path):
    data = {
        split: [lacking(clip, "text") for clip in labelled(clips, "classes")] for split, clips in acted_clips().items()
    }
    mm_bert.train(data, tmp_path, model="late", modalities="audio,vision", backbone=backbone, **SHORT)
    product = 1.0
    for name in ("audio", "vision"):
        training, test = ([np.r_[c[name].mean(0), c[name].std(0)] for c in data[split]] for split in ("train", "test"))
        model = make_pipeline(StandardScaler(), LogisticRegression(alpha=10))
        product = product * model.fit(training, [clip["label"] for clip in data["train"]]).predict_proba(test)
    product /= [0.5, 0.25, 0.25]  # the prior counts once
    scores = [
        list(each["probabilities"].values())
        for each in pipeline("multimodal-sentiment", model=str(tmp_path))(data["test"])
    ]
    np.testing.assert_allclose(scores, product / product.sum(axis=1, keepdims=True), atol=0.03)


def test_a_model_without_text_never_sees_the_words(model_name, backbone):
    clips = acted_clips()["train"]
    pair = mm_bert.new_model(clips, model=model_name, backbone=backbone, modalities="audio")
    assert_close(*(mm_bert.predict(*pair, [clips[0] | {"text": text}]) for text in ("so good", "awful film")))


@pytest.mark.parametrize(
    ("clips", "epochs", "batch_size"), [(100, 20, 16), (300, 9, 16), (1284, 5, 16), (9989, 3, 32)]
)
def test_the_default_length_of_a_run_follows_the_data(clips, epochs, batch_size):
    arguments = mm_bert.TrainingArguments().for_clips(clips)
    assert (arguments.epochs, arguments.batch_size) == (epochs, batch_size)


@pytest.mark.parametrize(("split", "clips"), [("test", 240), ("validation", 200)])
def test_folds_score_each_clip_once_by_a_model_that_has_not_heard_its_speaker(split, clips):
    data = TrainingData.of(acted_clips(), {}, None, True)
    folds = folded(data, 4, SPLITS[: SPLITS.index(split) + 1], SeenClips())
    scored = [clip["id"] for fold in folds for clip in fold.splits["test"]]
    assert len(scored) == len(set(scored)) == clips
    for fold in folds:
        groups = [{clip["group"] for clip in part} for part in fold.splits.values()]
        assert all(groups) and sum(map(len, groups)) == len(set.union(*groups)) == clips / 20


@pytest.mark.usefixtures("no_drawings")
def test_a_comparison_pools_its_folds(backbone, tmp_path):
    grid = {"models": ["chfn", "late"], "modalities": ["A+V"], "seeds": 1, "folds_by_group": 2}
    found = mm_bert.compare(acted_clips(), tmp_path, backbone=backbone, **grid, **SHORT)["datasets"]["data"]
    assert found["groups"] == 12
    assert [(row["model"], row["modalities"]) for row in found["rows"]] == [
        ("Text only", "T"),
        ("CHFN + direct path", "A+V"),
        ("LATE", "A+V"),
    ]
    assert [row["metrics"]["mae"]["mean"] < 1.2 for row in found["rows"]] == [False, True, True]


def test_a_calls_score_is_not_shrunk_by_how_little_each_utterance_tells(backbone, tmp_path):
    generator, clips = np.random.default_rng(0), []
    for call, mood in enumerate(generator.uniform(-2.5, 2.5, 50)):
        place = {"group": str(call), "whole": str(call), "whole_start": 0.0, "whole_end": 3.0}
        voices = generator.normal(mood, 2.5, (20, 1, 1))
        clips += [
            {"id": f"{call}#{n}", "text": "so", "label": mood, "audio": each, **place} for n, each in enumerate(voices)
        ]
    data = {"train": clips[:600], "validation": clips[600:700], "test": clips[700:]}
    mm_bert.train(data, tmp_path, backbone=backbone, **SHORT)
    calls = mm_bert.predict(*load_trained(str(tmp_path)), data["test"]).reshape(-1, 20).mean(axis=1)
    assert np.polyfit([clip["label"] for clip in data["test"][::20]], calls, 1)[0] > 0.8


@pytest.mark.parametrize("validation_clips", [1, 20])
def test_a_model_that_goes_on_with_few_clips_keeps_its_experts(acted, validation_clips, tmp_path):
    data = acted_clips()
    few = {
        "train": data["validation"][:20],
        "validation": data["validation"][-validation_clips:],
        "test": data["test"],
    }
    results = mm_bert.train(few, tmp_path, init_from=acted[0], **SHORT)
    assert results["test"]["mae"] < 0.4 and results["direct_path"]["experts"] == ["audio", "vision"]


def test_a_model_that_goes_on_with_many_clips_starts_where_it_was(acted, tmp_path):
    results = mm_bert.train(acted_clips(), tmp_path, init_from=acted[0], **SHORT)
    assert results["epoch_0"]["mae"] < acted[1]["validation"]["mae"] + 0.1


def test_the_start_is_kept_if_training_only_does_harm(backbone, tmp_path):
    results = mm_bert.train(acted_clips(), tmp_path, backbone=backbone, head_learning_rate=3.0, **SHORT)
    assert results["best_epoch"] == 0 and results["history"][0]["mae"] > 2 * results["epoch_0"]["mae"]
    assert results["validation"]["mae"] == pytest.approx(results["epoch_0"]["mae"], abs=1e-5)
    card = (tmp_path / "README.md").read_text()
    assert "outputs = gate(h) x experts(voice, face) + head(h)\n" in card and "do not depend on the words" in card


@pytest.mark.usefixtures("no_drawings")
def test_a_comparison_says_which_modalities_its_models_never_heard(backbone, tmp_path):
    data = acted_clips(has_noise_for=["vision"])
    mm_bert.compare(data, tmp_path, modalities=["T+A+V"], seeds=1, backbone=backbone, **SHORT)
    assert "vision was screened out in 1 of 1 runs" in (tmp_path / "results.md").read_text()
