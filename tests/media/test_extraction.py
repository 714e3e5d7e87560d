import json
import shutil
from functools import partial

import cv2
import datasets
import numpy as np
import pytest
import torch
import transformers
from support.recordings import SPEECH, drawn_face, silence, write_recording

from mm_bert import InputError, InputWarning, load_clips, load_dataset
from mm_bert.data.cache_folder import cache_sizes
from mm_bert.media.extractor import Extractor
from mm_bert.media.recording import Recording, as_waveform
from mm_bert.media.settings import PARTS, ExtractorSettings
from mm_bert.media.speech import LONGEST_UTTERANCE, STEP_SECONDS, utterances
from mm_bert.media.voice import whisper_states
from mm_bert.media.word_times import FRAME, best_path, without_silence


@pytest.fixture(scope="module")
def extractor(extractors):
    return Extractor(ExtractorSettings(**extractors), PARTS)


@pytest.fixture
def extracted(monkeypatch):
    """The name and the parts of each recording that is really extracted."""
    calls, extract = [], Extractor.__call__
    monkeypatch.setattr(
        Extractor, "__call__", lambda *given: calls.append((given[1].source.name, given[3])) or extract(*given)
    )
    return calls


def words_in(extractor, sound, text=None):
    return extractor(Recording(as_waveform(sound, 16000)), text, ["words"])["words"]


def table_of(folder, *rows, header="path,text"):
    (folder / "clips.csv").write_text("\n".join([header, *rows]))
    return folder / "clips.csv"


def test_the_unpadded_encoder_is_whispers_own(extractors):
    whisper, sound = Extractor(ExtractorSettings(**extractors, method=1), PARTS).whisper, np.resize(SPEECH, 30 * 16000)
    spectrogram = whisper.prepare(sound, sampling_rate=16000, return_tensors="pt").input_features
    encoder = whisper.model.model.encoder
    torch.testing.assert_close(whisper_states(encoder, spectrogram), encoder(spectrogram).last_hidden_state)


@pytest.mark.parametrize(("seconds", "frames"), [(0.01, 1), (2, 20), (61, 610)])
def test_voice_frames_come_at_the_stated_rate(extractors, seconds, frames):
    hears_pauses = Extractor(ExtractorSettings(**extractors, method=2), PARTS)
    columns = hears_pauses.voice(np.resize(SPEECH[8000:], round(seconds * 16000)))
    assert columns["audio"].shape == (frames, 16) and columns["audio_times"][-1, 1] == seconds


def test_wav2vec_can_be_the_voice_encoder(extractors, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "conv_dim": [4] * 7}
    transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**sizes)).save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    voice = Extractor(ExtractorSettings(voice_encoder=str(tmp_path)), ["audio"]).voice
    assert voice(SPEECH)["audio"].shape == (32, 16)  # 3.2 s of it are speech
    with pytest.raises(InputError, match="not a speech encoder"):
        Extractor(ExtractorSettings(voice_encoder=extractors["face_encoder"]), ["audio"]).load()


def test_frames_with_no_face_are_empty_and_the_face_is_followed(extractor):
    moved = np.roll(drawn_face(), 20, axis=1)
    frames = extractor.face([drawn_face(), np.zeros_like(moved), moved])["vision"]
    assert frames.any(axis=1).tolist() == [True, False, True]
    assert extractor.face.find(moved, (120, 80, 90))[0] == pytest.approx(140, abs=5)


def test_silence_and_noise_give_no_words(extractor):
    noise = np.random.default_rng(0).normal(0, 0.1, 48000)
    tone = 0.3 * np.sin(np.arange(48000) * 0.1)
    assert [words_in(extractor, sound)["text"] for sound in (silence(3), noise, tone)] == ["", "", ""]
    assert words_in(extractor, SPEECH)["text"]


@pytest.mark.parametrize("repeats", [1, 22])
def test_every_word_of_a_transcript_gets_its_time(extractor, repeats):
    sound = np.tile(SPEECH, repeats)
    times = words_in(extractor, sound, "THE film <|en|> " * repeats)["word_times"]
    assert times.shape == (3 * repeats, 2) and (np.diff(times[:, 0]) >= 0).all() and (np.diff(times) > 0).all()
    assert times.min() >= 0 and times.max() <= len(sound) / 16000 + 0.05


def test_the_path_follows_the_attention_and_silence_is_trimmed():
    weights = torch.eye(4).repeat_interleave(torch.tensor([5, 9, 4, 6]), dim=1)[None]
    assert best_path(weights, must_finish=True).tolist() == [0, 5, 14, 18]
    assert best_path(weights[..., :14], must_finish=False).tolist() == [0, 5]
    sound = np.repeat([0, 0, 1, 1, 0, 1, 1, 0], FRAME)
    assert without_silence(np.array([[0, 5], [5, 8]]), sound).tolist() == [[2, 4], [5, 7]]


def test_utterances_end_at_long_pauses_and_endless_speech_is_cut():
    probabilities = np.repeat([0, 1, 0, 1, 0, 1, 0, 0.9, 0.6, 0.9], [50, 30, 5, 30, 40, 2, 40, 400, 1, 400])
    spans = np.array(utterances(probabilities)) / STEP_SECONDS
    assert spans.round().tolist() == [[44, 121], [191, 597], [597, 998]]
    assert np.diff(spans).max() * STEP_SECONDS <= LONGEST_UTTERANCE


def test_a_table_cuts_clips_out_of_one_file(extractors, tmp_path):
    write_recording(tmp_path / "call.flac", np.stack([SPEECH, 0 * SPEECH]))
    rows = ["call.flac,good,0,1,0", "call.flac,bad,0:01,0:03.0,0", "call.flac,,0,1,1"]
    clips = load_clips(table_of(tmp_path, *rows, header="path,text,start,end,channel"), extractors=extractors)
    assert [len(clip["audio"]) for clip in clips] == [10, 19, 0]
    assert len(set(clips["id"])) == 3 and set(clips["group"]) == {"call.flac"} and "vision" not in clips.column_names


def test_missing_files_stop_the_run_unless_skipped(extractors, tmp_path):
    write_recording(tmp_path / "a.wav")
    table = table_of(tmp_path, "a.wav,good", "b.wav,bad", "http://127.0.0.1:9/c.wav,fine")
    with pytest.raises(InputError, match="2 of 3 rows have no recording.*--skip-missing"):
        load_clips(table, extractors=extractors)
    with pytest.warns(InputWarning, match="2 clips are left out"):
        assert len(load_clips(table, extractors=extractors, skip_missing=True)) == 1
    assert len(load_clips(table, modalities="text")) == 3


def test_mmsas_label_csv_beside_raw(extractors, tmp_path, cli):
    write_recording(tmp_path / "Raw" / "-video" / "1.mp4", pictures=[drawn_face()] * 3)
    (tmp_path / "label.csv").write_text("video_id,clip_id,text,label\n-video,1,GOOD,1\n-video,2,BAD,-1")
    assert "1 of 2 rows have no recording" in cli("train", tmp_path / "label.csv", "--output", tmp_path / "model")[2]
    with pytest.warns(InputWarning, match="Only the text is loaded"):
        assert "audio" not in load_clips(tmp_path / "label.csv", extractors=extractors).column_names
    write_recording(tmp_path / "Raw" / "-video" / "2.mp4")
    clips = load_clips(tmp_path / "label.csv", extractors=extractors)
    assert [(clip["id"], len(clip["vision"]) > 0) for clip in clips] == [("-video_1", True), ("-video_2", False)]


def test_every_failure_is_reported_and_no_finished_work_is_repeated(extractors, extracted, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"not sound" * 99)
    write_recording(tmp_path / "b.wav", SPEECH * 0.37)  # the cache goes by content, and other tests fill it
    write_recording(tmp_path / "c.flac", silence(121), rate=8000)
    table = table_of(tmp_path, "a.wav,good", "b.wav,bad", "c.flac,fine")
    with pytest.warns(InputWarning) as warnings, pytest.raises(InputError, match="2 of 3 recordings failed"):
        load_clips(table, extractors=extractors)
    damaged, too_long = (str(warning.message) for warning in warnings)
    assert "a.wav is damaged" in damaged and "c.flac lasts 121 s" in too_long and "start and end" in too_long

    write_recording(tmp_path / "a.wav", SPEECH * 0.38)
    with pytest.warns(InputWarning):
        for more in ({}, {"voice_rate": 5}):
            assert len(load_clips(table, extractors=extractors | more, skip_failed=True)) == 2
    both = ["audio", "words"]
    assert extracted == [("b.wav", both), ("a.wav", both), ("a.wav", ["audio"]), ("b.wav", ["audio"])]


def test_a_changed_recording_is_extracted_again(extractors, tmp_path):
    table = table_of(tmp_path, "a.wav,good")
    for seconds in (1, 2):
        write_recording(tmp_path / "a.wav", SPEECH[: 16000 * seconds])
        assert len(load_clips(table, extractors=extractors)[0]["audio"]) == 10 * seconds


def test_a_changed_local_extractor_is_refused(extractors, tmp_path):
    folder = shutil.copytree(extractors["face_encoder"], tmp_path / "dino")
    pinned = Extractor(ExtractorSettings(face_encoder=str(folder)), ["vision"]).settings
    (folder / "preprocessor_config.json").write_text("{}")
    with pytest.raises(InputError, match="has changed"):
        Extractor(pinned, ["vision"])


def test_a_missing_label_column_shows_before_any_extraction(extractors, extracted, tmp_path):
    write_recording(tmp_path / "a.wav")
    with pytest.raises(InputError, match="no column 'label'.*'rating'"):
        load_dataset(table_of(tmp_path, "a.wav,good,1", header="path,text,rating"), extractors=extractors)
    assert extracted == []


def test_the_cpu_option_reaches_extraction(extractors, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available=False: torch.device("meta"))
    write_recording(tmp_path / "a.wav")
    assert load_clips(table_of(tmp_path, "a.wav,good"), extractors=extractors, cpu=True)[0]["audio"].any()


def test_frames_are_pooled_on_the_cpu_since_mps_cannot(extractor, monkeypatch):
    class OnMps(torch.Tensor):
        def cpu(self):
            return self.as_subclass(torch.Tensor)

    pool, pooled = torch.nn.functional.adaptive_avg_pool1d, []
    monkeypatch.setattr(extractor.voice, "_states", lambda sound: torch.ones(7, 2).as_subclass(OnMps))
    monkeypatch.setattr(torch.nn.functional, "adaptive_avg_pool1d", lambda x, n: pooled.append(type(x)) or pool(x, n))
    extractor.voice(SPEECH)
    assert pooled == [torch.Tensor]


@torch.no_grad()
def test_the_transcript_is_that_of_transformers_own_decoding(extractors):
    whisper = Extractor(ExtractorSettings(**extractors, method=1), PARTS).whisper
    spectrogram = whisper.prepare(SPEECH, sampling_rate=16000, return_tensors="pt").input_features
    ids = whisper.model.generate(spectrogram, language="en", task="transcribe", max_new_tokens=5 + 33)
    expected = whisper.tokenizer.decode(ids[0], skip_special_tokens=True).strip()
    assert whisper.transcribe(SPEECH, [(0, len(SPEECH) / 16000)], "en") == (expected, "en") and expected


def test_the_cache_goes_by_content_and_can_be_cleared(extractors, extracted, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    write_recording(tmp_path / "a.wav")
    load_clips(table_of(tmp_path, "a.wav,good"), extractors=extractors)
    (tmp_path / "a.wav").rename(tmp_path / "b.wav").chmod(0o600)
    load_clips(table_of(tmp_path, "b.wav,good"), extractors=extractors)
    assert len(extracted) == 1 and cache_sizes()["extracted features"] and "extracted features" in cli("cache")[1]
    assert cli("cache", "--clear")[0] == 0 and not any(cache_sizes().values())


def test_words_are_timed_only_for_a_model_that_aligns_them(extractors, extracted, tmp_path):
    write_recording(tmp_path / "a.wav", SPEECH * 0.41)
    clips = load_clips(table_of(tmp_path, "a.wav,good"), extractors=extractors, word_times=False)
    assert extracted == [("a.wav", ["audio"])] and "word_times" not in clips.column_names


def test_whisper_without_alignment_heads_is_named(extractors):
    extractor = Extractor(ExtractorSettings(**extractors), PARTS)
    extractor.whisper.generation.alignment_heads = None
    with pytest.raises(InputError, match="no alignment heads"):
        words_in(extractor, SPEECH, "good")


def test_a_transcript_that_cannot_fit_is_reported(extractors, tmp_path):
    write_recording(tmp_path / "short.wav", SPEECH[:3200])
    write_recording(tmp_path / "long.wav", np.tile(SPEECH, 8), rate=8000)
    write_recording(tmp_path / "right.wav")
    table = table_of(tmp_path, "short.wav," + "good " * 32, "long.wav,so good", "right.wav,so good")
    with pytest.warns(InputWarning, match="Clips 'short.wav', 'long.wav' cannot.*32 words for 0.2 s"):
        load_clips(table, extractors=extractors, word_times=False)


SENTENCE = "Kids are talking by the door."


def transcribed(whisper, monkeypatch, seconds, *answers):
    """The transcript where Whisper gives these answers in turn, and the seconds of each window that it was given."""
    windows, waiting = [], list(answers)
    monkeypatch.setattr(whisper, "_decode", lambda states, *_: windows.append(states.shape[1] / 50) or waiting.pop(0))
    return whisper.transcribe(np.resize(SPEECH, 16000 * seconds), [(0, seconds)], "en")[0], windows


@torch.no_grad()
def test_no_loop_is_passed_on(extractor, monkeypatch):
    hear = partial(transcribed, extractor.whisper, monkeypatch)
    once, twice, loop = (SENTENCE, False), (f"{SENTENCE} {SENTENCE}", False), (f"{SENTENCE} " * 5 + "Kids are", True)
    assert hear(3, ("No, no, not me.", False)) == ("No, no, not me.", [15])
    assert hear(3, ("So good. So good.", False), ("So good.", False))[0] == "So good."
    assert hear(3, *[(f"{SENTENCE} Yes. {SENTENCE} Oh, kids", True)] * 2)[0] == f"{SENTENCE} Yes."
    assert hear(3, twice, once) == hear(3, loop, loop) == (SENTENCE, [15, 30])
    assert hear(4, twice, twice)[0] == twice[0]  # it was said twice
    assert hear(12, loop, loop, once, ("Dogs sit.", False)) == (f"{SENTENCE} Dogs sit.", [15, 30, 15, 15])
    assert hear(3, *[("我很高兴" + "服务很差" * 20, True)] * 2)[0] == "我很高兴服务很差"
    assert hear(3, ("So " + "ha" * 50, True))[0] == "So hahaha"


@pytest.mark.parametrize(
    "words",
    [
        ["服务", "非常", "好，", "但是", "iPhone", "不好。"],
        ["「コーヒー」", "は", "最高", "です。"],
        ["อาหาร", "อร่อย", "มาก"],
    ],
)
def test_scripts_without_spaces_are_timed_by_word(extractors, tmp_path, words):
    write_recording(tmp_path / "a.wav", rate=8000)
    table, text = tmp_path / "clips.jsonl", "".join(words)
    rows = [{"text": text}, {"text": text, "words": [words[0], "".join(words[1:])]}]
    table.write_text("\n".join(json.dumps(row | {"id": str(at), "path": "a.wav"}) for at, row in enumerate(rows)))
    found, given = load_clips(table, extractors=extractors)
    assert (found["text"], found["words"], found["word_times"].shape) == (text, words, (len(words), 2))
    assert given["words"] == rows[1]["words"] and given["word_times"].shape == (2, 2)


def in_full_hd(face_pixels):
    """A drawn face of this size in a 1080p frame, as `pictures` scales it."""
    scale = face_pixels / 90 * 480 / 1080
    face = cv2.resize(drawn_face(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    picture = np.full((480, 853, 3), 70, np.uint8)
    picture[100 : 100 + face.shape[0], 300 : 300 + face.shape[1]] = face
    return picture


def test_a_distant_face_is_found_unless_the_clip_has_a_nearer_one(extractor):
    distant, near = in_full_hd(70), np.roll(in_full_hd(300), -250, axis=1)
    assert extractor.face([distant] * 3)["vision"].any(axis=1).all()
    assert extractor.face([distant, near])["vision"].any(axis=1).tolist() == [False, True]


def test_an_opencv_without_the_face_detector_is_named(extractors, monkeypatch):
    monkeypatch.delattr(cv2, "CascadeClassifier")
    with pytest.raises(InputError, match="pip install .*opencv-contrib-python-headless"):
        Extractor(ExtractorSettings(**extractors), ["vision"]).load()


def test_the_search_for_distant_faces_changes_no_face_that_is_found_without_it(extractor, monkeypatch):
    """A model that was saved before there was such a search must see the same faces."""
    near = np.roll(in_full_hd(300), -250, axis=1)
    pictures = [in_full_hd(70), near, np.maximum(near, np.roll(in_full_hd(70), 300, axis=1)), in_full_hd(70)]
    with_search = extractor.face(pictures)["vision"]
    monkeypatch.setattr(extractor.face.find, "distant", lambda *_, **__: None)
    np.testing.assert_array_equal(with_search, extractor.face(pictures)["vision"])
