"""`mm_bert.Trainer`, a fusion with losses and state of its own, and LoRA as an option."""

import json

import numpy as np
import pytest
import torch
from support.clips import QUICK, make_clips
from support.models import assert_close
from torch import nn
from transformers import pipeline

import mm_bert
from mm_bert import Trainer, TrainingArguments
from mm_bert.data.options import DATA_OPTIONS, DataOptions
from mm_bert.hub.loading import load_trained
from mm_bert.libraries.carried_code import is_built_in
from mm_bert.models.registry import MODELS
from mm_bert.settings import settings_of
from mm_bert.training.options import TrainOptions


class CountingConfig(mm_bert.MMBertConfig):
    model_type = "counting"


class CountingFusion(nn.Module):
    """Learns an extra label with a head of its own, and counts how often it has seen each clip."""

    output_width = 7

    def __init__(self, config):
        super().__init__()
        self.project, self.side, self.still = nn.Linear(5, 7), nn.Linear(5, 1), nn.Linear(7, 7)
        self.visits = None

    def new_clip_state(self, labels):
        return {"visits": torch.zeros(len(labels))}

    def parameter_groups(self):
        return [{"params": self.still.parameters(), "lr": 0.0}]

    def forward(self, states, token_mask, streams, supervision):
        mean, losses = streams["audio"].rows.mean(dim=1), None
        if supervision is not None:
            self.visits = supervision.clip_state["visits"]
            self.visits[supervision.indices] += 1
            losses = {"side": (self.side(mean)[:, 0] - supervision.extra_labels["voice"]).square().mean()}
        return mm_bert.Fused(pooled=self.still(self.project(mean)), losses=losses)


class CountingModel(mm_bert.MMBertForSequenceClassification):
    config_class, fusion_class, fuses_embeddings = CountingConfig, CountingFusion, False


@pytest.fixture(scope="module")
def data():
    clips = [clip | {"voice": 2.0} for clip in make_clips([3] * 30)]
    return mm_bert.load_dataset({"train": clips[:24], "validation": clips[24:]}, extra_labels=["voice"])


def counting_trainer(data, backbone, output, trainer=Trainer, **settings):
    torch.manual_seed(0)
    model = CountingModel.from_pretrained(backbone, audio_dim=5)
    processor = mm_bert.MMBertProcessor.from_pretrained(backbone, audio_dim=5)
    arguments = TrainingArguments(**QUICK | {"epochs": 3, "batch_size": 8} | settings)
    return trainer(model, processor, arguments, data, output)


def test_a_fusion_has_its_own_width_losses_groups_and_state(data, backbone):
    trainer = counting_trainer(data, backbone, None)
    fusion = trainer.model.fusion
    still = fusion.still.weight.clone()
    results = trainer.train()
    assert trainer.model.head.dense.in_features == 7 and torch.equal(fusion.still.weight, still)
    assert fusion.side.bias > 0.01 and results["history"][0]["loss"] > 4  # only the extra loss explains either
    assert fusion.visits.tolist() == [3] * 24


def test_the_hooks_are_called_and_a_stopped_run_keeps_each_clips_state(data, backbone, tmp_path):
    class Hooked(Trainer):
        def compute_loss(self, model, inputs):
            return super().compute_loss(model, inputs) + 100

        def on_epoch_end(self, epoch, metrics):
            heard.append((epoch, metrics["loss"] > 100, "mae" in metrics))
            if len(heard) == 2:
                raise KeyboardInterrupt

    heard = []
    with pytest.raises(KeyboardInterrupt):
        counting_trainer(data, backbone, tmp_path, Hooked).train()
    resumed = counting_trainer(data, backbone, tmp_path, Hooked, resume=True)
    resumed.train()
    assert heard == [(epoch, True, True) for epoch in (1, 2, 2, 3)]
    assert resumed.model.fusion.visits.tolist() == [3] * 24


def test_train_takes_a_model_and_leaves_its_best_weights_in_it(small_demo, backbone, tmp_path):
    model, processor = mm_bert.new_model(small_demo["train"], model="cm-bert", backbone=backbone)
    with pytest.raises(mm_bert.InputError, match="head_dropout has no effect"):
        mm_bert.train(small_demo, tmp_path, model=model, processor=processor, head_dropout=0)
    results = mm_bert.train(small_demo, tmp_path, model=model, processor=processor, **QUICK)
    assert mm_bert.evaluate(model, processor, small_demo["test"])["mae"] == pytest.approx(results["test"]["mae"])
    saved = mm_bert.predict(*load_trained(str(tmp_path)), small_demo["test"])
    assert_close(saved, mm_bert.predict(model, processor, small_demo["test"]))
    assert json.loads((tmp_path / "training_run.json").read_text())["settings"]["model"] == "cm-bert"


def test_lora_saves_an_adapter_that_opens_like_any_model(small_demo, backbone, tmp_path):
    folder, clips = tmp_path / "adapter", small_demo["test"]
    results = mm_bert.train(small_demo, folder, backbone=backbone, lora_rank=2, **QUICK)
    assert [file.name for file in folder.glob("*.safetensors")] == ["adapter_model.safetensors"]
    scores = [each["score"] for each in pipeline("multimodal-sentiment", model=str(folder))(clips)]
    assert np.abs(np.subtract(scores, clips["label"])).mean() == pytest.approx(results["test"]["mae"], abs=1e-5)
    mm_bert.train(small_demo, tmp_path / "next", init_from=folder, lora_rank=2, **QUICK | {"epochs": 1})
    assert (tmp_path / "next" / "model.safetensors").exists()  # its start may change, so it stands alone


def test_the_typed_options_are_the_real_ones():
    owners = [TrainingArguments, *(each.config_class for each in MODELS.values() if is_built_in(each))]
    settings = {entry.name for owner in owners for entry in settings_of(owner)}
    assert DataOptions.__annotations__.keys() == set(DATA_OPTIONS)
    assert TrainOptions.__annotations__.keys() == {*settings, *DATA_OPTIONS, "recipe", "processor"}
    assert all(hasattr(mm_bert, name) for name in mm_bert.__all__)
