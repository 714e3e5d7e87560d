"""All of a file, and all of a folder, is scored or named."""

import json
import random

import av
import numpy as np
import pytest
from support.recordings import SPEECH, silence, write_recording

import mm_bert
from mm_bert import InputError, InputWarning
from mm_bert.media.decoding import cut_short, duration_of, read_sound
from mm_bert.media.extractor import Extractor
from mm_bert.media.pictures import pictures
from mm_bert.media.recording import FileInMemory, Recording, is_media_file, media_files_in
from mm_bert.media.settings import ExtractorSettings

JOINABLE = {
    "mpegts": ["ac3", "mp2", "aac"],
    "mpeg": ["mp2"],
    "ogg": ["libopus", "flac"],
    "wav": ["pcm_s16le", "pcm_mulaw"],
    "flac": ["flac"],
    "webm": ["libopus"],
    "mp4": ["aac"],
    "mp3": ["libmp3lame"],
    "adts": ["aac"],
}


def encoded(path, sound, format, codec, rate=8000, layout="mono", clock=0, **options):
    with av.open(path, "w", format=format, container_options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound[None], np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = 16000, 16000 * clock
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def tone(pitch, seconds):
    return 0.3 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * 16000)) / 16000)


def pitches_in(sound):
    """Of each tenth of a second."""
    return 10 * abs(np.fft.rfft(sound[: len(sound) // 1600 * 1600].reshape(-1, 1600))).argmax(axis=1)


@pytest.fixture(scope="module")
def model(classifier, extractors):
    """A text classifier that hears with the tiny Whisper."""
    predictor = mm_bert.Predictor.from_pretrained(classifier)
    settings = ExtractorSettings(transcriber=extractors["transcriber"])
    predictor.processor.extractors = Extractor(settings, ["words"]).settings_of("words")
    return predictor


@pytest.fixture
def predict(model, cli, monkeypatch):
    """Runs the command, and gives its status, its results and its messages."""
    monkeypatch.setattr("mm_bert.cli.predict.load_model", lambda _: (model.model, model.processor))

    def run(*arguments):
        status, out, err = cli("predict", "model", *arguments)
        return status, [json.loads(line) for line in out.splitlines()], err

    return run


@pytest.mark.parametrize("seed", range(27))
def test_a_joined_recording_loses_no_sound(tmp_path, seed):
    chance, format = random.Random(seed), list(JOINABLE)[seed % len(JOINABLE)]
    parts, content = {400 * (1 + n): chance.uniform(1, 2.5) for n in range(chance.randint(2, 4))}, b""
    for pitch, seconds in parts.items():
        form = {"rate": 48000, "layout": chance.choice(["mono", "stereo"])}
        if format == "mpegts":
            form |= {"clock": chance.choice([0, 0, 500]), "mpegts_start_pid": chance.choice(["256", "300"])}
        codec = chance.choice(JOINABLE[format])
        content += encoded(tmp_path / "part", tone(pitch, seconds), format, codec, **form).read_bytes()
    (file := tmp_path / "joined").write_bytes(content)
    source = chance.choice([file, FileInMemory(content, "joined")])

    heard = pitches_in(read_sound(Recording(source)))
    assert duration_of(Recording(source)) == pytest.approx(sum(parts.values()), abs=0.08 * len(parts))
    assert [(heard == pitch).sum() / 10 for pitch in parts] == pytest.approx(list(parts.values()), abs=0.2)
    assert np.diff(heard[np.isin(heard, list(parts))]).min() >= 0
    first = chance.randrange(len(heard) - 10)
    assert (pitches_in(read_sound(Recording(source, first / 10, first / 10 + 1))) == heard[first:][:10]).sum() >= 9


def test_tracks_that_begin_far_into_a_stream_are_heard(tmp_path):
    first = encoded(tmp_path / "a", tone(400, 20), "mpegts", "ac3", 48000, muxrate="3000000")
    second = encoded(tmp_path / "b", tone(800, 20), "mpegts", "mp2", 48000, mpegts_start_pid="300", muxrate="1000000")
    (file := tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes() + first.read_bytes())
    heard = pitches_in(read_sound(Recording(file)))
    assert [(heard == pitch).sum() / 10 for pitch in (400, 800)] == pytest.approx([40, 20], abs=0.3)


def test_the_pictures_of_a_joined_video_keep_step_with_its_sound(tmp_path):
    parts = []
    for number in (1, 2, 3):
        grey = np.full((32, 32, 3), 60 * number, np.uint8)
        parts.append(write_recording(tmp_path / "a.mts", tone(400 * number, 2), pictures=[grey] * 10).read_bytes())
    (file := tmp_path / "joined.mts").write_bytes(b"".join(parts))
    assert [round(each.mean() / 60) for each in pictures(Recording(file), 0.5)] == [1, 2, 3]
    last = Recording(file, 4.8, 5.8)
    assert round(next(pictures(last, 1)).mean() / 60) == 3 and set(pitches_in(read_sound(last))) == {1200}


def test_each_telephone_format_is_a_row(tmp_path, predict):
    forms = {"a.wav": ("wav", "pcm_alaw"), "b.WAV": ("wav", "pcm_mulaw"), "c.ulaw": ("mulaw", "pcm_mulaw"),
             "d.alaw": ("alaw", "pcm_alaw"), "e.au": ("au", "pcm_mulaw"), "f.caf": ("caf", "pcm_s16le"),
             "g.ulaw": ("wav", "pcm_s16le"), "no_ending": ("wav", "pcm_s16le")}  # fmt: skip
    for name, form in forms.items():
        encoded(tmp_path / name, SPEECH[:16000], *form)
    header = b"NIST_1A\n   1024\nchannel_count -i 1\nsample_rate -i 16000\nsample_n_bytes -i 2\n"
    header += b"sample_byte_format -s2 01\nsample_count -i 16000\nend_head\n"
    (tmp_path / "h.sph").write_bytes(header.ljust(1024) + (SPEECH[:16000] * 32767).astype("<i2").tobytes())
    for file in tmp_path.iterdir():
        assert np.corrcoef(read_sound(Recording(file))[:15000], SPEECH[:15000])[0, 1] > 0.9
    (tmp_path / "i.gsm").write_bytes((b"\xd8" + bytes(32)) * 50)
    status, rows, err = predict(tmp_path)
    assert status == 0 and "left out" not in err
    assert [row["utterances"][0]["end"] for row in rows] == pytest.approx([1] * 10, abs=0.01)
    assert predict(tmp_path / "no_ending")[1] == rows[-1:]


def test_a_sentence_that_ends_like_a_file_is_no_recording():
    assert is_media_file("calls/a.au") and not any(map(is_media_file, ["Buy at shop.com.au", "I hate index.ts"]))


@pytest.mark.parametrize("seed", range(8))
def test_each_file_of_a_folder_is_scored_once_or_named(tmp_path, predict, seed):
    chance, root, outside = random.Random(seed), tmp_path / "calls", tmp_path / "disk"
    folders = {
        root: root,
        root / "é b": root / "é b",
        root / "linked": outside,
        root / "linked/deep": outside / "deep",
    }
    for real in folders.values():
        real.mkdir()
    (root / "linked").symlink_to(outside)
    sound = write_recording(tmp_path / "sound.wav", silence(0.1), rate=8000).read_bytes()
    (root / "first.wav").write_bytes(sound)
    scored, named = [root / "first.wav"], []
    for number in range(12):
        file = chance.choice(list(folders)) / f"file{number}{chance.choice(['.wav', '.WAV', '.ts', '.dat', ''])}"
        match chance.choice(["sound", "sound", "other", "hidden", "loop", "copy", "broken link"]):
            case "sound":
                file.write_bytes(sound)
                scored.append(file)
                continue
            case "other":
                file.write_bytes(chance.choice([b"", b"export const x = 1\n", chance.randbytes(5000)]))
            case "hidden":
                (file := file.with_name(f".{file.name}")).write_bytes(sound)
            case "loop":
                file.symlink_to(chance.choice([root, tmp_path, folders[file.parent]]))
            case "copy":
                file.symlink_to(root / "first.wav")
            case "broken link":
                file.symlink_to(tmp_path / "gone")
        named.append(file)
    (root / "Thumbs.db").write_bytes(b"x")
    _, rows, err = predict(root)
    assert [row["id"] for row in rows] == list(map(str, sorted(scored)))
    assert all(file.name in err for file in named) and "Thumbs" not in err


def test_training_reads_a_linked_class_and_names_what_is_left_out(tmp_path, extractors):
    for name in ("calls/calm/a.wav", "disk/b.wav"):
        write_recording(tmp_path / name, SPEECH[: 8000 + len(name)], rate=8000)
    (tmp_path / "calls/angry").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/b.wav").rename(tmp_path / "disk/b.call")
    (tmp_path / "disk/photo.heic").write_bytes(b"no sound")
    load = {"extractors": extractors, "word_times": False, "modalities": "text"}
    for _ in ("read", "cached"):
        with pytest.warns(InputWarning, match=r"1 item in .* is left out: 'angry/photo.heic' \(not a recording\)"):
            assert mm_bert.load_clips(tmp_path / "calls", **load)["label"] == ["angry", "calm"]
    (tmp_path / "disk/b.en-GB.vtt").write_text("WEBVTT\n\n00:00.000 --> 00:00.400\nadded later")
    with pytest.warns(InputWarning, match="1 item"):
        assert mm_bert.load_clips(tmp_path / "calls", **load)["text"][0] == "added later"
    assert len(media_files_in(tmp_path / "calls")) == 2
    (tmp_path / "calls/calm/later.doc").write_bytes(b"no sound")
    with pytest.warns(InputWarning, match="2 items.*'calm/later.doc'"):
        mm_bert.load_clips(tmp_path / "calls", **load)


def test_a_row_that_lasts_no_time_fails_alone(tmp_path, predict):
    write_recording(tmp_path / "a.wav", rate=8000)
    (tmp_path / "rows.csv").write_text("id,path,start,end,text\nblip,a.wav,1,1.0004,good\nfine,a.wav,1,2,")
    status, rows, err = predict(tmp_path / "rows.csv")
    assert status == 1 and [row["id"] for row in rows] == ["fine"] and "only 0.4 ms from 1 s on" in err
    with pytest.raises(InputError, match="0.4 ms"):  # as the server asks before it scores
        duration_of(Recording(tmp_path / "a.wav", 1, 1.0004))


def test_a_wav_that_is_cut_short_gets_a_warning(tmp_path, predict, extractors):
    whole = write_recording(tmp_path / "whole.wav", rate=8000).read_bytes()
    (cut := tmp_path / "cut.wav").write_bytes(whole[: len(whole) // 2])
    status, [row], err = predict(cut)
    assert status == 0 and "cut short: 50%" in row["warnings"][-1] and "cut.wav: The file is cut short" in err
    (tmp_path / "rows.csv").write_text("path,text\ncut.wav,good")
    with pytest.warns(InputWarning, match="'cut.wav': The file is cut short"):
        mm_bert.load_clips(tmp_path / "rows.csv", extractors=extractors, word_times=False)
    live = FileInMemory(whole[:4] + b"\xff" * 4 + whole[8:], "live.wav")
    assert not any(map(cut_short, [Recording(tmp_path / "whole.wav"), Recording(cut, 0, 1), Recording(live)]))


def test_turns_are_transcribed_and_a_long_one_is_cut_at_its_pauses(tmp_path, predict):
    call = write_recording(tmp_path / "call.wav", np.concatenate([SPEECH, SPEECH, silence(15), SPEECH]), rate=8000)
    turns = [(0, 3.4, "al"), (3.4, 21.8, "bo")]
    lines = ["SPEAKER call 1 {} {} <NA> <NA> {} <NA> <NA>".format(*turn) for turn in turns]
    (tmp_path / "call.rttm").write_text("\n".join(lines))
    [row] = predict(call)[1]
    assert [(each["speaker"], bool(each["text"])) for each in row["utterances"]] == [("al", True), *[("bo", True)] * 2]


def test_a_cue_at_the_very_end_is_scored_and_empty_subtitles_are_named(tmp_path, model):
    call = write_recording(tmp_path / "call.wav", SPEECH[:32000], rate=8000)
    (tmp_path / "call.vtt").write_text("WEBVTT\n\n00:01.900 --> 00:05.000\ngood\n\n00:02.200 --> 00:03.000\nbad")
    assert [each.text for each in model(call)[0].utterances] == ["good", "bad"]
    (tmp_path / "call.vtt").write_text("WEBVTT\n\n01:00.000 --> 01:02.000\ngood")
    with pytest.raises(InputError, match="goes on to 62 s.*lasts 2 s"):
        model(call)
    (tmp_path / "call.vtt").write_text("WEBVTT\n")
    with pytest.warns(InputWarning, match="holds no spoken words"):
        assert model(call)[0].utterances[0].text
