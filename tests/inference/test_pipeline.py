import pandas as pd
import pytest
from support.clips import ROOT, lacking
from transformers import pipeline

import mm_bert
from mm_bert import InputError, InputWarning
from mm_bert.inference.pipeline import sentiment_label


@pytest.fixture(scope="module")
def scorer(trained):
    return pipeline("multimodal-sentiment", model=str(trained))


def scores(results):
    return pytest.approx([result["score"] for result in results], abs=1e-5)


@pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
def test_a_clip_a_list_and_a_dataset_give_the_same_results(scorer, small_demo):
    dataset = small_demo["test"]
    expected = mm_bert.predict(scorer.model, scorer.processor, dataset).tolist()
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
    assert [sentiment_label(score, mm_bert.CHFNConfig()) for score in (-0.6, 0.4, 2)] == [
        "negative",
        "neutral",
        "positive",
    ]
    stars = mm_bert.CHFNConfig(label_range=(1, 5))
    assert [sentiment_label(score, stars) for score in (2, 3.1, 4)] == ["negative", "neutral", "positive"]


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
