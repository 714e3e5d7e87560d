import json

import pytest
import torch
from accelerate import Accelerator
from support.backbones import BACKBONE_TYPES
from support.clips import QUICK, as_options, make_clips
from support.models import assert_close, lively_model, scores_of
from transformers import AutoModel, AutoTokenizer

import mm_bert
from mm_bert import InputError, TrainingArguments
from mm_bert.training.arguments import resolve_settings, split_settings
from mm_bert.training.optimization import make_optimizer
from mm_bert.training.recipes import PAPER, RECIPE_NAMES
from mm_bert.training.updates import Updater


def settings_in(folder):
    return json.loads((folder / "training_run.json").read_text())["settings"]


@pytest.mark.parametrize(
    ("model_name", "recipe"),
    [*((name, "paper") for name in PAPER), *zip(PAPER, sorted({*RECIPE_NAMES} - {"paper"}), strict=True)],
)
def test_each_recipe_trains(model_name, recipe, backbone, small_demo, tmp_path):
    mm_bert.train(small_demo, tmp_path, model=model_name, recipe=recipe, backbone=backbone, epochs=1, progress=False)
    wanted = resolve_settings({"model": model_name, "recipe": recipe}) | {"backbone": backbone, "epochs": 1}
    assert wanted.items() <= settings_in(tmp_path).items()


def test_the_default_recipe_is_the_defaults():
    assert split_settings({"recipe": "default"}) == (TrainingArguments(), {"direct_path": True, "context": None})


def test_cm_berts_paper_recipe_is_its_authors():
    arguments, config = split_settings({"recipe": "paper", "model": "cm-bert"})
    assert (arguments.learning_rate, arguments.fusion_learning_rate) == (2e-5, 1e-2)
    assert (arguments.batch_size, arguments.epochs, arguments.max_length, config["loss"]) == (24, 3, 50, "mse")


def test_options_override_a_recipe_which_overrides_a_replayed_run(cli, backbone, tmp_path):
    file = tmp_path / "settings.json"
    file.write_text(json.dumps({"settings": {"model": "cm-bert", "batch_size": 7, "epochs": 9, "seed": 4}}))
    options = as_options({"settings": file, "recipe": "paper", "backbone": backbone, "epochs": 1})
    assert cli("train", "demo", "--output", tmp_path / "model", *options)[0] == 0
    assert {"batch_size": 24, "epochs": 1, "seed": 4}.items() <= settings_in(tmp_path / "model").items()


@pytest.mark.usefixtures("no_drawings")
def test_a_comparison_gives_its_control_the_same_recipe(backbone, small_demo, tmp_path):
    settings = {"recipe": "paper", "backbone": backbone, "modalities": "T+A", "seeds": 1, **QUICK, "epochs": 1}
    mm_bert.compare(small_demo, tmp_path, models=["cm-bert"], **settings)
    assert [settings_in(run)["loss"] for run in tmp_path.glob("*/data/*")] == ["mse", "mse"]
    mm_bert.compare(small_demo, tmp_path, models=["chfn", "cm-bert"], **settings)
    assert sorted(settings_in(run)["loss"] for run in tmp_path.glob("*/data/*")) == ["auto", "auto", "mse", "mse"]


def test_a_run_resumes_from_a_record_that_names_no_neutral_setting(backbone, small_demo, tmp_path):
    results = mm_bert.train(small_demo, tmp_path, backbone=backbone, **QUICK)
    record = json.loads((tmp_path / "training_run.json").read_text())
    del record["settings"]["layer_decay"], record["settings"]["backbone_dropout"]
    (tmp_path / "training_run.json").write_text(json.dumps(record))
    assert mm_bert.train(small_demo, tmp_path, backbone=backbone, resume=True, **QUICK)["test"] == results["test"]
    with pytest.raises(InputError, match="layer_decay was 1.0, not 0.9"):
        mm_bert.train(small_demo, tmp_path, backbone=backbone, resume=True, layer_decay=0.9, **QUICK)


def test_an_unknown_recipe_is_refused():
    with pytest.raises(InputError, match="no recipe 'bset'. Choose from default, paper, best"):
        split_settings({"recipe": "bset"})


@pytest.mark.parametrize("kind", BACKBONE_TYPES)
def test_each_lower_layer_learns_more_slowly(backbones, kind):
    model, _ = lively_model("chfn", backbones[kind])
    arguments = TrainingArguments(learning_rate=1.0, layer_decay=0.5, freeze_embeddings=False)
    rates = {
        id(w): group["peak_lr"] for group in make_optimizer(model, arguments).param_groups for w in group["params"]
    }
    for part, expected in {"embeddings.": 0.25, ".0.": 0.5, ".1.": 1.0}.items():
        assert {rates[id(w)] for name, w in model.backbone.named_parameters() if part in name} == {expected}
    assert rates[id(model.head.out.weight)] == 1e-3


def test_with_no_dropout_training_sees_the_scores_of_prediction(backbone):
    model, processor = lively_model("chfn", backbone, head_dropout=0, modality_dropout=0, direct_path=False)
    clips = make_clips()
    expected = scores_of(model, processor, clips)
    Updater(model, processor, clips, TrainingArguments(backbone_dropout=0.0, cpu=True), Accelerator(cpu=True))
    assert model.training
    assert_close(scores_of(model, processor, clips), expected)


def test_the_head_can_be_the_pretrained_pooler_or_have_no_dense_layer(backbone, tmp_path):
    pretrained = AutoModel.from_pretrained(backbone)
    for part in (pretrained, AutoTokenizer.from_pretrained(backbone)):
        part.save_pretrained(tmp_path / "pooled")
    model, _ = mm_bert.new_model(make_clips(), backbone=tmp_path / "pooled", recipe="paper", audio_kernel_size=5)
    assert torch.equal(model.head.dense.weight, pretrained.pooler.dense.weight) and model.backbone.pooler is None
    assert [each.convolution.kernel_size for each in model.fusion.encoders.values()] == [(5,), (3,)]

    model, _ = mm_bert.new_model(make_clips(), backbone=backbone, model="cm-bert", recipe="paper")
    model.save_pretrained(tmp_path / "plain")
    assert list(AutoModel.from_pretrained(tmp_path / "plain").head.state_dict()) == ["out.weight", "out.bias"]
    assert model.fusion.attention_dropout.p == 0.3

    AutoModel.from_pretrained(backbone, add_pooling_layer=False).save_pretrained(tmp_path / "pooled")
    with pytest.warns(mm_bert.InputWarning, match="no pretrained pooler"):
        mm_bert.new_model(make_clips(), backbone=tmp_path / "pooled", recipe="paper")
