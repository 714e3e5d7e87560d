import numpy as np
import pytest
from datasets import Dataset
from support.clips import lacking, make_clips
from support.models import assert_close, lively_model, scores_of

import mm_bert
from mm_bert import InputError
from mm_bert.hub.loading import load_trained
from mm_bert.inference import batching


def test_scores_keep_the_order_of_the_clips_across_windows_and_batches(model_name, backbone, monkeypatch):
    monkeypatch.setattr(batching, "WINDOW_CLIPS", 50)
    monkeypatch.setattr("mm_bert.inference.scoring.token_budget", lambda *_: 60)
    model, processor = lively_model(model_name, backbone)
    clips = make_clips(np.random.default_rng(0).integers(1, 25, 150))
    expected = scores_of(model, processor, clips)
    assert_close(mm_bert.predict(model.train(), processor, clips), expected)
    assert model.training
    as_lists = [{key: np.asarray(value).tolist() for key, value in clip.items()} for clip in clips]
    assert_close(mm_bert.predict(model, processor, Dataset.from_list(as_lists)), expected)


def test_each_module_is_told_of_evaluation_and_gets_its_own_mode_back(backbone, monkeypatch):
    model, processor = lively_model("chfn", backbone)
    model.train().backbone.eval()
    before, told, set_mode = [module.training for module in model.modules()], [], model.head.train
    monkeypatch.setattr(model.head, "train", lambda mode: told.append(mode) or set_mode(mode))
    mm_bert.predict(model, processor, make_clips())
    assert told == [False, True]
    assert [module.training for module in model.modules()] == before


def test_a_very_long_clip_gets_a_batch_of_its_own():
    window = [{"input_ids": np.zeros(9), "audio": np.zeros((frames, 1))} for frames in (60, 50_000, 40, 50)]
    assert list(batching.batches_by_length(window, 384)) == [[0, 2, 3], [1]]


def test_a_clip_past_the_limit_is_refused_before_any_is_scored(backbone, monkeypatch):
    monkeypatch.setattr("mm_bert.inference.scoring.score_encoded", None)
    clips = [*make_clips(), {"id": "long", "text": "good", "audio": np.ones((60_001, 5))}]
    with pytest.raises(InputError, match="audio of clip 'long' has 60001 rows, past the limit"):
        mm_bert.predict(*lively_model("chfn", backbone), clips)


def test_no_clips_give_no_scores(backbone):
    assert mm_bert.predict(*lively_model("chfn", backbone), []).shape == (0,)


def test_a_modality_that_the_data_lacks_must_be_left_out_on_purpose(backbone):
    pair = lively_model("chfn", backbone)
    silent = [lacking(clip, "audio") for clip in make_clips()]
    with pytest.raises(InputError, match="no column 'audio'"):
        mm_bert.predict(*pair, silent)
    assert_close(mm_bert.predict(*pair, make_clips(), without=["audio"]), scores_of(*pair, silent))


def test_another_kind_of_row_is_refused(trained, demo):
    model, processor = load_trained(str(trained))
    processor.row_kinds["audio"] = "word"
    with pytest.raises(InputError, match="holds frames, but the model was trained on one row for each word"):
        mm_bert.predict(model, processor, demo["test"])


@pytest.mark.parametrize("kind", ["bert", "roberta"])
@pytest.mark.parametrize("text", ["这部电影非常好看", "фильм был очень хорош"])
def test_an_unknown_language_is_refused(backbones, kind, text):
    pair = lively_model("chfn", backbones[kind], modalities="text")
    with pytest.raises(InputError, match=r"column 'text' \(clips 'a'\)"):
        mm_bert.predict(*pair, [{"id": "a", "text": text}])
    with pytest.warns(mm_bert.InputWarning, match="language of clips '9'"):
        mm_bert.predict(*pair, [{"text": "the café was good"}] * 9 + [{"text": text}])


def test_a_datasets_own_transform_is_applied(trained, small_demo):
    pair, clips = load_trained(str(trained)), small_demo["test"]
    transformed = clips.with_transform(lambda batch: batch | {"audio": [None] * len(batch["text"])})
    assert_close(mm_bert.predict(*pair, transformed), mm_bert.predict(*pair, clips, without=["audio"]))
