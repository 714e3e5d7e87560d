"""The example scripts and the README's snippets run, on demo data and a tiny backbone."""

import re
import runpy
import shlex
import sys

import pytest
from datasets import Dataset
from support.clips import ROOT, as_options
from support.processes import run_python
from support.recordings import drawn_face, write_recording

import mm_bert
from mm_bert.hub.loading import load_trained
from mm_bert.media.settings import ExtractorSettings
from mm_bert.models.text_classifier import DEFAULT_CLASSIFIER

BACKBONES = re.compile(r"google-bert/bert-base-uncased|google/bert_uncased_L-2_H-128_A-2")
TRAINERS = ("train", "compare", "distill")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def table(demo, tmp_path_factory):
    """So few of the demo's clips that an epoch is one step."""
    path = tmp_path_factory.mktemp("examples") / "clips.parquet"
    rows = [
        clips[index] | {"split": split}
        for split, clips in demo.with_format(None).items()
        for index in range(0, len(clips), len(clips) // 15)
    ]
    Dataset.from_list(rows).to_parquet(path)
    return str(path)


@pytest.mark.parametrize(
    ("script", "folder"),
    [("chfn_on_mosi", "chfn-mosi"), ("cm_bert_on_mosei", "cm-bert-mosei"), ("own_table_with_trainer", "trainer")],
)
def test_a_training_example_saves_a_model(script, folder, backbone, table, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script, table, backbone])
    runpy.run_path(str(ROOT / "examples" / f"{script}.py"))
    mae = mm_bert.evaluate(*load_trained(f"runs/{folder}"), mm_bert.load_dataset(table)["test"])["mae"]
    assert float(re.findall(r"mae': ([\d.]+)", capsys.readouterr().out)[-1]) == pytest.approx(mae, abs=1e-3)


def test_the_demo_shows_fusion_ahead(backbone, demo, capsys, monkeypatch):
    a_third = {**demo, "train": demo["train"].select(range(0, 600, 3))}
    monkeypatch.setattr(mm_bert, "load_dataset", {"demo": a_third}.get)
    exec(BACKBONES.sub(backbone, (ROOT / "examples" / "demo.py").read_text()), {})
    text, fused = (float(line.split()[-2]) for line in capsys.readouterr().out.splitlines()[-2:])
    assert fused < text


def test_a_fusion_defined_with_no_file_as_in_a_notebook(backbone, table):
    code = """
        import mm_bert.evaluation.intervals, mm_bert.training.run

        mm_bert.evaluation.intervals.RESAMPLES = 50
        gc.freeze()  # so that the collection after each run skips the libraries
        source, sys.argv = open(sys.argv[1]).read(), ["", *sys.argv[2:]]
        exec(source)
        data = mm_bert.load_dataset(sys.argv[1])
        exec(source.partition("report =")[0])  # the cell is run again
        results = mm_bert.train(data, "saved", model="peak", backbone=sys.argv[2], epochs=1, detectors=3)
        from transformers import AutoModel, AutoProcessor
        pair = AutoModel.from_pretrained("saved"), AutoProcessor.from_pretrained("saved")
        mm_bert.explain(*pair, data["test"], "page.html")
        rows = report["datasets"]["clips.parquet"]["rows"]
        print(json.dumps([rows, results["test"]["mae"], mm_bert.evaluate(*pair, data["test"])["mae"]]))
    """
    rows, saved, reloaded = run_python(code, ROOT / "examples" / "own_fusion.py", table, backbone)
    assert [row["model"] for row in rows] == ["Text only", "PEAK + direct path", "CHFN + direct path"]
    assert reloaded == pytest.approx(saved, abs=1e-5)


@pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
@pytest.mark.usefixtures("no_drawings")
def test_the_readmes_snippets(cli, backbone, table, classifier, extractors, videos, tmp_path, monkeypatch):
    """Each block runs in turn. Tiny stand-ins replace the downloads and the data, and one call the server."""
    readme = BACKBONES.sub(backbone, (ROOT / "README.md").read_text())
    write_recording(tmp_path / "talk.mp4", pictures=[drawn_face()] * 5)
    stand_ins = {"demo": table, "calls/": videos, "new-calls/": videos.parent, DEFAULT_CLASSIFIER[0]: classifier}
    real = ExtractorSettings.from_dict
    monkeypatch.setattr(ExtractorSettings, "from_dict", lambda values: real(values or extractors))
    monkeypatch.setattr("mm_bert.serving.run.serve", lambda predictor, arguments: predictor("the film was good"))
    blocks = re.findall(r"```(python|sh)\n(.*?)```", readme, re.DOTALL)
    commands = 0
    for language, block in blocks:
        if language == "python":
            exec(block, {})
        for line in re.findall(r"^mm-bert (.*)", block, re.MULTILINE):
            words = [stand_ins.get(word, word) for word in shlex.split(line, comments=True)]
            settings = {"backbone": backbone, "epochs": 1} | (extractors if videos in words else {})
            status, _, err = cli(*words, *(as_options(settings) if words[0] in TRAINERS else []))
            assert status == 0, err
            commands += 1
    assert commands >= 6 and "python" in dict(blocks)
