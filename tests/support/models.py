"""Untrained models whose every part has a visible effect."""

import torch

import mm_bert

from .clips import lacking, make_clips


def lively_model(model_name, backbone, clips=None, **settings):
    torch.manual_seed(0)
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


def assert_close(actual, expected):
    torch.testing.assert_close(
        torch.as_tensor(actual), torch.as_tensor(expected), atol=1e-5, rtol=1e-6, check_dtype=False
    )
