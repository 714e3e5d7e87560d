"""Conversations, turns and speakers in tables."""

import pytest
from support.clips import REAL_DATA, needs_real_data

import mm_bert
from mm_bert.data.access import column_of, iter_clips
from mm_bert.data.seen.clips import SeenClips
from mm_bert.data.seen.marks import marks_of

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")


def table(tmp_path, header, rows):
    (file := tmp_path / "talks.csv").write_text("\n".join([header, *rows]))
    return file


def calls(speaker_of):
    return [
        f"c{call},{turn},{speaker_of(call, turn)},said {call} {turn},-1" for call in range(20) for turn in range(4)
    ]


@pytest.mark.parametrize(
    "header", ["conversation,turn,speaker", "Dialogue_ID,Utterance_ID,Speaker", "call_id,timestamp,role"]
)
def test_the_usual_headers_are_found_and_a_conversation_stays_in_one_split(header, tmp_path):
    rows = calls(lambda call, turn: ["agent", "customer"][turn % 2])
    data = mm_bert.load_dataset(table(tmp_path, f"{header},text,label", rows))
    names = [set(column_of(clips, "conversation")) for clips in data.values()]
    assert sum(map(len, names)) == 20 and len(names) == 3
    assert [(clip["turn"], clip["speaker"]) for clip in iter_clips(data["test"])][:2] == [
        (0, "agent"),
        (1, "customer"),
    ]


def test_speakers_stay_in_one_split_too_where_that_can_be(tmp_path):
    rows = calls(lambda call, turn: f"p{call // 2}-{turn % 2}")
    data = mm_bert.load_dataset(table(tmp_path, "dialogue,turn,speaker,text,label", rows))
    assert [
        sum(len(set(column_of(clips, name))) for clips in data.values()) for name in ("speaker", "conversation")
    ] == [20, 20]


@pytest.mark.parametrize(
    "times", [("2026-01-02 09:00", "2026-01-01 10:00"), ("1:05", "0:59"), ("10", "9"), ("2.5", "2.25")]
)
def test_a_log_with_the_newest_line_first_is_put_in_order(times, tmp_path):
    clips = mm_bert.load_clips(table(tmp_path, "chat_id,timestamp,text", [f"a,{time},hi" for time in times]))
    assert clips[0]["turn"] > clips[1]["turn"]


@pytest.mark.parametrize("header", ["turn", "created_at"])
def test_a_turn_that_cannot_be_ordered_is_refused(header, tmp_path):
    with pytest.raises(mm_bert.InputError, match=r"line 3.*'1st of May'.*--columns turn="):
        mm_bert.load_clips(table(tmp_path, f"dialogue,{header},text", ["a,1,hi", "a,1st of May,ho"]))


def test_a_column_called_dialogue_may_hold_the_words(tmp_path):
    clips = mm_bert.load_clips(table(tmp_path, "dialogue,label", ["hi,1", "hi,2"]), columns={"text": "dialogue"})
    assert "conversation" not in clips.column_names


def test_unlabelled_turns_travel_with_the_next_label_and_need_no_split(tmp_path):
    rows = ["a,one,,", "a,two,1,train", "a,three,,", "a,four,,", "a,five,2,train", "a,six,,", "b,x,1,dev", "b,y,1,dev"]
    data = mm_bert.load_dataset(table(tmp_path, "dialogue,text,label,split", rows))
    for clips in (data["train"], mm_bert.load_dataset(dict(data))["train"]):
        carried = [[turn["text"] for turn in clip["unlabelled_turns"]] for clip in iter_clips(clips)]
        assert carried == [["one"], ["three", "four"]]


def test_given_splits_that_cut_a_conversation_are_named(tmp_path):
    rows = ["a,0,one,1,train", "a,1,two,1,dev"]
    with pytest.warns(mm_bert.InputWarning, match="cut 1 conversations apart"):
        mm_bert.load_dataset(table(tmp_path, "dialogue,turn,text,label,split", rows))


def test_files_that_number_their_dialogues_afresh_share_none(tmp_path):
    for split in ("train", "dev"):
        (tmp_path / f"{split}.csv").write_text(
            f"Dialogue_ID,Utterance_ID,text,label\n0,0,{split} a,1\n0,1,{split} b,1"
        )
    clips = mm_bert.load_clips([tmp_path / "train.csv", tmp_path / "dev.csv"])
    assert column_of(clips, "conversation") == ["train/0", "train/0", "validation/0", "validation/0"]


@needs_real_data
def test_iemocaps_table_loads_as_it_is():
    data = mm_bert.load_dataset(REAL_DATA / "iemocap/clips.csv", features={"audio": REAL_DATA / "iemocap/prosody.csv"})
    turn = next(turn for clip in iter_clips(data["test"]) for turn in clip["unlabelled_turns"])
    assert [len(clips) for clips in data.values()] == [5112, 646, 1622] and turn["audio"].shape == (1, 8)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("utterance_id", ["a_F9", "a_M1"]),
        ("turn", ["5", ""]),
    ],
)
def test_a_column_that_cannot_order_the_turns_leaves_it_to_the_rows(header, cells, tmp_path):
    file = table(tmp_path, f"call_id,{header},text", [f"a,{cell},hi" for cell in cells])
    with pytest.warns(mm_bert.InputWarning, match=f"rows' order is taken.*{header}"):
        assert column_of(mm_bert.load_clips(file), "turn") == [0, 1]
    with pytest.raises(mm_bert.InputError, match="must be a number or a time"):
        mm_bert.load_clips(file, columns={"turn": header})


def test_starts_order_the_turns_of_one_recording_and_not_separate_files(tmp_path):
    rows = ["a,1.wav,9,hi", "a,1.wav,2,ho", "b,2.wav,0.5,hi", "b,3.wav,0.1,ho"]
    clips = mm_bert.load_clips(table(tmp_path, "call_id,path,start,text", rows), modalities="text")
    assert column_of(clips, "turn") == [1, 0, 0, 1]


def test_a_timestamp_within_a_shared_recording_is_asked_about(tmp_path):
    file = table(tmp_path, "id,call_id,path,timestamp", ["x,a,1.wav,0", "y,a,1.wav,5"])
    with pytest.raises(mm_bert.InputError, match="start=timestamp"):
        mm_bert.load_clips(file)


def test_one_long_meeting_can_still_be_split_by_speaker(tmp_path):
    file = table(tmp_path, "path,start,speaker,text,label", [f"m.wav,{at},p{at % 5},said {at},-1" for at in range(20)])
    with pytest.warns(mm_bert.InputWarning, match="only 1.*--columns conversation="):
        assert len(mm_bert.load_dataset(file, modalities="text")) == 1
    assert len(mm_bert.load_dataset(file, modalities="text", columns={"conversation": ""})) == 3


def test_turns_with_no_split_are_not_lost_to_prediction(tmp_path):
    rows = ["a,one,,", "a,two,1,train", "b,three,1,dev", "b,four,,", "c,five,,"]
    clips = mm_bert.load_clips(table(tmp_path, "dialogue,text,label,split", rows))
    assert column_of(clips, "text") == ["one", "two", "three", "four", "five"]


def test_a_call_that_is_dealt_out_to_two_files_is_named(tmp_path):
    for split in ("train", "dev"):
        (tmp_path / f"{split}.csv").write_text(f"call_id,text,label\nc7,{split} a,1\nc7,{split} b,1")
    with pytest.warns(mm_bert.InputWarning, match="cut 1 conversations apart"):
        mm_bert.load_dataset([tmp_path / "train.csv", tmp_path / "dev.csv"])


def test_a_stock_greeting_neither_ties_calls_together_nor_makes_them_seen(tmp_path):
    greeting = "Thank you for calling the parcel service and how may I help you this fine day"
    rows = [f"c{call},agent,{greeting},1" for call in range(20)]
    rows += [f"c{call},customer,said {call} {turn},-1" for call in range(20) for turn in range(3)]
    data = mm_bert.load_dataset(table(tmp_path, "call_id,speaker,text,label", rows))
    assert [len(clips) for clips in data.values()] == [64, 8, 8]
    seen = SeenClips.of_splits(data)
    for split, count in (("test", 2), ("train", 64)):
        marks, names = marks_of(iter_clips(data[split])), column_of(data[split], "conversation")
        assert seen.with_their_groups(marks, names).sum() == count


def test_a_conversation_and_its_copy_share_a_split(tmp_path):
    rows = [f"{name}{call},said {call} {turn},-1" for name in "ab" for call in range(20) for turn in range(2)]
    data = mm_bert.load_dataset(table(tmp_path, "call_id,text,label", rows))
    assert sum(len(set(column_of(clips, "text"))) for clips in data.values()) == 40 and len(data) == 3
