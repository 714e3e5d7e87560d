"""Inputs from which no honest verdict can be made, and parts of an input that no model would use."""

import csv

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from support.clips import lacking, make_clips
from support.models import lively_model
from transformers import pipeline

import mm_bert
from mm_bert import InputError, InputWarning
from mm_bert.inference.inputs import as_input
from mm_bert.processing.report import WORDS_NOT_USED

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")

BLANK = ["", None, "   ", "\n\t\u00a0\u3000", "\u200b\ufeff"]
FOREIGN = ["фильм был очень хорош", "这部电影非常好看。"]
EMOJI = ["😀😀", "👍 !"]


@pytest.fixture(scope="module")
def scorer(classifier):
    return pipeline("multimodal-sentiment", model=classifier)


@pytest.mark.parametrize(("kind", "unreadable"), [("bert", BLANK + FOREIGN + EMOJI), ("roberta", BLANK + FOREIGN)])
def test_blank_or_unknown_text_gets_no_verdict_and_costs_no_other_its_own(kind, unreadable, backbones):
    predictor = mm_bert.Predictor(*lively_model("chfn", backbones[kind], modalities="text"))
    readable = ["good", "good 😀", ":)", "10/10", "the café"]
    results = predictor([{"text": text} for text in [*unreadable, *readable]])
    assert [each.scores is None for each in results] == [True] * len(unreadable) + [False] * len(readable)
    assert all(each.reason for each in results[: len(unreadable)])
    assert results[-1].scores == pytest.approx(predictor(readable[-1])[0].scores, abs=1e-5)


def test_a_byte_level_tokenizer_reads_emoji(backbones):
    [result] = mm_bert.Predictor(*lively_model("chfn", backbones["roberta"], modalities="text"))("😀😀")
    assert result.scores is not None and result.warnings == []


def test_spaces_alone_give_a_reason_and_a_call_in_an_unknown_language_is_refused(scorer):
    result = scorer("   ")
    assert (result["score"], result["label"]) == (None, None) and "blank" in result["reason"]
    with pytest.raises(InputError, match="does not know 100% of the letters"):
        scorer(FOREIGN)


def test_a_voice_is_scored_without_words_that_cannot_be_read(model_name, backbone):
    model, processor = lively_model(model_name, backbone)
    predictor, clip = mm_bert.Predictor(model, processor), make_clips([4])[0]
    results = [predictor(clip | {"text": text})[0] for text in ("  ", "😀 😀 😀 😀", FOREIGN[0])]
    assert [(each.missing, each.warnings) for each in results] == [(["text"], [WORDS_NOT_USED])] * 3
    assert [each.scores for each in results] == pytest.approx([results[0].scores] * 3)
    [louder] = predictor(clip | {"text": " ", "audio": clip["audio"] + 1})
    assert louder.scores != pytest.approx(results[0].scores, abs=1e-4)

    model.config.ignored_modalities = ["audio"]
    results = predictor([clip | {"text": " "}, lacking(clip, "vision") | {"text": " "}])
    assert [each.scores is None for each in results] == [False, True]


def test_a_model_of_voice_alone_needs_a_voice_and_no_words(backbone):
    predictor, clip = mm_bert.Predictor(*lively_model("late", backbone, modalities="audio")), make_clips()[0]
    heard, silent = predictor([clip | {"text": " "}, lacking(clip, "audio")])
    assert heard.scores is not None and (heard.missing, heard.warnings) == ([], [])
    assert silent.scores is None and "no voice" in silent.reason


def test_metrics_still_get_a_score_for_every_clip(scorer):
    with pytest.warns(InputWarning, match="'1' is blank"):
        scores = mm_bert.predict(scorer.model, scorer.processor, [{"text": "good"}, {"text": " "}])
    assert scores.sum(axis=1) == pytest.approx([1, 1])


def test_such_a_row_of_a_table_fails_alone(classifier, cli, tmp_path):
    table, output = tmp_path / "rows.csv", tmp_path / "scores.csv"
    table.write_text(f"id,text\na,good\nb,  \nc,{FOREIGN[0]}\nd,😀\ne,bad\n", encoding="utf-8")
    status, _, errors = cli("predict", classifier, table, "--output", output)
    assert status == 1 and "3 of 5 inputs could not be scored: 'b', 'c', 'd'" in errors
    rows = list(csv.DictReader(output.read_text(encoding="utf-8-sig").splitlines()))
    assert [bool(row["score"]) for row in rows] == [not row["problem"] for row in rows] == [1, 0, 0, 0, 1]
    assert cli("predict", classifier, table, "--skip-failed")[0] == 0


def test_a_blank_transcript_is_no_transcript():
    assert as_input({"path": "call.wav", "text": " "}, {})["text"] is None


@pytest.mark.parametrize("key", ["text_pair", "context", "audio_path", "Text"])
def test_an_unknown_key_is_an_error(key, scorer, demo):
    for given in ({"text": "good"}, {"path": "call.wav"}, demo["test"][0]):
        with pytest.raises(InputError, match=f"not be used: '{key}'.*known keys are 'id', 'text'"):
            scorer([given | {key: "bad"}])


@pytest.mark.filterwarnings("error::mm_bert.InputWarning")
def test_our_own_datasets_and_their_rows_pass_with_their_extra_labels(scorer):
    rows = [{"text": "good", "label": 1, "arousal": 0.5}, {"text": "bad", "label": -1, "arousal": None}]
    clips, expected = mm_bert.load_clips(rows, extra_labels=["arousal"]), scorer(["good", "bad"])
    for given in (clips, list(clips), list(clips.with_format("numpy")), clips.to_pandas()):
        assert [each["score"] for each in scorer(given)] == pytest.approx([each["score"] for each in expected])


@pytest.mark.parametrize(
    "table", [pd.DataFrame, Dataset.from_dict, lambda columns: Dataset.from_dict(columns).to_iterable_dataset()]
)
def test_the_unused_columns_of_a_table_are_named(table, scorer):
    with pytest.warns(InputWarning, match="columns were not used: 'context'"):
        assert list(scorer(table({"text": ["good"], "context": ["bad"]}))) == scorer(["good"])


def test_a_row_with_an_audio_column_may_have_other_columns():
    row = {"speech": {"array": np.zeros(1600), "sampling_rate": 16000, "path": None}, "accent": "Scottish"}
    with pytest.warns(InputWarning, match="columns were not used: 'accent'"):
        assert as_input(row, {})["recording"].source.rate == 16000
