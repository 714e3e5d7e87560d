"""What every registered model must do, on every backbone and for every kind of target."""

import copy
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
import torch
from support.backbones import BACKBONE_TYPES
from support.clips import WIDTHS, lacking, make_clips
from support.models import assert_close, lively_model, scores_of, small_sizes
from support.targets import LABEL_OF, labelled
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoProcessor

from mm_bert import InputError, MMBertCollator
from mm_bert.models.registry import MODELS
from mm_bert.targets.kinds import KINDS

CLIPS = make_clips()
FUSIONS = [name for name, each in MODELS.items() if each.fusion_class]
BASELINES = [name for name in FUSIONS if small_sizes(name)]
# A backbone and a target share no code, so one case tries one of each.
CASES = [
    (name, kind, task)
    for name in FUSIONS
    if name not in BASELINES
    for kind, task in zip(BACKBONE_TYPES, LABEL_OF, strict=True)
]
# A baseline sees only a backbone's last states, and a target reaches only its losses.
CASES += [(name, "bert", "number") for name in BASELINES]
LOSS_CASES = CASES + [(name, "bert", task) for name in BASELINES if name != "self-mm" for task in list(LABEL_OF)[1:]]
for_every_loss = pytest.mark.parametrize("pair", LOSS_CASES, ids="-".join, indirect=True)
pytestmark = pytest.mark.filterwarnings("ignore:Self-MM generates")


@pytest.fixture(params=FUSIONS)
def model_name(request):
    return request.param


@pytest.fixture(scope="module")
def new_pair(backbones):
    """Gives a copy of a model, which is quicker than building it again, and its processor."""

    @cache
    def original(model_name, kind, task):
        # In a narrower layer, every ReLU may be off for some clip by chance.
        sizes = {name: 16 for name in ("feature_size", "fusion_size") if name in small_sizes(model_name)}
        return lively_model(model_name, backbones[kind], labelled(CLIPS, task), **sizes)

    def copied(model_name, kind="bert", task="number"):
        model, processor = original(model_name, kind, task)
        torch.manual_seed(0)
        return copy.deepcopy(model), processor

    return copied


@pytest.fixture(params=CASES, ids="-".join)
def pair(request, new_pair):
    return new_pair(*request.param)


def unlabelled(clips):
    return [lacking(clip, "label") for clip in clips]


def gradients(model, processor, clips):
    model.zero_grad()
    model(**MMBertCollator(processor)(labelled(clips, model.config.target.task))).loss.backward()
    return {name: weight.grad for name, weight in model.named_parameters()}


def test_a_score_does_not_depend_on_the_batch(pair):
    clips = [*CLIPS, lacking(CLIPS[0], "audio"), lacking(CLIPS[3], "audio", "vision")]
    assert_close(scores_of(*pair, clips), torch.cat([scores_of(*pair, [clip]) for clip in clips]))


def test_a_score_does_not_depend_on_the_padding(pair):
    model, processor = pair
    batch = MMBertCollator(processor)(unlabelled(CLIPS))
    for key in processor.model_input_names:
        filling = 0 if key.endswith("mask") else 7 if key == "input_ids" else torch.nan
        batch[key] = torch.cat([batch[key], torch.full_like(batch[key][:, :4], filling)], dim=1)
    assert_close(model(**batch).logits[:, 0], scores_of(*pair, CLIPS))


def test_a_score_does_not_depend_on_other_threads(pair):
    batches = [make_clips(seed=seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(lambda clips: scores_of(*pair, clips), batches))
    assert_close(torch.stack(threaded), torch.stack([scores_of(*pair, clips) for clips in batches]))


@pytest.mark.parametrize("modality", WIDTHS)
def test_each_modality_gets_a_gradient_and_moves_the_score(pair, modality):
    model, processor = pair
    model.direct_path = None  # or it would hear for a deaf fusion
    batch = MMBertCollator(processor)(unlabelled(CLIPS))
    rows = batch[modality].requires_grad_()
    scores = model(**batch).logits
    scores.sum().backward()
    assert (rows.grad.abs().sum(dim=(1, 2)) > 0).all()
    for changed in (-rows, torch.randn_like(rows)):
        assert (model(**{**batch, modality: changed}).logits - scores).abs().mean() > 1e-4


def test_saving_and_loading_keeps_the_scores_and_the_target(pair, tmp_path):
    model, processor = pair
    for part in pair:
        part.save_pretrained(tmp_path)
    assert (tmp_path / "model.safetensors").exists()
    assert AutoConfig.from_pretrained(tmp_path).target == model.config.target
    loaded_processor = AutoProcessor.from_pretrained(tmp_path)
    assert type(loaded_processor) is type(processor)
    for auto_class in (AutoModel, AutoModelForSequenceClassification):
        loaded = auto_class.from_pretrained(tmp_path)
        assert type(loaded) is type(model)
        assert_close(scores_of(loaded, loaded_processor, CLIPS), scores_of(*pair, CLIPS))


@for_every_loss
def test_sparse_input_gives_every_weight_a_finite_gradient(pair):
    model, processor = pair
    batches = {
        "one clip": CLIPS[:1],
        "empty transcript": [lacking(CLIPS[0], "word_times") | {"text": ""}],
        "one clip lacks vision": [lacking(CLIPS[0], "vision"), CLIPS[1]],
        "no features at all": [lacking(CLIPS[0], "audio", "vision")],
    }
    for case, clips in batches.items():
        for name, gradient in gradients(model.train(), processor, clips).items():
            assert gradient is not None and gradient.isfinite().all(), (case, name)


def test_leaving_a_modality_out_equals_masking_it(pair):
    model, processor = pair
    batch = lacking(MMBertCollator(processor)(unlabelled(CLIPS)), "audio")
    assert_close(model(**batch).logits[:, 0], scores_of(*pair, [lacking(clip, "audio") for clip in CLIPS]))


def test_activation_checkpointing_keeps_the_gradients(pair):
    model, processor = pair
    torch.manual_seed(1)
    expected = gradients(model.train(), processor, CLIPS)
    model.activation_checkpointing_enable()
    calls = []
    last_dense = [module for module in model.backbone.modules() if isinstance(module, torch.nn.Linear)][-1]
    last_dense.register_forward_pre_hook(lambda *_: calls.append(torch._C._current_graph_task_id()))
    torch.manual_seed(1)
    torch.testing.assert_close(gradients(model, processor, CLIPS), expected)
    assert max(calls) >= 0, "no layer ran again during the backward pass"


@pytest.mark.parametrize("modalities", ["text", "text,audio", "text,vision", "text,audio,vision"])
def test_any_subset_of_modalities_works(model_name, backbone, modalities):
    model, processor = lively_model(model_name, backbone, modalities=modalities)
    assert ["text", *model.config.feature_dims] == modalities.split(",")
    assert (model.fusion is None) == (modalities == "text")
    assert scores_of(model, processor, CLIPS).isfinite().all()


def test_mixed_precision_stays_close(model_name, new_pair):
    model, processor = new_pair(model_name)
    with torch.autocast("cpu", torch.bfloat16):
        scores = scores_of(model, processor, CLIPS)
    torch.testing.assert_close(scores, scores_of(model, processor, CLIPS), atol=0.1, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_scores_of_the_cpu(pair):
    model, processor = pair
    expected = scores_of(*pair, CLIPS)
    scores = model.cuda()(**MMBertCollator(processor)(unlabelled(CLIPS)).to("cuda")).logits[:, 0]
    torch.testing.assert_close(scores.cpu(), expected, atol=1e-2, rtol=0)


def test_scores_and_loss_follow_the_label_range(model_name, new_pair):
    model, processor = new_pair(model_name)
    batch = MMBertCollator(processor)(CLIPS)
    standard = model(**batch)
    assert_close(standard.loss, (standard.logits[:, 0] - batch["labels"]).abs().mean())
    model.config.label_range = [1, 5]
    stars = model(**{**batch, "labels": 3 + batch["labels"] * 2 / 3})
    assert_close(stars.logits, 3 + standard.logits * 2 / 3)
    assert_close(stars.loss, standard.loss)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda batch: {"audio": batch["audio"][..., :4]}, r"audio has shape \(6, \d+, 4\).*T, 5"),
        (lambda batch: {"attention_mask": batch["attention_mask"].flip(1)}, "on the right"),
        (lambda batch: {"input_ids": batch["input_ids"].repeat(1, 4)}, "at most 66"),
    ],
)
def test_wrong_tensors_are_named(model_name, new_pair, change, message):
    model, processor = new_pair(model_name)
    batch = MMBertCollator(processor)(CLIPS)
    with pytest.raises(InputError, match=message):
        model(**{**batch, **change(batch)})


def test_features_that_the_model_would_ignore_are_refused(backbone):
    model, _ = lively_model("chfn", backbone, modalities="text")
    with pytest.raises(InputError, match="built without audio"):
        model(torch.tensor([[2, 3]]), audio=torch.ones(1, 2, 5))
    with pytest.raises(TypeError, match="acoustic"):
        model(torch.tensor([[2, 3]]), acoustic=torch.ones(1, 2, 5))


def test_modality_dropout_hides_whole_modalities_in_training_only(model_name, new_pair):
    model, processor = new_pair(model_name)
    model.config.modality_dropout, shares = 0.3, []
    batch = {key: each.expand(400, *each.shape[1:]) for key, each in MMBertCollator(processor)(CLIPS[:1]).items()}
    model.fusion.register_forward_pre_hook(
        lambda _, given: shares.append(given[2]["audio"].mask.any(1).float().mean())
    )
    for is_training in (False, True):
        with torch.no_grad():
            model.train(is_training)(**lacking(batch, "labels"))
    assert shares == [1, pytest.approx(0.7, abs=0.07)]


def test_every_kind_of_target_is_tried():
    assert LABEL_OF.keys() == KINDS.keys()


@for_every_loss
def test_the_loss_is_the_mean_of_each_clips_own(pair):
    model, processor = pair
    clips, collate = labelled(CLIPS, model.config.target.task), MMBertCollator(processor)
    assert_close(model(**collate(clips)).loss, sum(model(**collate([clip])).loss for clip in clips) / len(clips))
