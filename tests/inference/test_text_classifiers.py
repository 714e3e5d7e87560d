import json
from functools import cache

import pytest
from support.classifiers import KINDS, save_tiny_classifier
from transformers import AutoModelForSequenceClassification, pipeline

import mm_bert
from mm_bert import InputError, InputWarning
from mm_bert.models import text_classifier

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")

# Two of one length, capitals, odd spacing, and an end token within the text.
TEXTS = [
    "the film was good",
    "the film was bad.",
    "bad film was good",
    "BAD FILM",
    " the  film\nwas good ",
    "bad </s> a",
]
LONG = "the film was good " * 40


@pytest.fixture(scope="module")
def folder_of(backbones, tmp_path_factory):
    return cache(lambda kind: save_tiny_classifier(kind, tmp_path_factory.mktemp(kind), backbones))


def ours(folder, **arguments):
    return pipeline("multimodal-sentiment", model=folder, **arguments)


def stock_scores(folder, texts, **options):
    results = pipeline("text-classification", model=folder, top_k=None)(texts, **options)
    return [pytest.approx({each["label"]: each["score"] for each in result}, abs=1e-5) for result in results]


@pytest.mark.parametrize("kind", KINDS)
def test_probabilities_are_those_of_the_stock_pipeline(kind, folder_of):
    *results, blank, cut = ours(folder_of(kind))([*TEXTS, " ", LONG], max_length=30)
    expected = stock_scores(folder_of(kind), [*TEXTS, LONG], truncation=True, max_length=30)
    assert [each["probabilities"] for each in [*results, cut]] == expected
    assert "The text was cut at 30 tokens." in cut["warnings"] and blank["score"] is None


@pytest.mark.parametrize(("kind", "limit"), [("longformer", 64), ("bertweet", 64), ("gpt2", 66), ("bart", 66)])
def test_long_text_is_cut_where_the_positions_end(kind, limit, folder_of):
    with pytest.warns(InputWarning, match=f"cut at {limit} tokens"):
        result = ours(folder_of(kind))(LONG)
    assert [result["probabilities"]] == stock_scores(folder_of(kind), [LONG], truncation=True, max_length=limit)


@pytest.mark.parametrize("kind", ["t5", "xlnet"])
def test_a_model_without_positions_reads_long_text_whole_up_to_a_bound(kind, folder_of, monkeypatch):
    scorer = ours(folder_of(kind))
    for options in ({}, {"truncation": True}):  # T5's tokenizer has a limit of its own
        assert [scorer(LONG, **options)["probabilities"]] == stock_scores(folder_of(kind), [LONG], **options)
    monkeypatch.setattr(text_classifier, "MOST_TOKENS", 100)
    assert "The text was cut at 100 tokens." in ours(folder_of(kind))(LONG)["warnings"]


def test_a_tokenizer_that_cuts_the_start_keeps_the_end(folder_of):
    scorer = ours(folder_of("bert"))
    scorer.processor.tokenizer.truncation_side = "left"
    assert scorer(LONG + "bad", max_length=4)["probabilities"] == scorer("good bad")["probabilities"]


@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        (["LABEL_0", "LABEL_1"], ["LABEL_0", "LABEL_1"]),
        (["negativo", "POSITIVO"], ["negativo", "POSITIVO"]),
        (["Bearish", "neutral", "bullish"], ["Bearish", "neutral", "bullish"]),
        (["NEGATIVE", "POSITIVE"], ["negative", "positive"]),
    ],
)
def test_any_labels_are_classes(labels, shown, backbones, tmp_path, cli):
    folder = save_tiny_classifier("bert", tmp_path, backbones, id2label=dict(enumerate(labels)))
    result = json.loads(cli("predict", folder, "--text", "good")[1])
    assert list(result["probabilities"]) == shown and result["label"] == max(shown, key=result["probabilities"].get)


@pytest.mark.parametrize(
    ("fields", "key"),
    [
        ({"num_labels": 3, "problem_type": "multi_label_classification"}, "probabilities"),
        ({"num_labels": 1}, "probabilities"),
        ({"num_labels": 1, "problem_type": "regression"}, "scores"),
        ({"num_labels": 2, "problem_type": "regression"}, "scores"),
    ],
)
def test_outputs_mean_what_they_mean_to_the_stock_pipeline(fields, key, backbones, tmp_path, cli):
    folder = save_tiny_classifier("bert", tmp_path / "model", backbones, **fields)
    found = {name: score for name, score in ours(folder)("good")[key].items() if name != "not LABEL_0"}
    assert [found] == stock_scores(folder, ["good"])
    cli("predict", folder, "--text", "good", "--text", " ", "--output", tmp_path / "scores.jsonl")
    rows = map(json.loads, (tmp_path / "scores.jsonl").read_text().splitlines())
    assert [row["score_LABEL_0"] for row in rows] == [pytest.approx(found["LABEL_0"], abs=1e-4), None]


def test_a_classifier_may_be_given_loaded_and_saved_again(folder_of, tmp_path):
    folder = folder_of("bertweet")
    ours(AutoModelForSequenceClassification.from_pretrained(folder), tokenizer=folder).save_pretrained(tmp_path)
    assert [each["probabilities"] for each in ours(str(tmp_path))(TEXTS)] == stock_scores(folder, TEXTS)


def test_a_checkpoint_may_name_a_class_of_its_own_but_an_encoder_is_no_classifier(backbones, tmp_path):
    folder = save_tiny_classifier("bert", tmp_path, backbones, id2label={0: "spam", 1: "ham"})
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"architectures": ["MySpamFilter"]}))
    assert [ours(folder)("good")["probabilities"]] == stock_scores(folder, ["good"])
    with pytest.raises(InputError, match="holds no trained"):
        ours(backbones["bert"])


def test_a_slow_tokenizer_gives_each_token_its_words_row(folder_of):
    processor = mm_bert.MMBertProcessor.from_pretrained(folder_of("bertweet"), audio_dim=1, word_aligned=True)
    assert processor("so a bad", audio=[[1], [2], [3]])["audio"][0, :, 0].tolist() == [0, 1, 1, 2, 3, 3, 3, 0]


@pytest.mark.parametrize("kind", ["bertweet", "t5", "xlnet", "bert"])
def test_each_kind_of_tokenizer_tells_what_it_does_not_know(kind, folder_of):
    results = ours(folder_of(kind))(["😀😀!", "фильм был хорош.", "good 😀", "!"])
    assert [each["score"] is None for each in results] == [True, True, False, False]
