import csv
import json

import numpy as np
import pytest
from support.clips import make_clips
from support.models import lively_model

import mm_bert
from mm_bert.data.access import iter_clips
from mm_bert.evaluation.shuffling import Shuffled
from mm_bert.inference.loading import load_trained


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
    assert np.isfinite(mm_bert.predict(model, processor, shuffled)).all()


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
    assert "exists" in cli(*command, tmp_path / "clips.jsonl")[2]
