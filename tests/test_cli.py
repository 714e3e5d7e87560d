import json
import subprocess
import sys

import pytest
from support.clips import QUICK, as_options
from support.processes import run_python

import mm_bert
from mm_bert.cli.main import COMMANDS
from mm_bert.cli.option_groups import DECIMAL_MARK_NAMES, TASK_NAMES
from mm_bert.data.tables.numbers import DECIMAL_MARKS
from mm_bert.data.tables.table_files import read_rows
from mm_bert.hub.loading import load_trained
from mm_bert.libraries.carried_code import is_built_in
from mm_bert.models.fields import FIELDS_BY_MODEL
from mm_bert.models.registry import MODELS
from mm_bert.settings import settings_of
from mm_bert.targets.kinds import KINDS


@pytest.fixture
def reviews(tmp_path):
    """Star ratings with no splits and columns of their own."""
    rows = [f"the film was {word} {n},{stars}" for n in range(30) for word, stars in (("good", 5), ("bad", 1))]
    path = tmp_path / "reviews.csv"
    path.write_text("\n".join(["Review,label", *rows]))
    return path


def test_train_prints_a_table_and_takes_config_fields(cli, backbone, tmp_path):
    status, out, err = cli("train", "demo", "--model", "cm-bert", "--backbone", backbone, "--output", tmp_path / "m",
                           "--epochs", 1, "--fusion-size", 7, "--no-convolution-bias", "--max-length", 40)  # fmt: skip
    model, processor = load_trained(str(tmp_path / "m"))
    test_mae = json.loads((tmp_path / "m" / "metrics.json").read_text())["test"]["mae"]
    assert status == 0
    assert "synthetic" in out and f"{test_mae:.3f}" in out and "Epoch 1: training loss" in err
    assert (model.config.fusion_size, model.config.convolution_bias, processor.max_length) == (7, False, 40)


def test_evaluate_repeats_the_training_runs_figures(cli, trained):
    saved = json.loads((trained / "metrics.json").read_text())
    report = json.loads(cli("evaluate", trained, "demo", "--json")[1])
    assert {name: report[name] for name in saved["test"]} == pytest.approx(saved["test"])
    assert all(low <= report[name] <= high for name, (low, high) in report["intervals"].items())
    assert f"{saved['validation']['mae']:.3f}" in cli("evaluate", trained, "demo", "--split", "dev")[1]


def test_predict_gives_json_lines_in_the_order_of_the_data(cli, trained):
    clips = mm_bert.load_clips("demo")
    lines = [json.loads(line) for line in cli("predict", trained, "demo")[1].splitlines()]
    assert [line["id"] for line in lines] == list(clips["id"])
    expected = mm_bert.predict(*load_trained(str(trained)), clips).clip(-3, 3)
    assert [line["score"] for line in lines] == pytest.approx(expected, abs=1e-5)


def test_predict_scores_sentences_and_says_what_it_lacked(cli, trained):
    status, out, err = cli("predict", trained, "--text", "the film was wonderful", "--text", "the film was awful")
    good, bad = (json.loads(line)["score"] for line in out.splitlines())
    assert status == 0 and good > bad
    assert "without audio and vision" in err


def test_predict_reads_each_table_once(cli, trained, tmp_path, monkeypatch):
    width, files_read = load_trained(str(trained))[1].feature_dims["audio"], []
    (tmp_path / "clips.csv").write_text("id,text\na,the film was good\nb,the film was bad")
    rows = [["id", *(f"f{n}" for n in range(width))], ["a", *["0.1"] * width], ["b", *["-0.2"] * width]]
    (tmp_path / "voice.csv").write_text("\n".join(map(",".join, rows)))
    for reader in ("table", "feature_table"):
        monkeypatch.setattr(
            f"mm_bert.data.tables.{reader}.read_rows",
            lambda file, *more: files_read.append(file.name) or read_rows(file, *more),
        )
    features = ["--features", f"audio={tmp_path / 'voice.csv'}", "--without", "vision", "--allow-unlike-features"]
    status, out, _ = cli("predict", trained, tmp_path / "clips.csv", *features)
    assert status == 0 and [json.loads(line)["id"] for line in out.splitlines()] == ["a", "b"]
    assert files_read == ["clips.csv", "voice.csv"]


def test_a_table_of_stars_from_training_to_prediction(cli, backbone, reviews, tmp_path):
    model, columns = tmp_path / "m", ["--columns", "text=review"]
    training = [
        "train",
        reviews,
        *columns,
        "--backbone",
        backbone,
        "--output",
        model,
        *as_options(QUICK | {"epochs": 20, "patience": 20, "batch_size": 8}),
    ]
    assert "--label-range 1 5" in cli(*training)[2]
    assert cli(*training, "--label-range", 1, 5, "--split-seed", 4)[0] == 0
    assert json.loads(cli("predict", model, "--text", "the film was good 1")[1])["score"] > 4

    saved, again = (
        json.loads((model / "metrics.json").read_text()),
        cli("evaluate", model, reviews, *columns, "--json"),
    )
    assert json.loads(again[1])["mae"] == pytest.approx(saved["test"]["mae"], abs=1e-5), "training clips were scored"
    fresh = tmp_path / "fresh.csv"
    fresh.write_text("text,label\n" + "was good,5\nwas bad,1\n" * 10)
    assert cli("evaluate", model, fresh)[1].startswith("20 clips")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train nothing.csv --output {tmp}/m", "no file or folder 'nothing.csv'"),
        ("train demo --output {trained}", "not empty"),
        ("train demo --output {tmp}/m --model bert", "Choose from chfn, cm-bert"),
        ("train demo --output {tmp}/m --epochs many", "invalid int value"),
        ("train demo --output {tmp}/m --backbone {tmp}", "text encoder"),
        ("train demo --output {tmp}/m --backbone /no/such/folder", "/no/such/folder"),
        ("train --output {tmp}/m", "Name the data"),
        ("evaluate {tmp}/m demo", "no model folder"),
        ("evaluate {backbone} demo", "no trained mm_bert model"),
        ("evaluate {trained} demo --split holdout", "'holdout'"),
        ("predict {trained} {reviews}", "no column 'text'"),
        ("predict {trained} {reviews} --columns text=review", "--without audio"),
        ("predict {trained}", "nothing to score"),
        ("predict {trained} talk.wav --transcripts label.csv", "--transcripts has no effect on a recording"),
        ("predict {trained} --text good --channel 1", "--channel has no effect on --text"),
        ("predict {trained} --text good --revision v2", "--revision has no effect"),
        ("predict {trained} talk.wav --speakers 0", "whole number from 1 to 100, not 0"),
        ("predict {trained} talk.wav --speakers two", "invalid int value"),
        ("predict {trained} --text good --speakers 2", "--speakers has no effect without recordings"),
        ("predict {trained} --text good --by-speaker", "--text has no speaker"),
        ("predict {trained} demo --by-speaker", "demo holds separate clips"),
        ("predict {trained} talk.vtt --by-speaker", "no file talk.vtt"),
        ("predict {trained} talk.vtt --by-speaker --channel 1", "--channel has no effect on subtitles"),
        ("predict {trained} talk.wav --by-speaker --utterances", "not allowed with argument --by-speaker"),
        ("explain {trained} demo --output {tmp}/a.html --speakers 2", "no effect without a recording"),
        ("predict {trained} demo --columns text=a", "--columns has no effect"),
        ("explain {trained} talk.wav --output {tmp}/a.html --columns text=a", "--columns has no effect"),
        ("evaluate {trained} demo --split-seed 1", "--split-seed has no effect"),
        ("evaluate {trained} demo --overwrite", "no effect without --predictions"),
        ("inspect {reviews} --columns text=review --folds x.py", "--folds has no effect"),
        ("inspect {reviews} --columns text=review --transcripts x.csv", "--transcripts has no effect"),
        ("inspect {reviews} --columns text=review --row-kinds audio=word", "--row-kinds has no effect"),
        ("inspect {reviews} --columns text=review,text=label", "names 'text' twice"),
        ("inspect {reviews} --columns text=review --columns text=label", "names 'text' twice"),
        ("inspect {reviews} --columns text=review,label=review", "'review' is named twice"),
        ("train demo --output {tmp}/m --voice-rate 5", "extractor's setting has no effect"),
    ],
)
def test_a_mistake_gives_one_line(cli, trained, backbone, reviews, tmp_path, command, message):
    status, out, err = cli(*command.format(tmp=tmp_path, trained=trained, backbone=backbone, reviews=reviews).split())
    assert status != 0 and out == ""
    assert [message in line for line in err.splitlines() if "Columns of" not in line] == [True]


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("--help", ",".join(COMMANDS)),
        ("--version", mm_bert.__version__),
        ("train --help", "--fusion-heads"),
        ("train demo --output x --epohcs 3", "--epohcs"),
        ("train demo --output x --columns text", "expected pairs"),
        ("trian", "maybe you meant 'train'"),
    ],
)
def test_help_and_mistakes_are_answered_without_a_large_library(words, answer):
    command = [sys.executable, "-X", "importtime", "-m", "mm_bert", *words.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    imported = {line.split()[-1] for line in done.stderr.splitlines() if line.startswith("import time:")}
    assert answer in done.stdout + done.stderr and "argparse" in imported
    assert imported.isdisjoint({"torch", "transformers", "datasets", "numpy", "huggingface_hub"})


def test_the_parser_knows_each_models_settings_before_the_models_are_loaded():
    code = """
        from mm_bert.models.fields import FIELDS_BY_MODEL
        from mm_bert.settings import settings_of

        print(json.dumps([[name, [[each.name, each.default] for each in settings_of(owner)]]
                          for name, owner in FIELDS_BY_MODEL.items()]))
    """
    assert run_python(code) == [
        [name, [[each.name, each.default] for each in settings_of(model.config_class)]]
        for name, model in MODELS.items()
        if is_built_in(model)  # other tests register some
    ]


def test_the_parser_offers_every_task_and_decimal_mark():
    assert (tuple(KINDS), tuple(DECIMAL_MARKS)) == (TASK_NAMES, DECIMAL_MARK_NAMES)


def test_a_registered_models_settings_become_options(cli, monkeypatch):
    class WideConfig(mm_bert.CHFNConfig):
        model_type = "wide"
        wings: int = mm_bert.setting(2, "how many wings")

    class WideModel(mm_bert.CHFNForSequenceClassification):
        config_class = WideConfig

    for registry in (MODELS, FIELDS_BY_MODEL):
        monkeypatch.setitem(registry, "wide", None)  # so that the test's end removes it
    mm_bert.register_model(WideModel)
    assert "--wings N how many wings (default: 2 for wide)" in " ".join(cli("train", "--help")[1].split())
