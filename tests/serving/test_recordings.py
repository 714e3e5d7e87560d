"""Uploads, and the page in a browser."""

import csv
import shutil
import socket
import tempfile

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support.recordings import SPEECH, write_recording
from support.server import approximately, serving, wait_until
from transformers import pipeline

from mm_bert.inference.recordings import RecordingScorer
from mm_bert.media.utterances import Stretch
from mm_bert.serving import service

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


@pytest.fixture(scope="module")
def scorer(hears_and_sees):
    return pipeline("multimodal-sentiment", model=hears_and_sees)


@pytest.fixture(scope="module")
def client(scorer):
    with serving(scorer.predictor, max_minutes=0.5, max_upload_mb=5) as client:
        yield client


@pytest.fixture
def video(videos):
    return videos.with_name("2.mp4")


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    """Lists the uploads that are on disk."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return lambda: list(tmp_path.glob("mm-bert-upload-*"))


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


def test_a_bad_upload_is_told_its_fault(client, video, tmp_path, kept):
    (tmp_path / "notes.mp4").write_text(f"ffconcat version 1.0\nfile '{video}'\n")
    (tmp_path / "huge.wav").write_bytes(bytes(5_100_000))
    write_recording(tmp_path / "long.flac", np.zeros(31 * 16000, np.float32))
    answers = {
        (422, "notes.mp4 is damaged"): upload(client, tmp_path / "notes.mp4"),
        (413, "limit of 5 MB"): upload(client, tmp_path / "huge.wav"),
        (413, "limit of 0.5"): upload(client, tmp_path / "long.flac"),
        (422, "start:"): upload(client, video, start="soon"),
        (422, "path:"): upload(client, video, path=str(video)),
        (422, "field 'file'"): client.post("/predict", files={"other": b"x"}),
        (400, "boundary"): client.post("/predict", headers={"Content-Type": "multipart/form-data"}),
    }
    for (status, cause), answer in answers.items():
        assert answer.status_code == status and cause in answer.json()["error"], answer.text
        assert str(tmp_path) not in answer.text
    assert not kept()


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


def test_a_long_recording_holds_up_nothing_and_stops_when_its_caller_leaves(client, videos, endless, kept):
    form = {"files": {"file": videos.with_name("7.mp4").read_bytes()}, "data": {"text": "long"}}
    request = client.build_request("POST", "/predict", **form)
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as caller:
        caller.sendall(f"POST /predict HTTP/1.1\r\n{head}\r\n".encode() + request.read())
        wait_until(lambda: endless)
        assert client.post("/predict", json={"inputs": "good"}).status_code == 200
        assert upload(client, videos.with_name("0.mp4")).status_code == 200
        assert len(kept()) == 1
    wait_until(lambda: not kept())
    assert upload(client, videos.with_name("7.mp4")).status_code == 200  # it waits for the same lane
    assert len(endless) < 10_000


@pytest.fixture
def page(client):
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET + FAKE_CAMERA)
        page, faults, addresses = browser.new_page(viewport={"width": 360, "height": 740}), [], []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))
        page.goto(str(client.base_url))
        expect.set_options(timeout=30_000)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        browser.close()
    assert not faults
    assert all(each.startswith((str(client.base_url), "data:")) for each in addresses)


def test_the_page_goes_from_an_upload_to_its_timeline(page, scorer, video, monkeypatch, tmp_path):
    words = "=the film <img src=x>"
    monkeypatch.setattr(
        RecordingScorer, "stretches", lambda self, given, watcher: [Stretch(given["recording"], words)]
    )
    expected = scorer(video)
    page.set_input_files("#file", video)
    expect(page.locator(".chart rect")).to_have_count(1)
    expect(page.locator("#result h2")).to_contain_text(f"{expected['score']:+.2f}")
    expect(page.locator(".transcript")).to_contain_text(words)
    voice = expected["score"] - scorer(video, without=["audio"])["score"]
    expect(page.locator(".contributions")).to_contain_text(f"voice{voice:+.2f}")

    page.click(".transcript button")
    expect(page.locator(".playhead")).to_have_attribute("visibility", "visible")
    with page.expect_download() as download:
        page.click("#csv")
    [row] = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert (row["id"], row["transcript"]) == (video.name, f"'{words}")
    assert float(row["score"]) == pytest.approx(expected["score"], abs=1e-4)


def test_the_page_takes_a_sentence_and_the_camera_and_shows_errors(page, scorer):
    page.fill("#text", "the film was good")
    page.keyboard.press("Enter")
    expect(page.locator("#result h2")).to_contain_text(f"{scorer('the film was good')['score']:+.2f}")

    page.set_input_files("#file", {"name": "<b>.wav", "mimeType": "audio/wav", "buffer": b"no sound"})
    expect(page.locator("#error")).to_contain_text("<b>.wav is damaged")

    page.click("#camera")
    expect(page.locator("#stop")).to_be_visible()
    page.wait_for_timeout(1200)
    page.click("#stop")
    expect(page.locator(".transcript button")).to_have_count(1)
    expect(page.locator("#error")).to_be_hidden()
