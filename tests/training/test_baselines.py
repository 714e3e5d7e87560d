"""Each baseline learns, resumes, explains and exports as the other models do."""

import warnings

import numpy as np
import pytest
from support.clips import QUICK, lacking, make_clips
from support.models import lively_model, small_sizes
from support.targets import labelled

import mm_bert
from mm_bert.hub.loading import load_trained
from mm_bert.models.baseline import Baseline
from mm_bert.models.registry import MODELS

BASELINES = [name for name, each in MODELS.items() if issubclass(each, Baseline)]
pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")


@pytest.fixture(params=BASELINES)
def model_name(request):
    return request.param


@pytest.fixture(scope="module")
def learn(backbone, demo, tmp_path_factory):
    def test_error(**settings):
        settings = QUICK | {"epochs": 6, "learning_rate": 2e-3, "fusion_learning_rate": 3e-3} | settings
        return mm_bert.train(demo, tmp_path_factory.mktemp("run"), backbone=backbone, **settings)["test"]["mae"]

    return test_error


@pytest.fixture(scope="module")
def control(learn):
    return learn(modalities="text")


def test_its_own_fusion_beats_text_alone(model_name, learn, control):
    sizes = {"mult": {"fusion_layers": 1, "fusion_heads": 2}, "tfn": {"feature_size": 12, "text_size": 12}}
    assert learn(model=model_name, direct_path=False, **sizes.get(model_name, {})) < 0.7 * control


def test_it_resumes_exactly(model_name, backbone, small_demo, tmp_path, monkeypatch):
    settings = (
        QUICK | small_sizes(model_name) | {"model": model_name, "backbone": backbone, "epochs": 4, "patience": 4}
    )
    whole = mm_bert.train(small_demo, tmp_path / "whole", **settings)

    def stop(self, epoch, metrics):
        if epoch == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(mm_bert.Trainer, "on_epoch_end", stop)
        mm_bert.train(small_demo, tmp_path / "stopped", **settings)
    assert mm_bert.train(small_demo, tmp_path / "stopped", resume=True, **settings) == whole


def test_it_explains_and_exports(model_name, backbone, tmp_path):
    pair, clips = (
        lively_model(model_name, backbone, **{"fusion_layers": 1} if model_name == "mult" else {}),
        make_clips(),
    )
    [explanation] = mm_bert.explain(*pair, clips[0], tmp_path / "page.html")
    assert explanation.score_without.keys() == {"text", "audio", "vision"} and explanation.effects["audio"].any()
    for part in pair:
        part.save_pretrained(tmp_path / "model")
    mm_bert.export(tmp_path / "model", tmp_path / "onnx")
    clips.append(lacking(clips[2], "audio"))
    exported = mm_bert.predict(*load_trained(str(tmp_path / "onnx")), clips)
    np.testing.assert_allclose(exported, mm_bert.predict(*pair, clips), atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "task", "message"),
    [
        ({"model": "self-mm"}, "classes", "cannot take the task 'classes'"),
        ({"model": "mmim", "modalities": "audio,vision"}, "number", "must include text"),
        ({"model": "mult", "fusion_size": 32}, "number", "multiple of fusion_heads"),
        ({"model": "misa", "fusion_size": 3}, "number", "must be even"),
    ],
)
def test_it_says_what_it_cannot_take(settings, task, message, backbone):
    with pytest.raises(mm_bert.InputError, match=message):
        mm_bert.new_model(labelled(make_clips(), task), backbone=backbone, **settings)


def test_one_with_state_for_each_clip_trains_under_lora(backbone, small_demo, tmp_path):
    settings = QUICK | small_sizes("self-mm") | {"model": "self-mm", "backbone": backbone, "lora_rank": 2}
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Self-MM generates")
        results = mm_bert.train(small_demo, tmp_path, **settings)
    reloaded = mm_bert.evaluate(*load_trained(str(tmp_path)), small_demo["test"])
    assert reloaded["mae"] == pytest.approx(results["test"]["mae"], abs=1e-4)
