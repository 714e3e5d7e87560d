"""Uploads and waveforms."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.recordings import SPEECH, write_recording
from support.server import approximately, serving, wait_until
from transformers import pipeline

from mm_bert import InputError
from mm_bert.inference.recordings import RecordingScorer
from mm_bert.libraries import threads
from mm_bert.media.extractor import Extractor
from mm_bert.media.utterances import Stretch
from mm_bert.serving import service
from mm_bert.serving.result_schema import Result

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")


@pytest.fixture(scope="module")
def scorer(hears_and_sees):
    return pipeline("multimodal-sentiment", model=hears_and_sees)


@pytest.fixture(scope="module")
def client(scorer):
    with serving(scorer.predictor, max_minutes=0.5, max_upload_mb=5) as client:
        yield client


def upload(client, file, name=None, **fields):
    return client.post("/predict", files={"file": (name or file.name, file.read_bytes())}, data=fields)


def test_an_upload_gets_the_pipelines_answer_and_is_deleted(client, scorer, video, kept):
    for name in (None, "../../a.mp4", "blob"):
        assert upload(client, video, name).json() == approximately(scorer(video))
    expected = scorer({"path": video, "text": "the film", "end": 1.0}, without=["vision"])
    assert upload(client, video, text="the film", end="1", without="vision").json() == approximately(expected)
    waveform = {"raw": SPEECH[:16000].tolist(), "sampling_rate": 16000}
    assert client.post("/predict", json={"inputs": waveform}).json() == approximately(scorer(waveform))
    assert not kept()


def test_the_answer_has_speakers_as_its_schema_says(client, video, monkeypatch):
    def turns(recording, text, extractor, on_block, speakers):
        return [Stretch(recording, "the film", f"Speaker {number + 1}") for number in range(speakers)]

    monkeypatch.setattr("mm_bert.inference.recordings.stretches_of", turns)
    waveform = {"raw": SPEECH[:16000].tolist(), "sampling_rate": 16000}
    answers = [
        upload(client, video, speakers="2"),
        client.post("/predict", json={"inputs": waveform, "parameters": {"speakers": 3}}),
    ]
    assert [len(Result.model_validate(each.json()).speakers) for each in answers] == [2, 3]
    described = client.get("/openapi.json").json()
    assert "schemas/Result" in str(described["paths"]["/predict"]["post"]["responses"]["200"])
    for name in ("Result", "Parameters", "UploadFields"):
        assert "speakers" in described["components"]["schemas"][name]["properties"]


def test_a_bad_upload_is_told_its_fault(client, video, tmp_path, kept):
    (tmp_path / "notes.mp4").write_text(f"ffconcat version 1.0\nfile '{video}'\n")
    (tmp_path / "huge.wav").write_bytes(bytes(5_100_000))
    write_recording(tmp_path / "long.flac", np.zeros(31 * 16000, np.float32))
    answers = {
        (422, "notes.mp4 is damaged"): upload(client, tmp_path / "notes.mp4"),
        (413, "limit of 5 MB"): upload(client, tmp_path / "huge.wav"),
        (413, "limit of 0.5"): upload(client, tmp_path / "long.flac"),
        (422, "whole number from 1 to 100, not 0"): upload(client, video, speakers="0"),
        (422, "speakers: Input should be a valid integer"): upload(client, video, speakers="two"),
        (422, "start:"): upload(client, video, start="soon"),
        (422, "only 0.4 ms from 1 s on"): upload(client, video, start="1", end="1.0004", text="good"),
        (422, "path:"): upload(client, video, path=str(video)),
        (422, "field 'file'"): client.post("/predict", files={"other": b"x"}),
        (400, "boundary"): client.post("/predict", headers={"Content-Type": "multipart/form-data"}),
    }
    for (status, cause), answer in answers.items():
        assert answer.status_code == status and cause in answer.json()["error"], answer.text
        assert str(tmp_path) not in answer.text
    assert not kept()


def test_every_message_has_the_callers_name_for_the_file(client, video, monkeypatch):
    monkeypatch.setattr(Extractor, "misfit", lambda self, recording, text: f"{recording} does not fit.")
    answer = upload(client, video, "my talk.mp4", text="good").json()
    assert "my talk.mp4 does not fit." in set(answer["warnings"]) & set(answer["utterances"][0]["warnings"])

    def refuse(self, given, watcher):
        raise InputError(f"{given['recording'].file.name} ends in {given['recording'].file.suffix}")

    monkeypatch.setattr(RecordingScorer, "stretches", refuse)
    assert upload(client, video, "call.ulaw").json() == {"error": "call.ulaw ends in .ulaw"}


def test_extractors_that_cannot_be_loaded_are_no_fault_of_the_callers(client, video, monkeypatch):
    def offline(*given):
        raise OSError("no connection")

    monkeypatch.setattr(RecordingScorer, "stretches", offline)
    assert upload(client, video).status_code == 503


@pytest.fixture
def endless(monkeypatch):
    """Gives the transcript "long" 10,000 utterances, and lists those that were extracted."""
    extracted, make_clip, stretches = [], RecordingScorer.clip, RecordingScorer.stretches

    def many(self, given, watcher):
        is_long = given["text"] == "long"
        return [Stretch(given["recording"], "long")] * 10_000 if is_long else stretches(self, given)

    def counted(self, stretch, **more):
        extracted.append(stretch.text)
        return make_clip(self, stretch, **more)

    monkeypatch.setattr(service, "SHORT_RECORDING", 1.5)
    monkeypatch.setattr(RecordingScorer, "stretches", many)
    monkeypatch.setattr(RecordingScorer, "clip", counted)
    return extracted


@pytest.mark.parametrize("kind", ["upload", "page", "waveform"])
def test_a_long_recording_holds_up_nothing_and_stops_when_its_caller_leaves(client, videos, endless, kept, kind):
    form = {"files": {"file": videos.with_name("7.mp4").read_bytes()}, "data": {"text": "long"}}
    waveform = {"json": {"inputs": {"raw": SPEECH[:32000].tolist(), "sampling_rate": 16000, "text": "long"}}}
    route = "/show/recording" if kind == "page" else "/predict"
    request = client.build_request("POST", route, **(waveform if kind == "waveform" else form))
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as caller:
        caller.sendall(f"POST {route} HTTP/1.1\r\n{head}\r\n".encode() + request.read())
        wait_until(lambda: endless)
        assert client.post("/predict", json={"inputs": "good"}).status_code == 200
        assert upload(client, videos.with_name("0.mp4"), text="good").status_code == 200
        assert len(kept()) == (kind != "waveform")
    wait_until(lambda: not kept())
    assert upload(client, videos.with_name("7.mp4"), text="good").status_code == 200  # it waits for the same lane
    assert len(endless) < 10_000


def test_every_use_of_a_device_for_one_thread_is_within_a_turn(client, scorer, video, monkeypatch):
    """The CPU stands in for Apple's GPU."""
    monkeypatch.setitem(threads.DEVICE_LOCKS, "cpu", lock := threading.RLock())
    uses, extract = [], Extractor.__call__

    def note(user):
        uses.append((user, lock._is_owned()))

    monkeypatch.setattr(Extractor, "__call__", lambda *given: note("extractor") or extract(*given))
    waveform = {"raw": SPEECH[:16000].tolist(), "sampling_rate": 16000, "text": "good"}
    with scorer.model.register_forward_pre_hook(lambda *_: note("model")), ThreadPoolExecutor(4) as pool:
        answers = [
            pool.submit(client.post, "/predict", json={"inputs": "good"}),
            pool.submit(client.post, "/predict", json={"inputs": waveform}),
            pool.submit(client.post, "/show/recording", files={"file": video.read_bytes()}, data={"text": "good"}),
            pool.submit(upload, client, video, text="good"),
        ]
        assert [each.result().status_code for each in answers] == [200] * 4
    assert set(uses) == {("extractor", True), ("model", True)}
