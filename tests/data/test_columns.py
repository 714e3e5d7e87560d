"""No column that matters is dropped in silence."""

import pytest

from mm_bert import InputError, inspect_dataset, load_clips, load_dataset
from mm_bert.data.corpus import ReadOptions
from mm_bert.data.tables.table import read_table


@pytest.fixture
def table(tmp_path):
    def write(header, *rows):
        (tmp_path / "clips.csv").write_text("\n".join([header, *rows]))
        return tmp_path / "clips.csv"

    return write


def groups_by_split(path, **options):
    return [set(split["group"]) for split in load_dataset(path, **options).values()]


@pytest.mark.parametrize(
    "header", ["video", "participant", "Subject", "actor", "speaker_name", "Speaker ID", "VideoID"]
)
def test_each_spelling_of_a_speaker_groups_and_beats_a_studys_condition(table, header):
    path = table(f"group,{header},text,label", *(f"c{n % 2},s{n % 10},good {n},{n % 3 - 1}" for n in range(60)))
    assert [len(groups) for groups in groups_by_split(path)] == [8, 1, 1]


def test_a_speaker_typed_in_two_cases_stays_in_one_split(table):
    path = table("speaker,text,label", *(f"{'sS'[n // 30]}{n % 30},good {n},{n % 3 - 1}" for n in range(60)))
    assert sum(len({name.lower() for name in groups}) for groups in groups_by_split(path)) == 30


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("StartTime,EndTime", '"00:00:04,000","00:00:09,500"'),
        ("Start (s),End (s)", "4,9.5"),
        ("start_ms,end_ms", "4000,9500"),
        ("begin,stop", "0:04,0:09.5"),
        ("onset,offset", "4,9.5"),
        ("start,duration", "4,5.5"),
        ("offset,duration", "4,5.5"),
    ],
)
def test_each_spelling_of_the_times_is_read(table, header, cells):
    recording = read_table(table(f"path,{header}", f"a.wav,{cells}"), ReadOptions()).clips[0].recording
    assert (recording.start, recording.end) == (4, 9.5)


@pytest.mark.parametrize("time", ["00:00:05:12", "00:00:05;12", "1:75", "0:61:00", "1.5:30", "2027-01-02 10:00"])
def test_a_time_that_is_no_clock_time_is_refused(table, time):
    with pytest.raises(InputError, match="line 2: 'start' is .* neither seconds nor a time"):
        load_clips(table("path,text,start", f"a.wav,good,{time}"), modalities="text")


def test_a_transcription_is_the_text(table):
    assert load_clips(table("file_name,transcription", "a.wav,so good"), modalities="text")[0]["text"] == "so good"


@pytest.mark.parametrize(
    ("header", "row", "mend"),
    [
        ("text,label,patient_code", "good {n},{label},p{fifth}", "group=patient_code"),
        ("text,label,usage", "good {n},{label},{split}", "split=usage"),
        ("text,label,clip", "good {n},{label},{n}.wav", "path=clip"),
        ("path,text,label,from_frame", "{n}.wav,good,{label},{n}", "start=from_frame"),
        ("id,path,text,label,t", "c{n},a.wav,good,{label},{n}", "start=t"),
        ("path,text,label,start,until", "{n}.wav,good,{label},0,{n}", "end=until"),
        ("path,label,what we heard", "{n}.wav,{label},it was good", "text=what we heard"),
    ],
)
def test_an_unused_column_that_may_matter_stops_the_run_until_it_is_settled(table, header, row, mend):
    cells = ({"n": n, "label": n % 3 - 1, "fifth": n % 5, "split": ["train", "test"][n % 2]} for n in range(1, 21))
    path = table(header, *(row.format(**each) for each in cells))
    with pytest.raises(InputError, match=f"--columns '{mend}'"):
        load_dataset(path)
    role, _, name = mend.partition("=")
    for choice in (name, ""):
        assert role not in read_table(path, ReadOptions(columns={role: choice})).columns.doubts


def test_columns_that_cannot_matter_stop_nothing_and_are_shown(table, cli):
    path = table("text,label,split,patient,StartTime", *(f"good {n},-1,test,p{n % 4},noon" for n in range(9)))
    assert load_dataset(path).num_rows == {"test": 9}
    assert inspect_dataset(path)["columns"]["unused"] == ["patient", "StartTime"]
    assert "text='text', label='label', split='split'. Not used: 'patient', 'StartTime'" in cli("inspect", path)[2]


def test_every_command_shows_the_columns(table, cli, backbone, tmp_path):
    path = table("Sentence,score,mood", *(f"good {n},{n % 3 - 1},x" for n in range(30)))
    for command in (
        ["train", path, "--backbone", backbone, "--epochs", 1, "--no-progress", "--output", tmp_path / "model"],
        ["evaluate", tmp_path / "model", path],
        ["predict", tmp_path / "model", path],
        ["explain", tmp_path / "model", path, "--output", tmp_path / "page.html"],
    ):
        status, _, err = cli(*command)
        assert status == 0 and err.count("text='Sentence', label='score'. Not used: 'mood'") == 1
