import json
import shutil

import pytest
import torch
from support.clips import QUICK, lacking, make_clips
from support.models import assert_close, lively_model, scores_of

import mm_bert
from mm_bert import InputError
from mm_bert.hub.loading import load_trained
from mm_bert.training.loop import TrainingLoop

CLIPS = make_clips(seed=1)


@pytest.fixture
def save(backbone, tmp_path):
    def run(model_name="chfn", **settings):
        pair = lively_model(model_name, backbone, **settings)
        for part in pair:
            part.save_pretrained(tmp_path / "earlier")
        return pair

    return run


def unchanged_weights(earlier, model):
    before = earlier.state_dict()
    return {key for key, weight in model.state_dict().items() if key in before and torch.equal(before[key], weight)}


def test_on_more_data_of_its_kind_a_model_starts_with_its_own_scores(model_name, save, tmp_path):
    earlier = save(model_name, head_dropout=0.3)
    model, processor = mm_bert.new_model(CLIPS, init_from=tmp_path / "earlier")
    assert (model.config.model_type, model.config.head_dropout) == (model_name, 0.3)
    assert_close(scores_of(model, processor, CLIPS), scores_of(*earlier, CLIPS))


@pytest.mark.parametrize("change", [lambda rows: rows[:, :2], lambda rows: 100 * rows, lambda rows: rows + 50])
def test_only_the_layers_of_other_features_start_afresh(model_name, save, tmp_path, capsys, change):
    earlier, earlier_processor = save(model_name)
    clips = [clip | {"audio": change(clip["audio"])} for clip in CLIPS]
    model, processor = mm_bert.new_model(clips, init_from=tmp_path / "earlier")
    assert unchanged_weights(earlier, model) == {key for key in model.state_dict() if ".audio." not in key}
    assert processor.scaling["vision"] == earlier_processor.scaling["vision"]
    assert abs(processor.encode(clips)[2]["audio"].mean()) < 1
    assert "audio start afresh" in capsys.readouterr().err


@pytest.mark.parametrize(("before", "after"), [("T", "T+A+V"), ("T+A+V", "T"), ("T+V", "T+A")])
def test_modalities_may_come_and_go(model_name, save, tmp_path, before, after):
    earlier, _ = save(model_name, modalities=before)
    model, processor = mm_bert.new_model(CLIPS, init_from=tmp_path / "earlier", modalities=after)
    assert unchanged_weights(earlier, model) >= {
        key for key in model.state_dict() if not key.startswith(("fusion", "direct", "head.interactions"))
    }
    assert len(processor.feature_dims) == after.count("+")
    assert scores_of(model, processor, CLIPS).isfinite().all()


@pytest.mark.parametrize("settings", [{"model": "cm-bert"}, {"fusion_size": 7}, {"recipe": "best"}])
def test_the_architecture_may_change(save, tmp_path, settings):
    earlier, _ = save(lstm_size=6)
    model, processor = mm_bert.new_model(CLIPS, init_from=tmp_path / "earlier", **settings)
    assert unchanged_weights(earlier, model) >= {
        key for key in model.state_dict() if not key.startswith(("fusion", "direct", "head.interactions"))
    }
    assert scores_of(model, processor, [lacking(CLIPS[0], "vision")]).isfinite().all()


def test_a_run_goes_on_from_what_was_learnt_and_names_the_earlier_data(cli, trained, small_demo, tmp_path):
    frozen = {name: 0.0 for name in QUICK if "rate" in name}
    results = mm_bert.train(small_demo, tmp_path / "next", init_from=trained, **QUICK | frozen)
    before = mm_bert.evaluate(*load_trained(str(trained)), small_demo["test"])
    assert results["test"]["mae"] == pytest.approx(before["mae"], abs=1e-4)
    card = (tmp_path / "next" / "README.md").read_text()
    assert "Extra training data, before that: synthetic demo data." in card and str(trained) not in card

    replay = ["--settings", tmp_path / "next" / "training_run.json", "--init-from", tmp_path / "next", "--json"]
    status, printed, _ = cli("train", "demo", "--output", tmp_path / "third", "--epochs", 1, *replay)
    assert status == 0 and json.loads(printed)["data"]["earlier"] == ["synthetic demo data"] * 2


def test_the_earlier_model_may_be_deleted_during_training(trained, small_demo, tmp_path, monkeypatch):
    earlier, run = shutil.copytree(trained, tmp_path / "earlier"), TrainingLoop.run
    monkeypatch.setattr(TrainingLoop, "run", lambda loop: shutil.rmtree(earlier) or run(loop))
    results = mm_bert.train(small_demo, tmp_path / "next", init_from=earlier, **QUICK | {"epochs": 1})
    assert results["data"]["earlier"] == ["synthetic demo data"]


@pytest.mark.parametrize("content", ['{"data": ', "[]"])
def test_damaged_metrics_of_the_earlier_model_are_named_before_training(trained, small_demo, tmp_path, content):
    earlier = shutil.copytree(trained, tmp_path / "earlier")
    (earlier / "metrics.json").write_text(content)
    with pytest.raises(InputError, match=r"metrics\.json .*JSON"):
        mm_bert.train(small_demo, tmp_path / "next", init_from=earlier, **QUICK)
    assert not (tmp_path / "next").exists()


def test_a_wrong_starting_point_is_refused(trained, backbone):
    with pytest.raises(InputError, match="holds no trained mm_bert model"):
        mm_bert.new_model(CLIPS, init_from=backbone)
    with pytest.raises(InputError, match="Choose one of backbone and init_from"):
        mm_bert.new_model(CLIPS, init_from=trained, backbone=backbone)
