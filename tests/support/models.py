"""Untrained models whose every part has a visible effect, and ways to compare models."""

import shutil

import pytest
import torch

import mm_bert
from mm_bert.models.baseline import BaselineConfig
from mm_bert.models.registry import MODELS

from .clips import lacking, make_clips

SMALL = {"fusion_size": 8, "text_size": 6, "feature_size": 6, "lstm_size": 4, "fusion_layers": 2, "fusion_heads": 2}


def small_sizes(model_name):
    """For a baseline, whose default sizes would dwarf the tiny backbone."""
    config_class = MODELS[model_name].config_class
    return {
        name: size
        for name, size in SMALL.items()
        if issubclass(config_class, BaselineConfig) and hasattr(config_class, name)
    }


def lively_model(model_name, backbone, clips=None, **settings):
    torch.manual_seed(0)
    settings = small_sizes(model_name) | settings
    model, processor = mm_bert.new_model(clips or make_clips(), model=model_name, backbone=backbone, **settings)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if not name.startswith("backbone."):
                weight.add_(torch.randn_like(weight) * 0.2)
        for name, buffer in model.named_buffers():
            if name.startswith("direct_path."):
                buffer.add_(torch.randn_like(buffer) * 0.2)
    return model, processor


@torch.no_grad()
def scores_of(model, processor, clips):
    return model(**mm_bert.MMBertCollator(processor)([lacking(clip, "label") for clip in clips])).logits[:, 0]


def whole_and_resumed(data, folder, **settings):
    """The results of a run, and of one that goes on from what a kill in its last epoch would have left."""

    def copy_folder(trainer, epoch, metrics):
        if epoch == settings["epochs"]:
            shutil.copytree(folder / "whole", folder / "killed")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mm_bert.Trainer, "on_epoch_end", copy_folder)
        whole = mm_bert.train(data, folder / "whole", **settings)
        epochs = []
        patch.setattr(mm_bert.Trainer, "on_epoch_end", lambda trainer, epoch, metrics: epochs.append(epoch))
        resumed = mm_bert.train(data, folder / "killed", resume=True, **settings)
    assert epochs == [settings["epochs"]], "the run started again from the beginning"
    return whole, resumed


def assert_close(actual, expected):
    torch.testing.assert_close(
        torch.as_tensor(actual), torch.as_tensor(expected), atol=1e-5, rtol=1e-6, check_dtype=False
    )
