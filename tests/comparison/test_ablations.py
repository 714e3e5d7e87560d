"""Varied settings, mixed paper recipes and published rows."""

import json

import pytest
from support.clips import QUICK, as_options

import mm_bert
from mm_bert.comparison import study
from mm_bert.comparison.variants import Grid
from mm_bert.targets.number import Number

pytestmark = pytest.mark.usefixtures("few_resamples")


def titles(models, vary, **settings):
    grid = Grid(models, ["T+A"], vary, settings)
    variants = grid.variants(["audio"])
    assert len(set(map(grid.folder_of, variants))) == len(variants)
    return [grid.title_of(each, Number()) for each in variants]


def test_a_setting_is_varied_only_where_it_applies():
    assert titles(["chfn", "tfn"], {"shift_limit": ["0.1", "1"]}, direct_path=False) == [
        "Text only",
        "CHFN, shift_limit=0.1",
        "CHFN, shift_limit=1.0",
        "TFN",
    ]
    assert titles(["mult"], {"direct_path": ["off", "on"]})[1:] == ["MulT", "MulT + direct path"]
    assert titles(["chfn"], {"epochs": [1, 2]})[:2] == ["Text only, epochs=1", "Text only, epochs=2"]


def test_each_paper_recipe_has_a_control_of_its_own():
    grid = Grid(["chfn", "cm-bert"], ["T+A"], {}, {"recipe": "paper", "epochs": 7})
    *controls, chfn, cm_bert = grid.variants(["audio"])
    assert controls == [grid.control_of(chfn), grid.control_of(cm_bert)]
    assert [grid.settings_of(each)["head_dense"] for each in controls] == ["pooler", "none"]
    assert grid.settings_of(cm_bert).items() >= {"attention_dropout": 0.3, "epochs": 7, "direct_path": False}.items()
    assert "cm-bert's recipe" in grid.title_of(controls[1], Number())


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"shift_limit": ["0.1", "0.10"]}, "two or more"),
        ({"shift_limit": ["0.1", "big"]}, "must be a number"),
        ({"shift_limit": [0.1, -1]}, "at least"),
        ({"rank": [1, 2]}, "no setting 'rank'"),
        ({"seed": [1, 2]}, "no setting 'seed'"),
        ({"epochs": [1, 2]}, "same in every run"),
    ],
)
def test_a_wrong_variation_is_refused_before_any_run(vary, message, small_demo, tmp_path):
    with pytest.raises(mm_bert.InputError, match=message):
        mm_bert.compare(small_demo, tmp_path / "out", vary=vary, epochs=1)
    assert not (tmp_path / "out").exists()


def test_the_command_tests_every_metric_and_shows_costs(cli, demo, backbone, tmp_path):
    demo["train"].select(range(0, 600, 10)).to_parquet(table := tmp_path / "clips.parquet")
    options = as_options(QUICK | {"backbone": backbone, "modalities": "T+A", "seeds": 2, "output": tmp_path / "out"})
    status, out, errors = cli("compare", table, "--vary", "lstm-size=2,8", *options, "--epochs", 1)
    assert status == 0 and "against the same model with lstm_size=2" in out, errors
    control, small, large = json.loads((tmp_path / "out" / "results.json").read_text())["datasets"][table.name]["rows"]
    assert control["parameters"] < small["parameters"] < large["parameters"] and large["seconds"] > 0
    assert "ablation" not in small and large["ablation"].keys() == large["metrics"].keys()
    for name, change in large["ablation"].items():
        if (mean := large["metrics"][name]["mean"]) is not None:
            assert change["mean"] == pytest.approx(mean - small["metrics"][name]["mean"])
    assert (tmp_path / "out" / "errors.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.usefixtures("no_drawings")
@pytest.mark.parametrize(("is_standard", "split"), [(True, "test"), (False, "test"), (True, "validation")])
def test_published_rows_stand_beside_the_standard_test_split(
    is_standard, split, small_demo, backbone, tmp_path, monkeypatch
):
    data = study.TrainingData.of(small_demo, {}, None, True)
    data.facts.corpus, data.facts.synthetic = "CMU-MOSI", False
    if is_standard:
        monkeypatch.setattr(study, "describe_other_sizes", lambda *_: None)
    grid = {"models": ["cm-bert"], "modalities": ["T+A"], "seeds": 1, "split": split}
    mm_bert.compare({"mosi": data}, tmp_path, backbone=backbone, **grid, **QUICK | {"epochs": 1})
    _, _, header, *lines = (line.split(" | ") for line in (tmp_path / "results.md").read_text().splitlines())
    published = [dict(zip(header, line, strict=True)) for line in lines if "published (Yang" in line[0]]
    expected = [("0.729", "0.845", "")] if is_standard and split == "test" else []
    assert [(row["mae"], row["acc2_neg0"], row["acc2_non0"]) for row in published] == expected
