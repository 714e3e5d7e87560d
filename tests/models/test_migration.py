"""Format 2 blended a network with its experts. Today's model gives the same scores for any blend."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.clips import ROOT, lacking, make_clips
from support.models import assert_close, scores_of
from transformers import AutoModel, AutoProcessor

import mm_bert

SAVED = ROOT / "tests" / "fixtures" / "saved_models" / "format-2-cm-bert-number"
CLIPS = [*make_clips(), lacking(make_clips()[0], "audio", "vision")]


def with_blend(folder, network, experts):
    shutil.copytree(SAVED, folder)
    weights = load_file(SAVED / "model.safetensors") | {"direct_path.blend": torch.tensor([network, experts])}
    save_file(weights, folder / "model.safetensors")
    return AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)


def test_a_clip_with_words_alone_is_still_the_networks_whatever_the_blend(tmp_path):
    network, experts = (scores_of(*with_blend(tmp_path / str(n), n, 1 - n), CLIPS) for n in (1.0, 0.0))
    plain = AutoModel.from_pretrained(tmp_path / "1.0")
    plain.direct_path = None
    assert_close(network, scores_of(plain, AutoProcessor.from_pretrained(SAVED), CLIPS))
    assert_close(experts[-1], network[-1])
    assert (experts[:-1] - network[:-1]).abs().min() > 1e-3


def test_a_network_that_had_no_weight_can_now_learn(tmp_path):
    model, processor = with_blend(tmp_path / "model", 0.0, 1.0)
    before = scores_of(model, processor, CLIPS[:-1])
    model(**mm_bert.MMBertCollator(processor)([clip | {"label": 3.0} for clip in CLIPS[:-1]])).loss.backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    assert (scores_of(model, processor, CLIPS[:-1]) - before).min() > 0.01


@pytest.mark.parametrize("layers", [("fusion", "head", "direct_path"), ("fusion", "head")], ids="+".join)
def test_an_adapter_is_migrated_too(layers, tmp_path):
    model, processor = AutoModel.from_pretrained(SAVED), AutoProcessor.from_pretrained(SAVED)
    expected = scores_of(*with_blend(tmp_path / "plain", 1.0, 0.0) if len(layers) == 2 else (model, processor), CLIPS)
    model.backbone.save_pretrained(tmp_path / "backbone")
    adapter, file = tmp_path / "adapter", tmp_path / "adapter" / "adapter_model.safetensors"
    mm_bert.with_lora(model).save_pretrained(adapter, save_embedding_layers=False)
    old = {key: each for key, each in load_file(SAVED / "model.safetensors").items() if key.startswith(layers)}
    lora = {key: each.clone() for key, each in load_file(file).items() if "lora_" in key}
    save_file(lora | {f"base_model.model.{key}": each for key, each in old.items()}, file)
    config = json.loads((adapter / "adapter_config.json").read_text())
    config |= {"base_model_name_or_path": str(tmp_path / "backbone"), "modules_to_save": layers}
    (adapter / "adapter_config.json").write_text(json.dumps(config))
    shutil.copy(SAVED / "config.json", adapter)
    assert_close(scores_of(type(model).from_pretrained(adapter), processor, CLIPS), expected)
