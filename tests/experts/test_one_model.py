"""Words, voice and face are heard together, by one `forward`."""

import numpy as np
import pytest
import torch
import transformers
from support.acted import SHORT, acted_clips, words_and_tones
from support.clips import QUICK, make_clips
from support.models import assert_close, lively_model, scores_of
from support.targets import LABEL_OF

import mm_bert
from mm_bert.experts.fitting import fit_direct_path
from mm_bert.hub.loading import load_trained
from mm_bert.training.optimization import set_dropout

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
LONGER = QUICK | {"epochs": 6, "patience": 6}


@pytest.mark.parametrize(("model", "task"), list(zip(["cm-bert", "mag-bert", "chfn", "chfn"], LABEL_OF, strict=True)))
def test_a_tone_of_voice_can_turn_the_words_round(model, task, backbone, tmp_path):
    data = words_and_tones(lambda word, tone, _: LABEL_OF[task](word * tone * (1.0 if word * tone < 0 else 2.0)))
    results = mm_bert.train(data, tmp_path, model=model, backbone=backbone, **LONGER)
    assert results["direct_path"]["interactions"] == ["audio"] and not results["direct_path"]["ignored"]
    assert (
        results["test"][{"number": "corr", "classes": "accuracy", "several-numbers": "r2"}.get(task, "roc_auc")] > 0.9
    )
    card = (tmp_path / "README.md").read_text()
    assert "+ factors(voice) x linear(h)" in card and "It relies partly on the words" in card


def test_a_voice_that_only_adds_to_the_words_gets_no_factor(backbone, tmp_path):
    results = mm_bert.train(words_and_tones(lambda word, tone, _: word + tone), tmp_path, backbone=backbone, **LONGER)
    assert results["direct_path"] == {"experts": ["audio"], "interactions": [], "ignored": []}
    assert results["test"]["mae"] < 0.3


def test_in_training_the_network_is_also_judged_without_the_experts(backbone):
    model, processor = lively_model("chfn", backbone, modality_dropout=0, head_dropout=0)
    set_dropout(model, 0.0)
    batch = mm_bert.MMBertCollator(processor)(make_clips())
    in_use, before = model(**batch), model.train()(**batch)
    model.direct_path.prior.add_(torch.randn_like(model.direct_path.prior))
    after = model(**batch)
    assert_close(before.loss, in_use.loss + before.auxiliary_losses["without_experts"])
    assert_close(after.auxiliary_losses["without_experts"], before.auxiliary_losses["without_experts"])
    assert not torch.allclose(after.loss, before.loss)


def test_each_label_is_left_to_the_modality_that_decides_it(backbone, tmp_path):
    """The one clip with the rare label must not cost the others their voice, nor the voice cost them their words."""
    data = words_and_tones(lambda word, tone, number: {"said": word > 0, "heard": tone > 0, "rare": number == 7})
    results = mm_bert.train(data, tmp_path, task="multi-label", backbone=backbone, **LONGER)
    assert [results["test"]["per_class"][name]["roc_auc"] > 0.97 for name in ("said", "heard")] == [True, True]
    expert = load_trained(str(tmp_path))[0].direct_path.experts["audio"]
    names = list(results["test"]["per_class"])
    assert [name for name, weights in zip(names, expert.weight.T, strict=False) if weights.any()] == ["heard"]


def noise_for_each_video(seed):
    """Videos differ in their mean label, and in an offset that has nothing to do with it."""
    generator, clips = np.random.default_rng(seed), []
    for video in range(30):
        mood, offset = generator.normal(), generator.normal(size=96)
        for index in range(5):
            label, rows = np.clip(mood + generator.normal(), -3, 3), offset + 0.5 * generator.normal(size=(1, 96))
            clips.append({"id": f"{video}-{index}", "group": str(video), "text": "so", "label": label, "audio": rows})
    return clips


def test_noise_with_an_offset_for_each_video_is_screened_out(backbone):
    def is_ignored(clips):
        model, processor = mm_bert.new_model(clips, backbone=backbone, modalities="audio")
        fit_direct_path(model, processor, clips)
        return model.config.ignored_modalities == ["audio"]

    assert sum(is_ignored(noise_for_each_video(seed)) for seed in range(12)) == 12


def test_training_and_prediction_run_the_same_model(model_name, backbone):
    model, processor = lively_model(model_name, backbone, modality_dropout=0)
    expected = scores_of(model, processor, make_clips())
    for module in model.train().modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
    assert_close(scores_of(model, processor, make_clips()), expected)


def test_the_network_trains_beside_experts_that_have_not_heard_the_speaker(backbone):
    """Wide noise lets the experts learn their own clips by heart. The network must see their real errors."""
    generator, data, losses = np.random.default_rng(0), acted_clips(), []
    for clip in (clip for clips in data.values() for clip in clips):
        clip["audio"] = np.hstack([clip["audio"], generator.normal(size=(2, 40))])

    class Watching(mm_bert.Trainer):
        def compute_loss(self, model, inputs):
            loss = super().compute_loss(model, inputs)
            losses.append([loss.item(), model(**inputs | {"supervision": None}).loss.item()])
            return loss

    pair = mm_bert.new_model(data["train"], backbone=backbone, modalities="text,audio", modality_dropout=0)
    Watching(*pair, mm_bert.TrainingArguments(**SHORT), data).train()
    held_out, own = np.mean(losses, axis=0)
    assert held_out > 1.3 * own


def test_the_stock_trainer_changes_the_scores_of_a_model_that_is_all_experts(backbone, tmp_path):
    results = mm_bert.train(acted_clips(), tmp_path / "model", backbone=backbone, head_learning_rate=3.0, **SHORT)
    model, processor = load_trained(str(tmp_path / "model"), device="cpu")
    clips = [clip | {"label": clip["label"] / 2 + 1} for clip in acted_clips()["train"][:48]]
    before = mm_bert.evaluate(model, processor, clips, include_seen=True)["mae"]
    settings = {"remove_unused_columns": False, "learning_rate": 1e-2, "use_cpu": True, "save_strategy": "no"}
    arguments = transformers.TrainingArguments(tmp_path / "more", **settings)
    transformers.Trainer(model, arguments, mm_bert.MMBertCollator(processor), clips).train()
    assert results["best_epoch"] == 0
    assert mm_bert.evaluate(model, processor, clips, include_seen=True)["mae"] < 0.8 * before


@pytest.mark.parametrize(("settings", "is_robust"), [({}, True), ({"degraded_share": 0.0}, False)])
def test_degraded_copies_wean_the_model_from_what_only_the_studio_shows(settings, is_robust, backbone, tmp_path):
    generator, data = np.random.default_rng(1), words_and_tones(lambda word, tone, _: 2.0 * tone)
    for clip in (clip for clips in data.values() for clip in clips):
        clip["audio"][:, 2:] += 3 * clip["label"]  # clearer than the voice, and lost in any noise
        clip["degraded_audio"] = clip["audio"].copy()
        clip["degraded_audio"][:, 2:] = generator.normal(0, 6)
    mm_bert.train(data, tmp_path, backbone=backbone, **SHORT, **settings)
    noisy = [clip | {"audio": clip["degraded_audio"]} for clip in data["test"]]
    assert (mm_bert.evaluate(*load_trained(str(tmp_path)), noisy)["mae"] < 0.2) == is_robust
