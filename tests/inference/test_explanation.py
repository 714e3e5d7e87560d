from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from support.clips import lacking, make_clips
from support.models import lively_model
from support.recordings import SPEECH, silence, write_recording

import mm_bert
from mm_bert.data.demo import AMBIGUOUS_VERDICTS
from mm_bert.hub.loading import load_trained

NASTY = '<script>alert(1)</script><img/src="//x"onerror=a> \\input{x} =1+1 {{7*7}}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def cue_of(clip):
    """The modality that carries an ambiguous demo clip's sentiment, and its frames that do."""
    start, end = clip["word_times"][next(i for i, word in enumerate(clip["words"]) if word in AMBIGUOUS_VERDICTS)]
    during = {
        name: (start <= clip[f"{name}_times"][:, 0]) & (clip[f"{name}_times"][:, 0] < end)
        for name in ("audio", "vision")
    }
    carrier = max(during, key=lambda name: clip[name][during[name], 1].mean())
    return carrier, during[carrier]


def test_the_explanation_points_at_the_frames_that_carry_the_signal(trained, demo):
    clips = [clip for clip in demo["test"] if set(clip["words"]) & set(AMBIGUOUS_VERDICTS)][:40]
    strongest, removals, shares, chances = [], [], [], []
    for clip, explanation in zip(clips, mm_bert.explain(*load_trained(str(trained)), clips, limit=40), strict=True):
        carrier, cue = cue_of(clip)
        strongest.append(cue[np.argmax(explanation.effects[carrier] * clip["label"])])
        changes = {name: abs(explanation.score_without[name] - explanation.score) for name in ("audio", "vision")}
        removals.append(max(changes, key=changes.get) == carrier)
        shares.append(explanation.attention[carrier][:, cue].sum(axis=1).mean())
        chances.append(cue.sum() / (len(clip["audio"]) + len(clip["vision"])))
    assert np.mean(strongest) > 0.85 and np.mean(removals) > 0.8
    assert np.mean(shares) > 1.5 * np.mean(chances)


def test_the_numbers_are_the_models_own(model_name, backbone):
    model, processor = lively_model(model_name, backbone)
    clip = make_clips([7])[0]
    (explanation,) = mm_bert.explain(model, processor, clip)
    expected = mm_bert.predict(model, processor, [clip, lacking(clip, "audio")]).clip(-3, 3)
    assert [explanation.score, explanation.score_without["audio"]] == pytest.approx(expected, abs=1e-5)
    assert explanation.words[1:] == clip["text"].split()
    if model_name == "chfn":
        np.testing.assert_allclose(np.hstack(list(explanation.attention.values())).sum(axis=1), np.ones(8), atol=1e-5)
    if model_name == "cm-bert":
        assert not np.allclose(explanation.word_weights["as scored"], explanation.word_weights["without audio"])
        np.testing.assert_allclose(explanation.word_attention["without audio"].sum(axis=1), np.ones(8), atol=0.5)
    else:
        assert (explanation.shifts > 0).all() and (explanation.shifts <= model.config.shift_limit + 1e-6).all()


@pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
@pytest.mark.parametrize("modalities", ["text", "text,audio,vision"])
def test_the_page_is_self_contained_and_text_stays_text(model_name, backbone, tmp_path, modalities):
    first, second = make_clips([4, 2])
    clips = [first | {"text": NASTY, "id": "<i>id</i>"}, lacking(second, "vision"), {"text": ""}]
    mm_bert.explain(*lively_model(model_name, backbone, modalities=modalities), clips, tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert NASTY.split()[0] in page.text and "<i>id</i>" in page.text
    assert not {"script", "img"} & set(page.tags) and page.links == ["data:,"]


def test_the_command_picks_clips_and_calls_the_demo_synthetic(cli, trained, tmp_path):
    command = ["explain", trained, "demo", "--output", tmp_path / "page.html", "--id"]
    assert "no clips 'x'" in cli(*command, "x")[2]
    assert cli(*command, "synthetic-test-0_2")[0] == 0
    page = Page(tmp_path / "page.html")
    assert page.tags.count("section") == 1 and "synthetic demo data" in page.text
    assert "exists" in cli(*command, "synthetic-test-0_2")[2]


@pytest.mark.parametrize("model_name", ["cm-bert"], indirect=True)
def test_a_recording_gets_its_sentiment_over_time(cli, trained_on_videos, tmp_path):
    talk = write_recording(tmp_path / "talk.wav", np.concatenate([SPEECH, silence(9), SPEECH, silence(2), SPEECH]))
    assert cli("explain", trained_on_videos, talk, "--output", tmp_path / "page.html", "--limit", 2)[0] == 0
    page = Page(tmp_path / "page.html")
    assert "Sentiment over time" in page.text and page.tags.count("section") == 3


@pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
@pytest.mark.parametrize("text", ["  ", "服务很差"])
def test_unreadable_text_is_explained_as_it_is_scored(model_name, backbone, tmp_path, text):
    model, processor = lively_model(model_name, backbone)
    clip = make_clips([1])[0] | {"text": text, "words": None, "word_times": None}
    with_features, bare = mm_bert.explain(model, processor, [clip, {"text": text}], tmp_path / "page.html")
    [expected] = mm_bert.Predictor(model, processor)(clip)
    assert with_features.score == pytest.approx(expected.scores, abs=1e-5)
    assert with_features.score_without.keys() == {"audio", "vision"} and "text" in with_features.prediction.missing
    assert (bare.score, bare.prediction.scores) == (None, None)
    page = Page(tmp_path / "page.html").text
    assert page.count("result") == 1 and f"No score. {bare.prediction.reason}" in page


def test_the_figures_stay_within_the_scale(backbone):
    model, processor = lively_model("chfn", backbone)
    model.register_forward_hook(lambda module, inputs, output: replace(output, logits=output.logits + 100))
    [explanation] = mm_bert.explain(model, processor, make_clips([3])[0])
    assert [explanation.score, *explanation.score_without.values()] == [3] * 4
