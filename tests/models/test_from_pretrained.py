import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.backbones import BACKBONE_TYPES
from transformers import AutoModel, GPT2Config, GPT2Model, pipeline

from mm_bert import CHFNConfig, CHFNForSequenceClassification, CMBertForSequenceClassification, InputError
from mm_bert.models.registry import MODELS
from mm_bert.settings import settings_of


@pytest.mark.parametrize("kind", BACKBONE_TYPES)
def test_a_bare_backbone_loads_exactly_and_new_weights_are_sane(model_name, backbones, kind):
    model = MODELS[model_name].from_pretrained(backbones[kind], audio_dim=74, vision_dim=35)
    stock = AutoModel.from_pretrained(backbones[kind]).state_dict()
    assert not model.training
    assert model.config.feature_dims == {"audio": 74, "vision": 35}
    assert model.backbone.state_dict().keys() == {name for name in stock if "pooler" not in name}
    assert all(torch.equal(weight, stock[name]) for name, weight in model.backbone.state_dict().items())
    assert all(weight.abs().max() < 10 for weight in model.parameters())


def test_a_model_builds_from_a_config_alone(model_name):
    model_class = MODELS[model_name]
    text_config = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 10}
    model = model_class(model_class.config_class(text_config=text_config, audio_dim=2))
    assert model(torch.tensor([[1, 2, 3]]), audio=torch.ones(1, 3, 2)).logits.isfinite().all()


def test_every_setting_is_saved_so_that_new_defaults_never_reach_old_models(model_name, tmp_path):
    config = MODELS[model_name].config_class()
    config.save_pretrained(tmp_path)
    saved = json.loads((tmp_path / "config.json").read_text())
    assert saved.keys() >= {"format_version", "label_range", *(entry.name for entry in settings_of(config))}


def test_a_half_precision_backbone_trains_in_float32(backbone, tmp_path):
    AutoModel.from_pretrained(backbone).half().save_pretrained(tmp_path)
    model = CHFNForSequenceClassification.from_pretrained(tmp_path, audio_dim=3)
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}


@pytest.mark.parametrize("source", ["backbone", "trained"])
def test_a_missing_weight_is_an_error(request, source, tmp_path):
    folder = shutil.copytree(request.getfixturevalue(source), tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    save_file(
        {k: v.clone() for k, v in weights.items() if "layer.1.output.dense" not in k}, folder / "model.safetensors"
    )
    with pytest.raises(InputError, match="lacks weights.*layer.1.output.dense"):
        CHFNForSequenceClassification.from_pretrained(folder)


def test_another_models_checkpoint_is_refused(trained):
    with pytest.raises(InputError, match="is a chfn model"):
        CMBertForSequenceClassification.from_pretrained(trained)


def test_a_later_format_is_refused():
    with pytest.raises(InputError, match="Upgrade"):
        CHFNConfig(format_version=99)


def test_a_decoder_is_refused(tmp_path):
    GPT2Model(GPT2Config(n_layer=1, n_embd=8, n_head=1, vocab_size=10)).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="gpt2 model cannot be the backbone"):
        CHFNForSequenceClassification.from_pretrained(tmp_path)


def test_a_misspelt_field_is_refused(backbone):
    with pytest.raises(TypeError, match="audio_dims"):
        CHFNForSequenceClassification.from_pretrained(backbone, audio_dims=5)


@pytest.mark.parametrize("fields", [{"kernel_size": 0}, {"loss": "huber"}, {"audio_dim": -1}, {"label_range": (5, 1)}])
def test_a_wrong_field_is_named(fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        CHFNConfig(**fields)


def test_no_kernel_is_fetched_from_the_hub(backbone, trained):
    for name in (backbone, trained):
        model = CHFNForSequenceClassification.from_pretrained(name)
        assert not model.use_kernels and not model.backbone.use_kernels
    assert not pipeline("multimodal-sentiment", model=str(trained)).model.use_kernels
