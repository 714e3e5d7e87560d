"""`--by-speaker` on a table of turns, and the files of scores when they are read again."""

import csv
import json
import sys

import pytest

import mm_bert
from mm_bert.data.access import column_of

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
TURNS = [
    "a,north,Agent,0,1,the film was good",
    "b,south,Agent,0,2,good",
    "a,north,Customer,1,3,bad film",
    "a,north,agent,3,6,bad bad",
]
CUES = "WEBVTT\n\n00:00.000 --> 00:03.000\n<v Ann>the film was good\n\n00:04.000 --> 00:06.000\n<v Bo>bad film\n"


def table(tmp_path, times="start,end"):
    (file := tmp_path / "turns.csv").write_text("\n".join([f"call_id,team,speaker,{times},text", *TURNS]))
    return file


def lines_of(out):
    return [json.loads(line) for line in out.splitlines()]


def rows_in(file):
    return list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))


def with_labels(file):
    header, *lines = file.read_text(encoding="utf-8-sig").splitlines()
    file.write_text("\n".join([f"{header},label", *(f"{line},1" for line in lines)]))
    return file


@pytest.mark.parametrize(
    ("times", "talk_times", "share"), [("start,end", [4, 2, 2], 1 / 4), ("x,y", [None] * 3, 1 / 2)]
)
def test_each_speaker_of_each_conversation_has_a_row(cli, classifier, tmp_path, times, talk_times, share):
    file = table(tmp_path, times)
    turns, lines = (lines_of(cli("predict", classifier, file, *more)[1]) for more in ([], ["--by-speaker"]))
    assert [(each["id"], each["speaker"]) for each in lines] == [("a", "Agent"), ("a", "Customer"), ("b", "Agent")]
    assert [each["talk_time"] for each in lines] == talk_times
    first, *_, last = (each["probabilities"]["positive"] for each in turns)
    assert lines[0]["probabilities"]["positive"] == pytest.approx(share * first + (1 - share) * last)


def test_a_spreadsheet_keeps_the_columns_that_describe_a_conversation(cli, classifier, tmp_path, monkeypatch):
    command = ("predict", classifier, table(tmp_path, "x,y"), "--by-speaker")
    cli(*command, "--output", output := tmp_path / "scores.csv")
    rows = rows_in(output)
    assert [(row["team"], row["talk_time"]) for row in rows] == [("north", ""), ("north", ""), ("south", "")]
    assert rows[0]["transcript"] == "the film was good bad bad" and "x" not in rows[0]
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True)
    assert "Customer: talks for 1 turn," in (out := cli(*command)[1]) and "worst: bad film" in out


def test_a_file_with_a_row_for_each_speaker_can_be_labelled_and_read(cli, classifier, tmp_path):
    cli("predict", classifier, table(tmp_path), "--by-speaker", "--output", output := tmp_path / "scores.csv")
    clips = mm_bert.load_clips(with_labels(output))
    assert column_of(clips, "id") == ["a@Agent", "a@Customer", "b@Agent"] and column_of(clips, "label") == [1] * 3
    assert column_of(clips, "group") == ["a", "a", "b"] and "conversation" not in clips.column_names


def test_a_call_centres_own_talk_time_and_score_are_not_taken_for_ours(tmp_path):
    (file := tmp_path / "calls.csv").write_text("speaker,talk_time,text,score\nAnn,61,good,2\nBo,5,bad,-1")
    assert column_of(mm_bert.load_clips(file), "label") == [2, -1]


def test_the_predictor_and_a_stream_take_subtitles(classifier, tmp_path):
    (file := tmp_path / "call.vtt").write_text(CUES)
    predictor = mm_bert.Predictor.from_pretrained(classifier)
    [whole] = predictor(str(file))
    assert [(each.speaker, each.text) for each in whole.utterances] == [
        ("Ann", "the film was good"),
        ("Bo", "bad film"),
    ]
    sentence, streamed = predictor.stream(iter(["bad film", {"id": 7, "path": file}]))
    assert streamed.to_dict() == {"id": 7} | whole.to_dict()
    assert sentence.scores == pytest.approx(whole.utterances[1].scores, abs=1e-5)
