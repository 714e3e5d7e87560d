from itertools import islice

import pandas as pd
import pytest
from support.clips import ROOT, lacking
from support.models import assert_close
from transformers import pipeline

import mm_bert
from mm_bert import InputError, InputWarning
from mm_bert.inference.predictor import STREAMED_AT_ONCE


@pytest.fixture(scope="module")
def scorer(trained):
    return pipeline("multimodal-sentiment", model=str(trained))


def scores(results):
    return pytest.approx([result["score"] for result in results], abs=1e-5)


@pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
def test_a_clip_a_list_and_a_dataset_give_the_same_results(scorer, small_demo):
    dataset = small_demo["test"]
    expected = mm_bert.predict(scorer.model, scorer.processor, dataset).clip(-3, 3).tolist()
    assert expected == scores(scorer(dataset)) and expected == scores(scorer(clip for clip in dataset))
    assert scorer(dataset[0]).keys() == {"id", "score", "label"}

    mixed = [dataset[0], lacking(dataset[1], "audio"), "the film was good", dataset[2]]
    batched = scorer(mixed, batch_size=3)
    assert [scorer(clip)["score"] for clip in mixed] == scores(batched)
    assert [result.get("missing") for result in batched] == [None, ["audio"], ["audio", "vision"], None]
    assert scorer([]) == []


def test_words_alone_are_scored_with_a_warning(scorer):
    with pytest.warns(InputWarning, match="without audio and vision"):
        assert scorer("the film was wonderful")["missing"] == ["audio", "vision"]


def test_labels_follow_the_models_scale():
    for config, scores in [
        (mm_bert.CHFNConfig(), (-0.6, 0.4, 2)),
        (mm_bert.CHFNConfig(label_range=(1, 5)), (2, 3.1, 4)),
    ]:
        assert [config.target.result(score)["label"] for score in scores] == ["negative", "neutral", "positive"]


def test_a_saved_pipeline_opens_again(scorer, demo, tmp_path):
    scorer.save_pretrained(tmp_path)
    reopened = pipeline("multimodal-sentiment", model=str(tmp_path))
    assert [reopened(demo["test"][0])["score"]] == scores([scorer(demo["test"][0])])


def test_wrong_input_is_named(scorer, demo):
    for wrong in ({"sentence": "good"}, [3], demo):
        with pytest.raises(InputError, match="'text'"):
            scorer(wrong)


@pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
def test_a_dataframe_is_scored_by_its_rows(scorer):
    texts = ["the film was good", "the film was bad", "well"]
    assert scorer(pd.DataFrame({"text": texts, "other": 1})) == scorer(texts)


@pytest.mark.parametrize("name", ["{folder}", "calls/", "./calls", "clips.csv"])
def test_the_name_of_a_folder_or_table_is_not_scored_as_words(scorer, tmp_path, name):
    with pytest.raises(InputError, match="names a folder or a data file"):
        scorer(name.format(folder=tmp_path))


@pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
def test_the_cards_task_gives_the_score_itself_even_for_format_1():
    folder = str(ROOT / "tests/fixtures/saved_models/format-1-chfn")
    own, stock = (pipeline(task, model=folder) for task in ("multimodal-sentiment", "text-classification"))
    assert stock("the film was bad")[0]["score"] == pytest.approx(own("the film was bad")["score"], abs=1e-5)


def test_a_generator_is_streamed(scorer, demo):
    clip, taken = demo["test"][0], []

    def endless():
        while True:
            taken.append(1)
            yield clip

    results = list(islice(scorer(endless()), 300))
    assert len(taken) == 2 * STREAMED_AT_ONCE
    assert_close([each["score"] for each in results], [scorer(clip)["score"]] * 300)


def test_truncation_and_padding_are_as_for_a_tokenizer(scorer, demo):
    clip = demo["test"][0]
    long = clip | {"text": "good " * 100, "words": None}
    with pytest.warns(InputWarning, match="cut"):
        short, cut = scorer([clip, long], padding="max_length")
    assert "warnings" not in short and cut["warnings"] == ["The text was cut at 66 tokens."]
    assert scorer(long, truncation=True).keys() == {"id", "score", "label"}
    assert_close(scorer(long, truncation=True, max_length=5)["score"], scorer(long | {"text": "good " * 3})["score"])
    with pytest.raises(mm_bert.InputError, match="truncation=True"):
        scorer(long, truncation=False)


def test_the_predictor_gives_the_same_results_typed(scorer, trained, demo):
    predictions = mm_bert.Predictor.from_pretrained(trained)(demo["test"])
    assert [each.to_dict() for each in predictions] == scorer(demo["test"])
    assert predictions[0].id == demo["test"][0]["id"] and predictions[0].missing == []
