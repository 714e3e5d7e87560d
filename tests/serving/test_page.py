"""The page and `/docs` in a real browser, with a fake microphone and camera."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support.recordings import silence, write_recording
from support.server import approximately, serving
from transformers import pipeline

import mm_bert
from mm_bert.inference.prediction import Prediction, whole_of
from mm_bert.inference.recordings import RecordingScorer
from mm_bert.media.utterances import Stretch
from mm_bert.media.words import Whisper
from mm_bert.serving.service import Job
from mm_bert.targets.classes import Classes

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
FAKE_DEVICES = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
TOKEN = "secret"
# Keeps each stream that the page opens. A test can hold `permission` back, as a user who has yet to answer does.
WATCH_DEVICES = """
window.streams = [];
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  await window.permission;
  streams.push(await open(wanted));
  return streams.at(-1);
};
"""


@pytest.fixture(scope="module")
def scorer(hears_and_sees):
    return pipeline("multimodal-sentiment", model=hears_and_sees)


@pytest.fixture(scope="module")
def address(scorer):
    with serving(scorer.predictor, token=TOKEN) as client:
        yield str(client.base_url).rstrip("/")


@pytest.fixture(scope="module")
def tab():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET + FAKE_DEVICES)
        tab = browser.new_page(viewport={"width": 360, "height": 740})
        tab.add_init_script(WATCH_DEVICES)
        expect.set_options(timeout=15_000)
        yield tab
        browser.close()


@pytest.fixture
def page(tab, address):
    """The page with its token filled in. It must fit a phone, raise no error and contact no other host."""
    faults, addresses = [], []
    listeners = {
        "console": lambda line: line.type == "error" and "status of 4" not in line.text and faults.append(line.text),
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: addresses.append(request.url.removeprefix("blob:")),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.goto(address)
    tab.fill("#token", TOKEN)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert "/docs" in tab.url or tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert not faults
    assert all(each.startswith((address, "data:")) for each in addresses)


@pytest.fixture(autouse=True)
def quick_transcriber(monkeypatch):
    monkeypatch.setattr(Whisper, "transcribe", lambda self, sound, *_: ("the film" if sound.any() else "", "en"))


def devices_in_use(page):
    """Whether each stream that the page has opened is still live."""
    return page.evaluate("streams.map((stream) => stream.active)")


def record_a_moment(page):
    expect(page.locator("#stop")).to_be_visible()
    page.wait_for_timeout(400)


def score_sentence(page, text="the film was good"):
    page.fill("#text", text)
    page.keyboard.press("Enter")


def test_an_upload_gets_its_name_timeline_contributions_and_csv(page, scorer, video, monkeypatch):
    words = "=the film <img src=x>"
    monkeypatch.setattr(RecordingScorer, "stretches", lambda self, given, _: [Stretch(given["recording"], words)])
    expected = scorer(video)
    page.set_input_files("#file", video)
    expect(page.locator(".chart rect")).to_have_count(1)
    expect(page.locator("#subject")).to_have_text(video.name)
    expect(page.locator("#result h2")).to_contain_text(f"{expected['score']:+.2f}")
    expect(page.locator(".y-axis span")).to_have_text(["+3", "0", "-3"])
    expect(page.locator(".transcript")).to_contain_text(words)
    voice = expected["score"] - scorer(video, without=["audio"])["score"]
    expect(page.locator(".contributions")).to_contain_text(f"voice{voice:+.2f}")
    expect(page.locator("#result")).to_contain_text("They do not add up to it: the parts can repeat")

    page.click(".transcript button")
    expect(page.locator(".playhead")).to_have_attribute("visibility", "visible")
    with page.expect_download() as download:
        page.click("#csv")
    [row] = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert (row["id"], row["transcript"]) == (video.name, f"'{words}")
    assert float(row["score"]) == pytest.approx(expected["score"], abs=1e-4)


@pytest.fixture
def call(tmp_path, monkeypatch):
    """A recording in which as many people speak as were asked for, each for a second."""

    def turns(recording, text, extractor, on_block, speakers):
        return [Stretch(replace(recording, start=at, end=at + 1), "=good <img>", f"<b>{at}") for at in range(speakers)]

    monkeypatch.setattr("mm_bert.inference.recordings.stretches_of", turns)
    return write_recording(tmp_path / "call.wav")


def test_each_speaker_has_a_lane_and_a_click_plays_their_worst_moment(page, call):
    page.fill("#speakers", "2")
    page.set_input_files("#file", call)
    expect(page.locator(".speaker bdi")).to_have_text(["<b>0", "<b>1"])
    expect(page.locator(".chart:has(rect)")).to_have_count(2)
    expect(page.locator(".worst").last).to_have_text("Worst moment, at 0:01: =good <img>")
    page.locator(".worst").last.click()
    expect(page.locator(".playhead[visibility=visible]")).to_have_count(2)
    expect(page.locator("#player")).to_have_js_property("paused", True)
    start, end = page.evaluate("[player.played.start(0), player.played.end(0)]")
    assert start == 1 and 2 <= end < 3
    with page.expect_download() as download:
        page.click("#speakers-csv")
    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert [(row["speaker"], row["worst_text"]) for row in rows] == [(f"<b>{at}", "'=good <img>") for at in range(2)]


def test_the_explanation_plays_a_worst_moment_with_no_other_file(tab, scorer, call, tmp_path):
    mm_bert.explain(scorer.model, scorer.processor, call, tmp_path / "page.html", speakers=2, limit=1)
    call.unlink()
    tab.goto((tmp_path / "page.html").as_uri())
    sound = tab.locator("audio").last
    sound.click(position={"x": 24, "y": 16})
    expect(sound).to_have_js_property("ended", True)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_result_names_its_sentence_and_goes_when_an_error_comes(page, scorer):
    score_sentence(page, "the film was <b>good")
    expect(page.locator("#result h2")).to_contain_text(f"{scorer('the film was <b>good')['score']:+.2f}")
    expect(page.locator("#subject")).to_have_text("“the film was <b>good”")

    page.evaluate("""() => {
      const dataTransfer = new DataTransfer();
      for (const name of ["a.wav", "b.wav"]) dataTransfer.items.add(new File([], name));
      document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    expect(page.locator("#error")).to_contain_text("one recording at a time")
    expect(page.locator("#output")).to_be_hidden()

    for content in (b"no sound", b"<!DOCTYPE html><html>Sign in</html>"):
        name = f"<b>{len(content)}.mp4"
        page.set_input_files("#file", {"name": name, "mimeType": "video/mp4", "buffer": content})
        expect(page.locator("#error")).to_contain_text(name)
        expect(page.locator("#error")).not_to_contain_text("upload")
        expect(page.locator("#output")).to_be_hidden()


@pytest.mark.parametrize("device", ["#microphone", "#camera"])
def test_a_double_click_makes_one_recording_and_stopping_frees_the_device(page, device):
    page.evaluate("() => { window.permission = new Promise((resolve) => (window.allow = resolve)); }")
    page.dblclick(device)
    page.click(device)  # and once more, while the browser asks for permission
    page.evaluate("allow()")
    record_a_moment(page)
    assert devices_in_use(page) == [True]
    page.dblclick("#stop", delay=50)
    expect(page.locator("#result h2")).to_be_visible()
    expect(page.locator("#subject")).to_contain_text(f"{device[1:].title()} recording")
    assert devices_in_use(page) == [False]


def test_the_second_click_of_a_double_click_does_not_press_the_button_that_took_its_place(page):
    page.click("#microphone")
    page.locator("#discard").wait_for()
    page.dispatch_event("#discard", "click", {"detail": 2})
    assert devices_in_use(page) == [True]


def test_a_recording_stays_in_sight_while_a_sentence_is_scored_and_can_be_discarded(page):
    page.click("#camera")
    expect(page.locator("#stop")).to_be_visible()
    score_sentence(page)
    expect(page.locator("#result h2")).to_be_visible()
    for part in ("#recording", "#preview", "#stop"):
        expect(page.locator(part)).to_be_visible()
    assert devices_in_use(page) == [True]
    page.click("#discard")
    expect(page.locator("#recording")).to_be_hidden()
    expect(page.locator("#subject")).to_contain_text("the film was good")
    assert devices_in_use(page) == [False]


def test_a_recording_that_lacked_the_token_is_sent_again_by_enter_in_the_token_box(page):
    page.fill("#token", "")
    page.click("#microphone")
    record_a_moment(page)
    page.click("#stop")
    expect(page.locator("#error")).to_have_text(
        "This server needs a token. Type it in the Token box, and press Enter."
    )
    page.keyboard.type("wrong\n")
    expect(page.locator("#error")).to_contain_text("The token is wrong")
    page.keyboard.type(f"{TOKEN}\n")
    expect(page.locator("#result h2")).to_be_visible()
    expect(page.locator("#subject")).to_contain_text("Microphone recording")


def test_enter_in_the_token_box_scores_the_sentence_and_a_refused_file_can_be_sent_again(page, video):
    page.fill("#text", "good")
    page.press("#token", "Enter")
    expect(page.locator("#result h2")).to_be_visible()

    page.route("**/show/recording", lambda route: route.fulfill(status=429, json={"error": "Full."}), times=1)
    page.set_input_files("#file", video)
    expect(page.locator("#error")).to_have_text("Full.")
    page.click("text=Send again")
    expect(page.locator(".transcript button")).to_have_count(1)
    expect(page.locator("#error")).to_be_hidden()


def test_silence_gets_its_reason_and_no_empty_chart(page, tmp_path):
    page.set_input_files("#file", write_recording(tmp_path / "silence.wav", silence(1)))
    expect(page.locator("#result")).to_contain_text("Nobody speaks")
    expect(page.locator(".chart, .transcript, .play-hint")).to_have_count(0)


@pytest.mark.parametrize(
    ("names", "directions", "axis", "legend"),
    [
        (("negative", "positive"), [-1, 1], ["100%", "0", "100%"], ["positive (up)", "negative (down)"]),
        (("LABEL_0", "LABEL_1"), [1, 1], ["100%", "50%", "0"], ["LABEL_0", "LABEL_1"]),
    ],
)
def test_a_classifiers_timeline_has_directions_axes_and_a_legend(
    page, video, monkeypatch, names, directions, axis, legend
):
    target = Classes(names)
    utterances = [Prediction(target, np.roll([0.9, 0.1], at), start=40 * at, end=40 * at + 40) for at in range(2)]

    def run(job):
        job.scores_without = [{}, {}]
        return whole_of(utterances, target)

    monkeypatch.setattr(Job, "run", run)
    page.set_input_files("#file", video)
    expect(page.locator(".y-axis span")).to_have_text(axis)
    expect(page.locator(".x-axis span")).to_have_text(["0:00", "0:20", "0:40", "1:00", "1:20"])
    expect(page.locator(".legend span:has(i)")).to_have_text(legend)
    zero, bars = int(page.get_attribute(".chart .zero", "y1")), page.locator(".chart rect")
    middles = bars.evaluate_all("bars => bars.map((bar) => bar.getBBox().y + bar.getBBox().height / 2)")
    assert np.sign(zero - np.array(middles)).tolist() == directions
    assert len(set(bars.evaluate_all("bars => bars.map((bar) => getComputedStyle(bar).fill)"))) == 2


@pytest.mark.parametrize(
    "signs",
    [
        {"NEG": -1, "NEU": 0, "POS": 1},
        {"Very Negative": -1, "slightly_positive": 1, "non-negative": 0, "position": 0},
        {"négatif": -1, "positivo": 1, "bullish": 1, "Bearish": -1},
        {"1 star": -1, "2 stars": -1, "3 stars": 0, "5 stars": 1},
        {"anger": -1, "sadness": -1, "surprise": 0, "joy": 1},
        {"-1": -1, "0": 0, "1": 1},
    ],
    ids=",".join,
)
def test_a_class_is_drawn_on_the_side_that_its_name_says(signs):
    target = Classes(tuple(signs))
    for scores, sign in zip(np.eye(len(signs)) * 0.7, signs.values(), strict=True):
        assert (target.strength(scores), target.tone(scores)) == (
            0.7 * sign,
            ["neutral", "positive", "negative"][sign],
        )


def test_the_upload_form_of_the_docs_works_as_it_is_shown(page, address, scorer, video):
    page.goto(f"{address}/docs#/default/predict_predict_post")
    page.click(".btn.authorize")
    page.fill(".auth-container input", TOKEN)
    page.keyboard.press("Enter")
    page.click(".btn-done")
    page.click(".try-out__btn")
    page.select_option(".body-param-content-type select", "multipart/form-data")
    page.set_input_files(".opblock-body input[type=file]", video)
    with page.expect_response("**/predict") as answer:
        page.click(".execute")
    assert json.loads(answer.value.text()) == approximately(scorer(video))
