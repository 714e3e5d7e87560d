import json

import numpy as np
import pytest
from support.acted import words_and_tones
from support.clips import QUICK, as_options

import mm_bert
from mm_bert import InputError
from mm_bert.comparison.tables import as_latex
from mm_bert.comparison.variants import Grid
from mm_bert.display.tables import FigureTable, as_markdown
from mm_bert.training.interruption import TrainingInterrupted
from mm_bert.training.loop import TrainingLoop

pytestmark = pytest.mark.usefixtures("few_resamples")
ONE_EPOCH = QUICK | {"epochs": 1}


def test_real_signal_helps_and_noise_does_not(backbone, tmp_path):
    generator, signal = np.random.default_rng(0), words_and_tones(lambda word, tone, _: word + 2 * tone)
    signal["test"] = [clip | {"group": clip["id"]} for clip in signal["test"]]  # two speakers give wide intervals
    noise = {
        name: [c | {"audio": generator.normal(size=c["audio"].shape)} for c in split] for name, split in signal.items()
    }
    settings = ONE_EPOCH | {"backbone": backbone, "modalities": ["T+A"], "seeds": 3}
    report = mm_bert.compare({"signal": signal, "noise": noise}, tmp_path, **settings)

    control, with_audio = report["datasets"]["signal"]["rows"]
    assert (control["modalities"], with_audio["verdict"]) == ("T", "audio helps")
    assert (
        report["datasets"]["noise"]["rows"][1]["verdict"]
        == "no clear difference; audio was screened out in 3 of 3 runs"
    )
    mae = with_audio["metrics"]["mae"]
    assert (mae["mean"], mae["std"]) == pytest.approx((np.mean(mae["seeds"]), np.std(mae["seeds"], ddof=1)))
    assert with_audio["differences"]["mae"]["mean"] == pytest.approx(mae["mean"] - control["metrics"]["mae"]["mean"])
    for name in ("results.md", "results.tex"):
        assert all(text in (tmp_path / name).read_text() for text in (f"{mae['mean']:.3f}", "audio helps"))
    assert (tmp_path / "convergence.png").read_bytes().startswith(b"\x89PNG")
    assert not list(tmp_path.rglob("*.safetensors"))


def test_the_command_goes_on_where_it_was(cli, demo, backbone, tmp_path, monkeypatch):
    table = tmp_path / r"$\frac <b>_1.parquet"
    demo["train"].select(range(0, 600, 10)).to_parquet(table)
    command = ["compare", table, "--models", "chfn,mag-bert", "--modalities", "text", "text,vision", "--seeds", 2]
    command += [*as_options(ONE_EPOCH | {"backbone": backbone, "lstm_size": 4}), "--output"]
    assert cli(*command, tmp_path / "unbroken")[0] == 0

    run, runs = TrainingLoop.run, []

    def interrupted_once(loop):
        runs.append(loop.arguments.seed)
        if len(runs) == 5:
            raise KeyboardInterrupt
        return run(loop)

    monkeypatch.setattr(TrainingLoop, "run", interrupted_once)
    assert cli(*command, tmp_path / "broken")[0] == 130
    status, out, _ = cli(*command, tmp_path / "broken")
    assert status == 0 and "MAG-BERT" in out and table.name in out
    assert runs == [0, 0, 0, 1, 1, 1, 1]
    results = [json.loads((tmp_path / name / "results.json").read_text()) for name in ("broken", "unbroken")]
    for row in (row for each in results for row in each["datasets"][table.name]["rows"]):
        del row["seconds"]
    assert results[0] == results[1]
    assert "epochs was 1, not 3" in cli(*command, tmp_path / "broken", "--epochs", 3)[2]


def test_the_default_grid_is_the_papers_ablation():
    variants = Grid(["chfn"], None, {}, {}).variants(["audio", "vision"])
    assert [each.letters for each in variants] == ["T", "T+A", "T+V", "T+A+V"]


def test_names_stay_text_in_markdown_and_latex():
    table = FigureTable("<b>_a|b \\input{x} 5% $&\n# c", ["model", "set"], [["a|b", "[1] ± 2"]])
    assert as_markdown(table).splitlines()[0] == r"### \<b\>\_a\|b \\input{x} 5% \$\&\\n\# c"
    assert as_markdown(table).endswith("| a\\|b | \\[1\\] ± 2 |\n")
    assert r"\textless{}b\textgreater{}\_a\textbar{}b \textbackslash{}input\{x\} 5\% \$\&" in as_latex(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "no setting 'seed'"),
        ({"models": ["cm-bert"], "lstm_size": 3}, "no setting 'lstm_size'"),
        ({"modalities": ["text"]}, "nothing to compare"),
        ({"seeds": 0}, "at least one seed"),
    ],
)
def test_mistakes_are_named(small_demo, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        mm_bert.compare(small_demo, tmp_path, **options)


def test_a_folder_of_other_things_is_left_alone(small_demo, tmp_path):
    (tmp_path / "results.md").write_text("mine")
    with pytest.raises(InputError, match="other than a comparison"):
        mm_bert.compare(small_demo, tmp_path)


@pytest.mark.usefixtures("no_drawings")
def test_kept_models_stay_and_can_be_had_later(small_demo, backbone, tmp_path):
    def models(**options):
        report = mm_bert.compare(
            small_demo, tmp_path, modalities="T+A", seeds=1, backbone=backbone, **ONE_EPOCH | options
        )
        assert report["datasets"]["data (synthetic)"]["constant_guess"]["mae"] > 0
        return len(list(tmp_path.rglob("model.safetensors")))

    assert [models(), models(keep_models=True), models()] == [0, 2, 2]


def test_an_interruption_advises_what_works(cli, backbone, tmp_path, monkeypatch):
    def interrupt(loop):
        raise TrainingInterrupted(3)

    monkeypatch.setattr(TrainingLoop, "run", interrupt)
    err = cli("compare", "demo", "--backbone", backbone, "--output", tmp_path)[2]
    assert "Repeat the command" in err and "--resume" not in err
