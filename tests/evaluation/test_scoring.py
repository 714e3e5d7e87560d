import csv
import json

import numpy as np
import pytest
from support.clips import make_clips
from support.models import lively_model

import mm_bert
from mm_bert.data.access import iter_clips
from mm_bert.evaluation.shuffling import Shuffled
from mm_bert.hub.loading import load_trained

pytestmark = pytest.mark.usefixtures("few_resamples")


def test_reliance_is_found_where_the_signal_is_and_not_where_there_is_none(trained, demo, cli):
    assert cli("evaluate", trained, "demo", "--reliance")[1].count("the model relies on it") == 3
    generator = np.random.default_rng(0)
    faceless = [clip | {"vision": generator.normal(size=clip["vision"].shape)} for clip in demo["test"]]
    reliance = mm_bert.evaluate_in_detail(*load_trained(str(trained)), faceless, reliance=True)["reliance"]
    assert {name: each["relies"] for name, each in reliance.items()} == {"text": True, "audio": True, "vision": False}


@pytest.mark.parametrize("kind", ["frame", "word"])
@pytest.mark.parametrize("modality", ["text", "audio"])
def test_shuffling_swaps_one_modality_and_suits_every_model(model_name, backbone, kind, modality):
    clips = make_clips()
    for number, clip in enumerate(clips, start=1):
        clip["audio"][:] = number
        if kind == "word":
            clip |= {"audio": clip["audio"][: len(clip["word_times"])], "audio_times": None}
    shuffled = Shuffled(clips, modality, {"audio": kind, "vision": "frame"})
    for own, mixed in zip(clips, iter_clips(shuffled), strict=True):
        assert (own["text"] == mixed["text"]) == (modality != "text")
        assert (own["audio"].max() == mixed["audio"].max()) == (modality != "audio")
        assert own["vision"] is mixed["vision"]
    model, processor = lively_model(model_name, backbone)
    processor.row_kinds["audio"] = kind
    assert np.isfinite(mm_bert.predict(model, processor, shuffled, allow_unlike_features=True)).all()


def test_the_predictions_file_keeps_text_as_text_and_replaces_nothing_unasked(cli, trained, tmp_path):
    texts = ["=HYPERLINK(1) good", "+bad", 'the "film", was']
    (tmp_path / "clips.jsonl").write_text("\n".join(json.dumps({"text": text, "label": -1}) for text in texts))
    command = ["evaluate", trained, tmp_path / "clips.jsonl", "--without", "audio,vision", "--predictions"]
    for name in ("out.csv", "out.jsonl"):
        assert cli(*command, tmp_path / name)[0] == 0
    exact = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    for_sheets = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["text"] for row in exact] == texts
    assert [row["text"] for row in for_sheets] == [f"'{texts[0]}", "'+bad", texts[2]]
    assert [(float(row["label"]), float(row["score"])) for row in for_sheets] == [(-1, row["score"]) for row in exact]
    assert "add --overwrite" in cli(*command, tmp_path / "out.csv")[2]
    assert [cli(*command, tmp_path / name, "--overwrite")[0] for name in ("out.csv", "out.jsonl")] == [0, 0]

    (tmp_path / "link.jsonl").symlink_to(tmp_path / "clips.jsonl")
    (tmp_path / "mine.csv").write_text("text,label\ngood,1\n")
    for name, message in {"clips.jsonl": "an input", "link.jsonl": "an input", "mine.csv": "did not write"}.items():
        before = (tmp_path / name).read_bytes()
        assert message in cli(*command, tmp_path / name, "--overwrite")[2]
        assert (tmp_path / name).read_bytes() == before


def test_labels_on_another_scale_are_refused_until_it_is_declared(cli, trained, tmp_path):
    rows = [f"the film was {word} {n},{label}" for n in range(6) for word, label in (("good", 1), ("bad", 0))]
    (tmp_path / "binary.csv").write_text("\n".join(["text,label", *rows]))
    command = ["evaluate", trained, tmp_path / "binary.csv", "--without", "audio,vision", "--json"]
    assert "No label is negative" in cli(*command)[2]
    report = json.loads(cli(*command, "--label-range", 0, 1)[1])
    assert report["acc2_non0"] > 0.5 and report["mae"] < report["constant_guess"]["mae"] == 0.5

    pair, stars = load_trained(str(trained)), mm_bert.load_dataset(tmp_path / "binary.csv", label_range=(0, 1))
    with pytest.raises(mm_bert.InputError, match="labels run from 0 to 1, and the model's scores from -3 to 3"):
        mm_bert.evaluate(*pair, stars["test"], without=["audio", "vision"])


def test_a_model_with_no_skill_and_constant_labels_are_remarked_on(trained, demo):
    pair, clips = load_trained(str(trained)), list(demo["test"])
    with pytest.warns(mm_bert.InputWarning, match="no better than a constant guess"):
        mm_bert.evaluate(*pair, [clip | {"label": -clip["label"]} for clip in clips])
    with pytest.warns(mm_bert.InputWarning, match="has the same label"):
        mm_bert.evaluate(*pair, [clip | {"label": -1} for clip in clips])
