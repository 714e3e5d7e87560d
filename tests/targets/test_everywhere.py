"""Each kind of target but one number, which the other tests use, from training to each way of using a model."""

import csv
import json

import numpy as np
import pytest
import transformers
from support.clips import FROM_SCRATCH, QUICK
from support.targets import labelled
from transformers import AutoConfig

import mm_bert
from mm_bert.display.formatting import metric_title
from mm_bert.hub.loading import load_trained
from mm_bert.targets.kinds import KINDS
from mm_bert.targets.scales import within_scale

pytestmark = pytest.mark.usefixtures("few_resamples")
RESULT_KEYS = {
    "classes": {"label", "score", "probabilities"},
    "several-numbers": {"scores"},
    "multi-label": {"labels", "probabilities"},
}


@pytest.fixture(scope="module", params=RESULT_KEYS)
def task(request):
    return request.param


@pytest.fixture(scope="module")
def table(task, demo, tmp_path_factory):
    file = tmp_path_factory.mktemp("table") / "clips.jsonl"
    rows = [
        {key: clip[key] for key in ("id", "text", "label", "group", "audio")} | {"split": split}
        for split, clips in demo.items()
        for clip in labelled(clips.with_format(None), task)
    ]
    file.write_text("\n".join(map(json.dumps, rows)))
    return file


@pytest.fixture(scope="module")
def folder(table, backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    mm_bert.train(table, folder, backbone=backbone, **FROM_SCRATCH | {"epochs": 4, "patience": 4})
    return folder


def test_training_beats_the_constant_guess_and_the_card_says_so(folder, task):
    results, target = json.loads((folder / "metrics.json").read_text()), AutoConfig.from_pretrained(folder).target
    assert target.task == task
    assert results["test"][target.main_metric] > results["constant_guess"]["test"][target.main_metric] + 0.1
    epochs = [*results["history"], {"epoch": 0, **results["epoch_0"]}]
    assert results["best_epoch"] == max(epochs, key=lambda each: each[target.main_metric])["epoch"]
    card = (folder / "README.md").read_text()
    assert all(f"| {name} |" in card for name in (*target.names, target.main_metric))


def test_evaluate_repeats_the_figures_with_intervals_and_tables(folder, table, cli, tmp_path):
    target, file = AutoConfig.from_pretrained(folder).target, tmp_path / "scores.csv"
    status, printed, _ = cli("evaluate", folder, table, "--predictions", file, "--reliance")
    assert status == 0 and all(name in printed for name in (*target.names, "95% interval", "relies on it"))
    report = json.loads(cli("evaluate", folder, table, "--json", "--predictions", file, "--overwrite")[1])
    low, high = report["intervals"][target.main_metric]
    trained = json.loads((folder / "metrics.json").read_text())["test"]
    assert low < report[target.main_metric] == pytest.approx(trained[target.main_metric]) and report["clips"] == 200
    assert report[target.main_metric] < high and report.keys() >= trained.keys()
    with file.open(encoding="utf-8-sig") as lines:
        assert {f"score_{name}" for name in target.names} <= next(csv.DictReader(lines)).keys()


def test_every_way_to_predict_agrees(folder, table, task, cli):
    scorer, clips = transformers.pipeline("multimodal-sentiment", model=str(folder)), mm_bert.load_clips(table)
    results = scorer(clips)
    assert results[0].keys() == RESULT_KEYS[task] | {"id"}
    assert [json.loads(line) for line in cli("predict", folder, table)[1].splitlines()] == results
    by_name = [each.get("probabilities") or each["scores"] for each in results]
    assert list(by_name[0]) == list(scorer.model.config.id2label.values())
    expected = within_scale(scorer.model.config.target, mm_bert.predict(scorer.model, scorer.processor, clips))
    np.testing.assert_allclose([list(each.values()) for each in by_name], expected)


def test_an_explanation_follows_the_strongest_output(folder, table, tmp_path):
    pair, clips = load_trained(str(folder)), mm_bert.load_clips(table).select([0, 1])
    explanations = mm_bert.explain(*pair, clips, tmp_path / "page.html")
    for explanation, result in zip(explanations, mm_bert.Predictor(*pair)(clips), strict=True):
        assert explanation.score == pytest.approx(result.scores[explanation.output], abs=1e-4)
        assert f"{pair[0].config.id2label[explanation.output]} without audio" in (tmp_path / "page.html").read_text()


def test_a_comparison_goes_by_the_targets_metric(small_demo, task, backbone, tmp_path):
    data = {split: labelled(clips, task) for split, clips in small_demo.items()}
    report = mm_bert.compare(data, tmp_path, modalities="T+A", seeds=1, backbone=backbone, **QUICK | {"epochs": 1})
    main = report["datasets"]["data"]["main_metrics"][0]
    assert main == KINDS[task].main_metric and main in report["datasets"]["data"]["rows"][1]["differences"]
    assert f"{metric_title(main)} against text alone" in (tmp_path / "results.md").read_text()


def test_the_stock_trainer_takes_it(small_demo, task, backbone, tmp_path):
    clips = labelled(small_demo["train"], task)
    model, processor = mm_bert.new_model(clips, backbone=backbone)
    collator = mm_bert.MMBertCollator(processor)
    before = model(**collator(clips)).loss.item()
    settings = {"remove_unused_columns": False, "learning_rate": 3e-3, "use_cpu": True, "save_strategy": "no"}
    transformers.Trainer(model, transformers.TrainingArguments(tmp_path, **settings), collator, clips).train()
    assert model.eval()(**collator(clips)).loss < before


def test_a_model_goes_on_to_another_target(folder, small_demo, tmp_path):
    results = mm_bert.train(small_demo, tmp_path, init_from=folder, **QUICK | {"epochs": 1})
    assert "mae" in results["test"] and AutoConfig.from_pretrained(tmp_path).target.task == "number"
