"""Each baseline learns, resumes, explains and exports as the other models do."""

import warnings

import numpy as np
import pytest
from support.acted import words_tones_and_looks
from support.clips import QUICK, lacking, make_clips
from support.models import lively_model, small_sizes, whole_and_resumed
from support.targets import labelled
from transformers import AutoModel, AutoTokenizer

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
def shallow_backbone(backbone, tmp_path_factory):
    """A baseline sees only the last states, and each layer adds to the time of an export."""
    folder = tmp_path_factory.mktemp("shallow")
    AutoModel.from_pretrained(backbone, num_hidden_layers=1).save_pretrained(folder)
    AutoTokenizer.from_pretrained(backbone).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("model_name", ["chfn", *BASELINES])
def test_its_own_fusion_learns_from_words_voice_and_face_together(model_name, shallow_backbone, tmp_path):
    sizes = {"mult": {"fusion_layers": 1, "fusion_heads": 2}, "tfn": {"feature_size": 12, "text_size": 12}}
    settings = QUICK | {"epochs": 8, "patience": 8, "fusion_learning_rate": 5e-3, "direct_path": False}
    settings |= {"model": model_name, "backbone": shallow_backbone, **sizes.get(model_name, {})}
    assert mm_bert.train(words_tones_and_looks(), tmp_path, **settings)["test"]["mae"] < 0.6


def test_it_resumes_exactly(model_name, shallow_backbone, small_demo, tmp_path):
    settings = QUICK | small_sizes(model_name) | {"model": model_name, "backbone": shallow_backbone, "epochs": 3}
    whole, resumed = whole_and_resumed(small_demo, tmp_path, **settings)
    assert resumed == whole


def test_it_explains_and_exports(model_name, shallow_backbone, tmp_path):
    sizes = {"fusion_layers": 1} if model_name == "mult" else {}
    pair, clips = lively_model(model_name, shallow_backbone, direct_path=False, **sizes), make_clips()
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
