"""`speakers` and `--by-speaker`, from the command and from Python."""

import base64
import json
import re
import shutil
import sys

import numpy as np
import pytest
from scipy.signal import correlate
from support.clips import QUICK
from support.recordings import SPEECH, silence, write_recording
from transformers import pipeline

import mm_bert
from mm_bert import InputError
from mm_bert.data.tables.table_files import read_rows
from mm_bert.inference import recordings
from mm_bert.media.decoding import read_sound
from mm_bert.media.recording import FileInMemory, Recording

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
NAME, WORDS = "=Bo & 'co'", "=the film was bad <img src=x>"
CUES = [(0, 3, "Ann", "the film was good"), (4, 6, NAME, WORDS), (8, 11, "Ann", "bad bad")]


@pytest.fixture(scope="module")
def model(videos, extractors, backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    mm_bert.train(videos, folder, backbone=backbone, extractors=extractors, modalities="text,audio", **QUICK)
    return folder


@pytest.fixture
def call(tmp_path):
    """A recording, with WhisperX's segments beside it."""
    file = write_recording(tmp_path / "calls" / "a.wav", np.concatenate([SPEECH, silence(0.6)] * 3))
    segments = [dict(zip(("start", "end", "speaker", "text"), cue, strict=True)) for cue in CUES]
    file.with_suffix(".json").write_text(json.dumps({"segments": segments}))
    return file


@pytest.fixture
def subtitles(tmp_path):
    (folder := tmp_path / "subtitles").mkdir()
    cues = "00:00.000 --> 00:03.000\n<v Ann>the film was good\n\n00:04.000 --> 00:06.000\n<v Bo>bad film\n"
    (folder / "a.vtt").write_text(f"WEBVTT\n\n{cues}")
    return folder / "a.vtt"


def lines_of(out):
    return [json.loads(line) for line in out.splitlines()]


def rows_in(file):
    table = read_rows(file, lambda _: True)
    return [dict(zip(table.header, cells, strict=True)) for _, cells in table.rows]


def test_the_lines_for_speakers_are_those_of_the_result(cli, model, call):
    [whole], lines = (lines_of(cli("predict", model, call, *more)[1]) for more in ([], ["--by-speaker"]))
    assert [(each["speaker"], each["talk_time"]) for each in lines] == [("Ann", 6), (NAME, 2)]
    assert lines == [{"id": str(call)} | each for each in whole["speakers"]]
    first, _, last = (each["score"] for each in whole["utterances"])
    assert (lines[0]["score"], lines[0]["change"]) == pytest.approx(((first + last) / 2, last - first))


@pytest.mark.parametrize("options", [[], ["--by-speaker"]])
def test_a_terminal_shows_each_speaker(cli, model, call, monkeypatch, options):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True)
    out = cli("predict", model, call, *options)[1]
    assert f"{NAME}: talks for 2.0 s" in out and f"worst at 0:04: {WORDS}" in out and "Ann: talks for 6.0 s" in out


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_a_row_for_each_speaker_and_for_each_file_without_one(cli, model, call, tmp_path, suffix):
    call.with_name("0-bad.wav").write_bytes(b"RIFF" * 99)
    write_recording(call.with_name("hush.wav"), silence(1))
    command = ("predict", model, call.parent, "--by-speaker", "--output", output := tmp_path / f"scores{suffix}")
    assert cli(*command)[0] == 1
    bad, ann, bo, hush = rows_in(output)
    assert "is damaged" in bad["problem"] and "Nobody speaks" in hush["problem"]
    assert (ann["speaker"], float(ann["talk_time"]), ann["transcript"]) == ("Ann", 6, "the film was good bad bad")
    assert (bo["speaker"], float(bo["worst_start"]), bo["worst_text"]) == (NAME, 4, WORDS)
    if suffix == ".csv":
        assert '"=' not in output.read_text()
    assert cli(*command, "--overwrite", "--skip-failed")[0] == 0


def test_a_stopped_job_goes_on_only_with_the_same_options(cli, model, call, tmp_path, monkeypatch):
    shutil.copytree(call.parent, later := tmp_path / "later")
    scored, real, stops = [], recordings.stretches_of, [True]

    def counted(recording, *more):
        if recording.file.parent == later and stops[0]:
            raise KeyboardInterrupt
        scored.append(recording.file)
        return real(recording, *more)

    monkeypatch.setattr(recordings, "stretches_of", counted)
    monkeypatch.setattr("mm_bert.inference.jobs.planning.FILES_AT_ONCE", 1)
    command = ("predict", model, call, later, "--output", output := tmp_path / "scores.jsonl")
    for options in ([], ["--by-speaker", "--speakers", 2], ["--by-speaker"]):
        assert cli(*command, *options)[0] == 130
    stops[0] = False
    assert cli(*command, "--by-speaker")[0] == 0 and scored == [call] * 3 + [later / "a.wav"]
    assert [row["speaker"] for row in rows_in(output)] == ["Ann", NAME] * 2


def test_a_calls_channels_are_its_speakers(cli, model, tmp_path):
    sides = [np.concatenate([SPEECH, 0 * SPEECH]), np.concatenate([0 * SPEECH, SPEECH])]
    file = write_recording(tmp_path / "call.wav", np.stack(sides))
    lines = lines_of(cli("predict", model, file, "--channel", "each", "--by-speaker")[1])
    assert [(each["channel"], each["speaker"]) for each in lines] == [(0, "Channel 0"), (1, "Channel 1")]
    assert [each["talk_time"] for each in lines] == pytest.approx([3.4, 3.4], abs=0.4)


def test_subtitles_alone_have_speakers(cli, classifier, subtitles):
    scorer = pipeline("multimodal-sentiment", model=classifier)
    whole, sentence = scorer([subtitles, "bad film"])
    assert whole["speakers"][1]["probabilities"] == pytest.approx(sentence["probabilities"], abs=1e-5)
    assert scorer(str(subtitles)) == whole

    subtitles.with_name("0-bad.srt").write_text("1\n00:00:01,000 --> soon\ngood\n")
    subtitles.with_name("notes.txt").write_text("")
    status, out, err = cli("predict", classifier, subtitles.parent, "--by-speaker")
    assert status == 1 and "0-bad.srt" in err and "notes.txt" in err
    assert [{key: line[key] for key in whole["speakers"][0]} for line in lines_of(out)] == whole["speakers"]
    assert [line["id"] for line in lines_of(cli("predict", classifier, subtitles)[1])] == ["1", "2"]


def test_the_number_of_speakers_reaches_the_cutting(cli, model, call, tmp_path, monkeypatch):
    asked, real = [], recordings.stretches_of
    monkeypatch.setattr(recordings, "stretches_of", lambda *given: asked.append(given[-1]) or real(*given))
    scorer = pipeline("multimodal-sentiment", model=str(model), speakers=2)
    assert "warnings" not in scorer(call)
    assert "given as 3, and the result has 2" in next(scorer(iter([call]), speakers=3))["warnings"][0]
    scorer.predictor(call)
    cli("predict", model, call, "--speakers", 4)
    cli("explain", model, call, "--speakers", 5, "--output", tmp_path / "page.html", "--limit", 1)
    assert asked == [2, 3, None, 4, 5]
    for count in (0, 1.5, True, "2", 101):
        with pytest.raises(InputError, match="whole number from 1 to 100"):
            scorer.predictor(call, speakers=count)


def test_the_explanation_holds_the_sound_of_each_worst_moment(cli, model, classifier, call, subtitles, tmp_path):
    page = tmp_path / "page.html"
    assert cli("explain", model, call, "--output", page, "--limit", 1)[0] == 0
    html = page.read_text()
    files = [FileInMemory(base64.b64decode(each), "a.mp3") for each in re.findall(r'base64,([^"]+)', html)]
    sounds = [read_sound(Recording(each)) for each in files]
    assert [len(each) / 16000 for each in sounds] == pytest.approx([3, 2], abs=0.1)
    said = read_sound(Recording(call, 4, 6))
    assert correlate(sounds[1], said).max() > 0.9 * said @ said
    assert html.count('class="chart"') == 2 and "<img" not in html and "=Bo &amp; " in html

    for each in (model, classifier):
        assert cli("explain", each, subtitles, "--output", page, "--overwrite")[0] == 0
        assert page.read_text().count('class="chart"') == 2 and "<audio" not in page.read_text()
