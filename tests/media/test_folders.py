"""From a folder of recordings to a model, and to a spreadsheet."""

import csv
import json
import shutil
from functools import partial

import numpy as np
import pytest
import torch
from python_calamine import CalamineWorkbook
from support.clips import QUICK
from support.recordings import SPEECH, silence, write_recording
from transformers import AutoModelForSequenceClassification, pipeline

import mm_bert
from mm_bert import InputWarning
from mm_bert.hub.loading import load_trained
from mm_bert.inference.recordings import RecordingScorer
from mm_bert.media.words import Whisper

CALL = np.concatenate([SPEECH, silence(9), SPEECH / 2, silence(9)])  # 25 s


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """Each of four speakers has a call and a short clip in each class's folder."""
    folder = tmp_path_factory.mktemp("classes")
    for speaker in range(4):
        for name, level in {"loud": 1, "quiet": 0.1}.items():
            for kind, sound in {"call": CALL, "clip": SPEECH}.items():
                write_recording(
                    folder / name / f"s{speaker}_{kind}.wav", sound * level * (1 - speaker / 20), rate=8000
                )
    (folder / "notes.txt").write_text("recorded in March")
    return folder


@pytest.fixture(scope="module")
def model(classes, backbone, extractors, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    mm_bert.train(classes, folder, backbone=backbone, extractors=extractors, speaker_pattern="^(s.)_", **QUICK)
    return folder


def rows_in(file):
    if file.suffix == ".jsonl":
        return [json.loads(line) for line in file.read_text().splitlines()]
    if file.suffix == ".csv":
        return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
    header, *rows = CalamineWorkbook.from_path(file).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_a_call_trains_through_its_utterances_and_is_judged_whole(model, classes, cli):
    results = json.loads((model / "metrics.json").read_text())
    assert results["data"]["clips"] == {"train": 12, "validation": 6, "test": 6}
    assert results["test"]["per_class"]["loud"]["support"] == 2
    report = json.loads(cli("evaluate", model, classes, "--speaker-pattern", "^(s.)_", "--json")[1])
    assert report["clips"] == 4 and report["confusion"] == results["test"]["confusion"]


def test_unknown_speakers_are_said_to_cross_the_splits(classes, extractors):
    with pytest.warns(InputWarning, match="speakers are unknown.*--speaker-pattern"):
        mm_bert.load_dataset(classes, extractors=extractors, word_times=False)


def test_the_audiofolder_layouts(extractors, tmp_path):
    for index, place in enumerate(["train/1", "train/2", "test/1"]):
        write_recording(tmp_path / place / "a.wav", SPEECH[: 8000 + index])
    load = partial(mm_bert.load_clips, tmp_path, extractors=extractors, word_times=False)
    assert dict(zip(load()["id"], load()["label"], strict=True)) == {
        "test/1/a.wav": "1",
        "train/1/a.wav": "1",
        "train/2/a.wav": "2",
    }
    for split in ("train", "test"):
        (tmp_path / split / "metadata.csv").write_text(f"file_name,text,label\n1/a.wav,good,{split}ing")
    assert sorted(load()["label"]) == ["testing", "training"]


def test_a_recording_scores_alike_alone_in_a_folder_in_a_table_and_loaded(model, tmp_path, cli):
    file, table = write_recording(tmp_path / "calls" / "deep" / "a.wav", CALL), tmp_path / "calls.csv"
    table.write_text("path\ncalls/deep/a.wav")
    alone, *others = (json.loads(cli("predict", model, each)[1]) for each in (file, tmp_path / "calls", table))
    predictor = mm_bert.Predictor.from_pretrained(model)
    [loaded] = predictor(mm_bert.load_clips(table, extractors=predictor.processor.extractors))
    assert len(alone["utterances"]) == len(loaded.utterances) == 2
    assert [each["score"] for each in (*others, loaded.to_dict())] == pytest.approx([alone["score"]] * 3, abs=1e-5)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_a_row_for_each_file_with_its_columns_or_its_fault(model, tmp_path, cli, suffix):
    write_recording(tmp_path / "a.wav")
    write_recording(tmp_path / "hush.wav", silence(30), rate=8000)
    (tmp_path / "bad.wav").write_bytes(b"RIFF" * 99)
    table, output = tmp_path / "calls.csv", tmp_path / f"scores{suffix}"
    table.write_text("id,path,score,note\n-3g5yACwYnA,a.wav,4,=1+1\nb,bad.wav,2,\nc,hush.wav,1,'+x")
    assert cli("predict", model, table, "--output", output)[0] == 1
    good, bad, hush = rows_in(output)
    assert good["transcript"] and good["prediction"] in ("loud", "quiet") and good["input_score"] == "4"
    assert "bad.wav is damaged" in bad["problem"] and "Nobody speaks" in hush["problem"] and not hush["score"]
    assert (good["id"], good["note"]) == (("'-3g5yACwYnA", "'=1+1") if suffix == ".csv" else ("-3g5yACwYnA", "=1+1"))
    assert mm_bert.load_clips(output, columns={"text": "note", "path": "", "label": ""})[0]["id"] == "-3g5yACwYnA"
    assert "--overwrite" in cli("predict", model, table, "--output", output)[2]
    assert sorted(file.name for file in tmp_path.glob("*scores*")) == [output.name]


def test_a_stopped_job_goes_on(model, classes, tmp_path, cli, monkeypatch):
    folder, calls, real = shutil.copytree(classes / "loud", tmp_path / "loud"), [], RecordingScorer.stretches

    def counted(*given, **options):
        calls.append(given[1]["id"])
        if len(calls) == 4:
            raise KeyboardInterrupt
        return real(*given, **options)

    monkeypatch.setattr(RecordingScorer, "stretches", counted)
    command = ("predict", model, folder, "--utterances", "--output", folder / "scores.jsonl")
    assert cli(*command)[0] == 130 and not (folder / "scores.jsonl").exists()
    assert cli(*command)[0] == 0 and len(calls) == 9
    resumed = rows_in(folder / "scores.jsonl")
    assert cli(*command, "--overwrite")[0] == 0 and rows_in(folder / "scores.jsonl") == resumed and len(resumed) == 12


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".srt", "1\r\n00:00:00,100 --> 00:00:03,000\r\nAnna: so <i>good</i>\r\n\r\n"
         "2\r\n00:00:05,000 --> 00:00:06,000\r\n[music]\r\n\r\n"
         "3\r\n00:00:12,500 --> 00:00:15,000\r\nBo: bad\r\nfilm\r\n"),
        (".vtt", "WEBVTT\n\n00:00.100 --> 00:03.000\n<v Anna>so good\n\n00:12.500 --> 00:15.000\n<v Bo>bad film\n"),
    ],
)  # fmt: skip
def test_subtitles_give_words_times_and_speakers(model, tmp_path, cli, suffix, content):
    (tmp_path / f"talk{suffix}").write_text(content, encoding="utf-8-sig", newline="")
    result = json.loads(cli("predict", model, write_recording(tmp_path / "talk.wav", CALL))[1])
    found = [[each[key] for key in ("start", "end", "speaker", "text")] for each in result["utterances"]]
    assert found == [[0.1, 3, "Anna", "so good"], [12.5, 15, "Bo", "bad film"]]
    assert mm_bert.load_clips(tmp_path / f"talk{suffix}")["text"] == ["so good", "bad film"]


def test_each_side_of_a_call_is_scored(model, tmp_path, cli):
    file = write_recording(tmp_path / "call.wav", np.stack([0 * SPEECH, SPEECH]))
    left, right = map(json.loads, cli("predict", model, file, "--channel", "each")[1].splitlines())
    assert (left["channel"], left["score"]) == (0, None) and right == json.loads(
        cli("predict", model, file, "--channel", 1)[1]
    )


def test_hiss_has_no_score(model):
    hiss = np.random.default_rng(0).normal(0, 0.1, 48000)
    result = pipeline("multimodal-sentiment", model=str(model))({"raw": hiss, "sampling_rate": 16000})
    assert result["score"] is None and "Nobody speaks" in result["reason"]


def test_another_language_is_not_read_as_the_models(model, classifier, extractors, monkeypatch):
    monkeypatch.setattr(Whisper, "transcribe", lambda *_: ("sehr gut", "de"))
    speech, words_alone = {"raw": SPEECH, "sampling_rate": 16000}, mm_bert.Predictor.from_pretrained(classifier)
    words_alone.processor.extractors = {"transcriber": extractors["transcriber"]}
    [heard], [unread] = mm_bert.Predictor.from_pretrained(model)(speech), words_alone(speech)
    assert heard.missing == ["text"] and "'de'" in heard.warnings[0] and heard.utterances[0].text == "sehr gut"
    assert unread.scores is None and "'de'" in unread.reason


def test_a_text_classifier_scores_as_in_transformers_and_says_that_it_has_words_alone(classifier, cli):
    [theirs] = pipeline("text-classification", model=classifier)("the film was good")
    ours = pipeline("multimodal-sentiment", model=classifier)("the film was good")
    assert (ours["label"], ours["score"]) == (theirs["label"].lower(), pytest.approx(theirs["score"]))
    assert "Only the words" in ours["warnings"][0]
    assert json.loads(cli("predict", classifier, "--text", "the film was good")[1]) == ours | {"id": "0"}


def test_a_text_classifier_can_start_a_model(classifier, small_demo, tmp_path):
    mm_bert.train(small_demo, tmp_path / "model", init_from=classifier, **QUICK | {"learning_rate": 0.0, "epochs": 1})
    theirs, ours = (
        AutoModelForSequenceClassification.from_pretrained(classifier),
        load_trained(str(tmp_path / "model"))[0],
    )
    assert torch.equal(
        ours.backbone.encoder.layer[0].output.dense.weight, theirs.bert.encoder.layer[0].output.dense.weight
    )
