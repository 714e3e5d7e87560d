"""The GPU path. What needs no GPU is tested without one."""

import warnings

import pytest
import torch
from support.clips import FROM_SCRATCH, QUICK, make_clips
from support.models import assert_close, lively_model, scores_of

import mm_bert
from mm_bert import MMBertCollator, TrainingArguments
from mm_bert.training.cuda_graphs import with_round_lengths
from mm_bert.training.optimization import make_accelerator, set_dropout
from mm_bert.training.process_state import own_process_state
from mm_bert.training.updates import Updater

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
CLIPS = make_clips([4, 9, 2, 30, 3, 8, 5, 1, 20, 6, 11])


def updater(model_name, backbone, **settings):
    model, processor = lively_model(model_name, backbone, modality_dropout=0, head_dropout=0)
    set_dropout(model, 0.0)
    arguments = TrainingArguments(**{"batch_size": 2, "learning_rate": 1e-3, "mixed_precision": "no"} | settings)
    return Updater(model, processor, CLIPS, arguments, make_accelerator(arguments, None))


@pytest.mark.parametrize("kind", ["bert", "roberta"])
@pytest.mark.parametrize("words", [[3, 17], [1, 64]])
def test_rounding_the_lengths_changes_no_score(model_name, backbones, kind, words):
    model, processor = lively_model(model_name, backbones[kind])
    batch = MMBertCollator(processor, warn=False)(make_clips(words))
    rounded = with_round_lengths(dict(batch), model.config)
    assert rounded["input_ids"].shape[1] % 16 == 0 or rounded["input_ids"].shape[1] == processor.max_length
    with torch.no_grad():
        assert_close(model(**rounded).logits, model(**batch).logits)


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "modernbert"])
def test_a_whole_rectangle_gives_the_scores_of_packing(model_name, backbones, kind, monkeypatch):
    model, processor = lively_model(model_name, backbones[kind])
    packed = scores_of(model, processor, make_clips())
    for module in ("grouping", "layouts"):
        monkeypatch.setattr(f"mm_bert.models.encoder.{module}.stays_whole", lambda mask: True)
    assert_close(scores_of(model, processor, make_clips()), packed)


@needs_gpu
@pytest.mark.parametrize("accumulation", [1, 2])
def test_graphs_train_as_the_cpu_does(model_name, backbone, accumulation):
    losses = []
    for cpu in (True, False):
        with own_process_state():
            update = updater(model_name, backbone, cpu=cpu, gradient_accumulation_steps=accumulation)
            losses.append([update(step).item() for step in range(12)])
    assert 1 < len(update.passes.graphs) < 12 * accumulation
    assert losses[1] == pytest.approx(losses[0], abs=0.03)


@needs_gpu
def test_a_graph_draws_new_dropout_for_each_step_and_the_same_for_one(backbone):
    model, processor = lively_model("chfn", backbone)
    rates = dict.fromkeys(["learning_rate", "fusion_learning_rate", "head_learning_rate"], 0.0)
    arguments = TrainingArguments(batch_size=1, **rates)
    update = Updater(model, processor, CLIPS[:1], arguments, make_accelerator(arguments, None))
    _, first, second, again = (update(step).item() for step in (0, 1, 2, 1))
    assert first == again != second


@needs_gpu
@pytest.mark.parametrize(("graphs", "largest"), [(True, 4096), (False, 4096), (False, 0)])
def test_the_host_waits_once_a_step(model_name, backbone, small_demo, tmp_path, monkeypatch, graphs, largest):
    monkeypatch.setattr("mm_bert.models.encoder.layouts.LARGEST_RECTANGLE", largest)

    def waits(batch_size):
        settings = QUICK | {"model": model_name, "batch_size": batch_size, "epochs": 1, "cuda_graphs": graphs}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                mm_bert.train(small_demo, tmp_path, backbone=backbone, overwrite=True, **settings)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return sum("synchronizing CUDA operation" in str(warning.message) for warning in caught)

    waits(15)  # libraries start up
    assert waits(3) - waits(15) == 45 // 3 - 45 // 15


@needs_gpu
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_learns_the_demo(model_name, backbone, demo, tmp_path, precision):
    settings = FROM_SCRATCH | {"model": model_name, "epochs": 8, "mixed_precision": precision}
    assert mm_bert.train(demo, tmp_path, backbone=backbone, **settings)["validation"]["mae"] < 1.1
