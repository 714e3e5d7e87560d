import json

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from datasets import concatenate_datasets
from safetensors.torch import load_file
from support.acted import acted_clips
from support.clips import QUICK, lacking, make_clips
from support.models import lively_model

import mm_bert
from mm_bert import InputError, InputWarning, TrainingArguments
from mm_bert.data.demo import AMBIGUOUS_VERDICTS
from mm_bert.hub.loading import load_trained
from mm_bert.training.optimization import make_accelerator, set_learning_rates
from mm_bert.training.updates import Updater


@pytest.fixture
def train(backbone, small_demo, tmp_path):
    def run(data=small_demo, folder="model", **settings):
        return mm_bert.train(data, tmp_path / folder, **{"backbone": backbone, **QUICK, **settings})

    return run


def own_data(**changes):
    """Clips in memory, with the first training clip changed."""
    clips = make_clips([3] * 8)
    return {"train": [clips[0] | changes, *clips[1:6]], "validation": clips[6:]}


def test_fusion_beats_the_best_that_words_alone_could_do_on_the_demo(trained, demo):
    ambiguous = [clip["label"] for clip in demo["test"] if set(clip["words"]) & set(AMBIGUOUS_VERDICTS)]
    least_mae_of_words = np.abs(ambiguous - np.median(ambiguous)).sum() / len(demo["test"])
    assert json.loads((trained / "metrics.json").read_text())["test"]["mae"] < least_mae_of_words - 0.3


@pytest.mark.parametrize("model", ["cm-bert", "mag-bert"])
def test_a_word_aligned_model_gains_from_the_demos_timed_frames(train, demo, model):
    results = train(demo, model=model, epochs=1)
    assert results["validation"]["mae"] < results["constant_guess"]["validation"]["mae"] - 0.3


def test_the_folder_holds_the_best_epoch_and_its_metrics(trained, demo):
    results = json.loads((trained / "metrics.json").read_text())
    best = min(results["history"], key=lambda epoch: epoch["mae"])
    assert results["best_epoch"] == best["epoch"]
    assert results["validation"]["mae"] == pytest.approx(best["mae"])
    assert mm_bert.evaluate(*load_trained(str(trained)), demo["test"]) == pytest.approx(results["test"])
    assert not [path for path in trained.iterdir() if path.is_dir()]


def test_training_stops_early_and_goes_back_to_the_best_epoch(train, demo):
    contrary = [clip | {"label": -clip["label"]} for clip in demo["validation"]]
    results = train(
        {"train": demo["train"].select(range(200)), "validation": contrary}, epochs=20, patience=2, direct_path=False
    )
    errors = [epoch["mae"] for epoch in results["history"]]
    assert len(errors) == results["best_epoch"] + 2
    assert results["validation"]["mae"] == pytest.approx(min(errors)) != errors[-1]


def test_a_seed_gives_the_same_weights_twice_and_test_data_has_no_say(train, small_demo, tmp_path):
    train(folder="first")
    train(lacking(small_demo, "test"), folder="again")
    assert "test" not in train(folder="other", seed=1, skip_test=True)
    first, again, other = (
        (tmp_path / name / "model.safetensors").read_bytes() for name in ("first", "again", "other")
    )
    assert first == again != other


def test_held_out_clips_reach_neither_the_experts_nor_the_network(train):
    data = acted_clips()  # enough for the experts to be fitted
    changed = {
        split: [clip | {"label": -clip["label"], "audio": clip["audio"] + 1} for clip in data[split]]
        for split in ("validation", "test")
    }
    first, second = train(data, "first", epochs=1), train(data | changed, "second", epochs=1)
    assert first["direct_path"]["experts"] == ["audio", "vision"]
    assert first["history"][0]["loss"] == second["history"][0]["loss"]
    assert first["validation"]["mae"] < second["validation"]["mae"] - 1


def test_each_part_has_its_own_learning_rate(train, tmp_path):
    def weights_after(folder, **rates):
        train(folder=folder, epochs=1, **dict.fromkeys(rate_of.values(), 0) | rates)
        return load_file(tmp_path / folder / "model.safetensors")

    rate_of = {"backbone": "learning_rate", "fusion": "fusion_learning_rate", "head": "head_learning_rate"}
    before = weights_after("still")
    for part, rate in rate_of.items():
        after = weights_after(part, **{rate: 0.01})
        changed = [name for name in before if not torch.equal(before[name], after[name])]
        assert {name.partition(".")[0] for name in changed} == {part}
        assert not any("embeddings" in name for name in changed)


def test_rates_rise_and_then_fall():
    optimizer = torch.optim.SGD([{"params": [torch.zeros(1)], "peak_lr": 6.0}])
    rates = []
    for step in range(8):
        set_learning_rates(optimizer, step, 8, warmup=0.25)
        rates.append(optimizer.param_groups[0]["lr"])
    assert rates == pytest.approx([2, 4, 6, 5, 4, 3, 2, 1])


def gradient_of_first_step(backbone, **settings):
    model, processor = lively_model("chfn", backbone)
    update = Updater(model, processor, make_clips([4, 9, 2, 6, 3, 8, 5]), TrainingArguments(**settings), Accelerator())
    model.eval()  # no dropout
    update.optimizer.zero_grad = lambda set_to_none: None
    update(0)
    return torch.cat([weight.grad.flatten() for weight in model.parameters() if weight.requires_grad])


def test_uneven_accumulation_equals_one_large_batch(backbone):
    whole = gradient_of_first_step(backbone, batch_size=7, max_grad_norm=0)
    parts = gradient_of_first_step(backbone, batch_size=3, gradient_accumulation_steps=3, max_grad_norm=0)
    torch.testing.assert_close(parts, whole)


def test_a_very_long_clip_gets_a_pass_of_its_own_and_the_gradient_is_the_same(backbone, monkeypatch):
    clips = make_clips([4, 9, 2, 6])
    clips[2]["audio"] = clips[2]["audio"].repeat(500, axis=0)
    model, processor = lively_model("chfn", backbone)
    update = Updater(model, processor, clips, TrainingArguments(), Accelerator())
    assert [batch["audio"].shape[:2] for batch in update._batches_of(0)] == [(1, 2500), (3, 19)]

    whole = gradient_of_first_step(backbone)
    monkeypatch.setattr("mm_bert.training.batches.ORDINARY_ROWS", 1)
    torch.testing.assert_close(gradient_of_first_step(backbone), whole)


def test_the_gradient_is_clipped(backbone):
    assert gradient_of_first_step(backbone, max_grad_norm=0.01).norm() == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize(("has_bf16", "precision"), [(True, "bf16"), (False, "fp16")])
def test_a_gpu_gets_the_mixed_precision_that_it_supports(monkeypatch, tmp_path, has_bf16, precision):
    class Recorder:
        def __init__(self, mixed_precision, **options):
            self.mixed_precision, self.log_with = mixed_precision, []

    monkeypatch.setattr("mm_bert.training.optimization.Accelerator", Recorder)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bf16)
    assert make_accelerator(TrainingArguments(), tmp_path).mixed_precision == precision


def test_runs_of_different_precision_follow_each_other(train):
    mixed, full = train(folder="mixed", mixed_precision="bf16"), train(folder="full", mixed_precision="no")
    assert mixed["history"][0]["loss"] != full["history"][0]["loss"]
    assert mixed["history"][0]["loss"] == pytest.approx(full["history"][0]["loss"], abs=0.05)


def test_non_finite_features_never_reach_the_loss(train):
    with pytest.warns(InputWarning, match="35 non-finite.*'clip-0'"):
        results = train(own_data(audio=torch.full((7, 5), torch.inf).numpy()))
    assert results["history"][-1]["loss"] < 10


def test_a_non_finite_loss_stops_the_run(train, tmp_path):
    with pytest.raises(InputError, match="not finite at step 2"):
        train(learning_rate=1e30, batch_size=4)
    assert not (tmp_path / "model" / "model.safetensors").exists()


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (own_data(label=None), {}, "'label' is missing for clips 'clip-0'"),
        (own_data(id="clip-1"), {}, "Duplicate id 'clip-1'"),
        (own_data(id="clip-7"), {}, "'clip-7' is in two splits"),
        (own_data(text="очень " * 40), {}, "does not know"),
        (lacking(own_data(), "train"), {}, "needs a train split"),
        (
            {k: [lacking(c, "vision") for c in v] for k, v in own_data().items()},
            {"modalities": "text,vision"},
            "no 'vision'",
        ),
        (own_data() | {"test": [{"text": "good", "label": 1}]}, {}, "no column 'audio'"),
        (own_data(audio_times=None), {"model": "cm-bert"}, "'clip-0' has 3 words and 7 frames.*CHFN"),
        ({k: [{"text": "good", "label": n % 2} for n in range(6)] for k in own_data()}, {}, "No label is negative"),
        ({k: [c | {"label": -1} for c in v] for k, v in own_data().items()}, {}, "Every training clip has the label"),
        (own_data() | {"dev": []}, {}, "'dev' are the same one"),
        (own_data() | {"extra": []}, {}, "split is 'extra'"),
        (own_data(path="a.wav"), {}, "differ in their recordings"),
        (own_data(), {"split_seed": 1}, "split-seed has no effect"),
        (own_data(), {"modalities": "smell"}, "must be any of text, audio and vision"),
        (own_data(), {"epoch": 3}, "Did you mean epochs"),
        (own_data(), {"epochs": 0}, "epochs must be a whole number of at least 1"),
        (own_data(), {"model": "cm-bert", "lstm_size": 3}, "cm-bert has no setting 'lstm_size'"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(train, tmp_path, data, settings, message):
    with pytest.raises(InputError, match=message):
        train(data, **settings)
    assert not (tmp_path / "model").exists()


def test_a_folder_that_holds_something_is_kept_unless_asked(train, tmp_path):
    notes = tmp_path / "model" / "notes.txt"
    notes.parent.mkdir()
    notes.write_text("mine")
    for settings in ({}, {"resume": True}):
        with pytest.raises(InputError, match="not empty"):
            train(**settings)
    train(overwrite=True)
    weights = (tmp_path / "model" / "model.safetensors").read_bytes()
    with pytest.raises(InputError, match="not finite"):
        train(overwrite=True, learning_rate=1e30)
    assert notes.read_text() == "mine"
    assert (tmp_path / "model" / "model.safetensors").read_bytes() == weights


def test_joined_datasets_keep_their_label_range_or_are_refused(train, tmp_path):
    def stars(name, **options):
        (tmp_path / name).write_text("text,label\n" + "".join(f"{name} {n},{1 + n % 3}\n" for n in range(9)))
        return mm_bert.load_dataset(tmp_path / name, **options)

    first, second, plain = stars("a.csv", label_range=(1, 5)), stars("b.csv", label_range=(1, 5)), stars("c.csv")
    train({split: concatenate_datasets([first[split], second[split]]) for split in first})
    assert load_trained(str(tmp_path / "model"))[0].config.label_range == [1, 5]
    with pytest.raises(InputError, match="differ in their label range"):
        train({split: concatenate_datasets([first[split], plain[split]]) for split in first}, "other")


@pytest.mark.parametrize(
    ("has_bf16", "width", "precision"), [(True, 768, "bf16"), (True, 128, "no"), (False, 768, "no")]
)
def test_a_cpu_gets_bf16_where_that_is_faster(monkeypatch, tmp_path, has_bf16, width, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bf16})
    assert make_accelerator(TrainingArguments(cpu=True), tmp_path, width).mixed_precision == precision
