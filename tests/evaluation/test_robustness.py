"""Scores on damaged clips."""

import json

import numpy as np
import pytest
from support.clips import WIDTHS, make_clips
from support.models import lively_model

import mm_bert
from mm_bert.data.access import iter_clips
from mm_bert.evaluation.damage import Damaged, damages
from mm_bert.hub.loading import load_trained

pytestmark = pytest.mark.usefixtures("few_resamples")


def test_each_damage_has_its_stated_size(backbone):
    clips = [
        clip | {"text": " ".join(f"w{index}x{n}" for n in range(30))}
        for index, clip in enumerate(make_clips([30] * 200))
    ]
    _, processor = lively_model("chfn", backbone, clips)
    kinds = damages(processor, list(WIDTHS), clips)
    after = {name: list(iter_clips(Damaged(clips, list(WIDTHS), damage, 0.25))) for name, damage in kinds.items()}

    def audio(clips):
        return np.vstack([clip["audio"] for clip in clips])

    def words(clips):
        return np.array([clip["text"].split() for clip in clips])

    assert np.mean(~audio(after["dropped frames"]).any(axis=1)) == pytest.approx(0.25, abs=0.02)
    assert np.std(audio(after["noise"]) - audio(clips)) == pytest.approx(0.25, abs=0.02)
    assert np.mean([clip["vision"] is None for clip in after["missing vision"]]) == pytest.approx(0.25, abs=0.07)
    assert np.mean(words(after["wrong words"]) != words(clips)) == pytest.approx(0.25, abs=0.02)


def test_any_model_gets_its_curves(model_name, backbone):
    clips = make_clips(seed=1)
    report = mm_bert.evaluate_in_detail(*lively_model(model_name, backbone), clips, robustness=True, include_seen=True)
    assert list(report["robustness"]) == ["dropped frames", "noise", "missing audio", "missing vision", "wrong words"]
    assert all(points[-1]["mae"] != report["mae"] for points in report["robustness"].values())


def test_the_command_draws_curves_that_end_where_the_modality_is_gone(cli, trained, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    curves = json.loads(cli("evaluate", trained, "demo", "--robustness", "--json")[1])["robustness"]
    for name, without in {"missing audio": ["audio"], "dropped frames": ["audio", "vision"]}.items():
        expected = mm_bert.evaluate(*load_trained(str(trained)), demo["test"], without=without)["mae"]
        assert curves[name][-1]["mae"] == pytest.approx(expected, abs=1e-5) and curves[name][-1]["is_worse"]
    assert (tmp_path / "robustness.png").read_bytes().startswith(b"\x89PNG")
    demo["test"].select(range(0, 200, 10)).to_parquet("few.parquet")
    command = ["evaluate", trained, "few.parquet", "--robustness"]
    assert "add --overwrite" in cli(*command)[2]
    assert "wrong words" in cli(*command, "--overwrite")[1]
