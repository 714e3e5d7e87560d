import json
import shutil
import sys

import numpy as np
import onnx
import pytest
import torch
from support.clips import lacking, make_clips
from support.models import assert_close, lively_model, scores_of
from support.targets import labelled
from transformers import AutoModel, AutoProcessor, pipeline

import mm_bert
from mm_bert import InputError, MMBertCollator
from mm_bert.hub.loading import load_trained

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
CLIPS = make_clips(np.random.default_rng(1).integers(1, 60, 40))
CLIPS += [lacking(CLIPS[0], "audio"), lacking(CLIPS[1], "audio", "vision"), {"text": "", "label": 0.0}]


def export_of(pair, folder, **options):
    for part in pair:
        part.save_pretrained(folder / "trained")
    report = mm_bert.export(folder / "trained", folder / "onnx", **options)
    return report, load_trained(str(folder / "onnx"))


def singly(pair, clips):
    return np.concatenate([mm_bert.predict(*pair, [{"audio": None, "vision": None} | clip]) for clip in clips])


@pytest.mark.parametrize(
    ("model", "kind", "modalities", "task"),
    [
        ("chfn", "roberta", "T+A+V", "number"),
        ("mag-bert", "bert", "T+V", "several-numbers"),
        ("chfn", "distilbert", "T", "classes"),
        ("cm-bert", "modernbert", "T+A", "multi-label"),
    ],
)
def test_an_export_gives_the_models_scores_at_any_size(model, kind, modalities, task, backbones, tmp_path):
    """An export takes seconds, so each case has another fusion, backbone and target."""
    pair = lively_model(model, backbones[kind], labelled(CLIPS[:40], task), modalities=modalities)
    if task == "number":
        pair[0].config.label_range = [1, 5]
    if model == "chfn" and modalities == "T+A+V":
        pair[0].config.ignored_modalities = ["vision"]
    report, export = export_of(pair, tmp_path)
    expected = mm_bert.predict(*pair, CLIPS)
    assert report["largest_difference"] < 1e-5
    assert_close(mm_bert.predict(*export, CLIPS), expected)
    assert_close(singly(export, CLIPS[-6:]), expected[-6:])


def test_int8_is_close_and_no_score_depends_on_its_batch(backbone, tmp_path):
    """With a fusion after the encoder. The command's test has one before it."""
    pair = lively_model("cm-bert", backbone)
    report, export = export_of(pair, tmp_path, int8=True)
    scores, expected = mm_bert.predict(*export, CLIPS), scores_of(*pair, CLIPS).numpy()
    assert 1e-5 < report["mean_difference"] < 0.02
    assert np.abs(scores - expected).mean() < 0.1 * expected.std()
    assert_close(singly(export, CLIPS), scores)


def test_the_graph_has_named_free_axes_and_no_local_path(exported):
    graph = onnx.load(exported / "model.onnx").graph
    axes = {each.name: [d.dim_param for d in each.type.tensor_type.shape.dim[:2]] for each in graph.input}
    assert (axes["input_ids"], axes["vision"]) == (["clips", "tokens"], ["clips", "vision_rows"])
    for file in exported.iterdir():
        assert not any(path.encode() in file.read_bytes() for path in (mm_bert.__path__[0], str(exported.parent)))


@pytest.mark.usefixtures("few_resamples")
def test_every_interface_runs_an_export(exported, trained, small_demo, cli, tmp_path):
    clips = small_demo["test"]
    expected = mm_bert.predict(*load_trained(str(trained)), clips)
    scorer = pipeline("multimodal-sentiment", model=str(exported))
    assert_close([result["score"] for result in scorer(clips)], expected.clip(-3, 3))
    scorer.save_pretrained(tmp_path)
    model, processor = AutoModel.from_pretrained(tmp_path), AutoProcessor.from_pretrained(tmp_path)
    batch = processor(text=clips["text"][:], audio=clips["audio"][:], vision=clips["vision"][:])
    assert_close(model(**batch).logits[:, 0], expected)
    without = mm_bert.predict(*load_trained(str(trained)), clips, without=["vision"])
    assert_close(model(**lacking(batch, "vision")).logits[:, 0], without)

    for command, key in ((["evaluate", "demo", "--json"], "mae"), (["predict", "--text", "good film"], "score")):
        ours, theirs = (json.loads(cli(command[0], folder, *command[1:])[1])[key] for folder in (exported, trained))
        assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.usefixtures("few_resamples")
def test_the_command_prints_the_difference_and_replaces_only_an_export(exported, trained, small_demo, cli, tmp_path):
    shutil.copytree(exported, tmp_path / "onnx")
    assert "add --overwrite" in cli("export", trained, "--output", tmp_path / "onnx")[2]
    assert "other than an export" in cli("export", trained, "--output", trained, "--overwrite")[2]
    status, printed, _ = cli("export", trained, "--output", tmp_path / "onnx", "--int8", "--overwrite")
    assert status == 0 and "differ from PyTorch's by" in printed
    assert [path.name for path in tmp_path.iterdir()] == ["onnx"]
    maes = [json.loads(cli("evaluate", model, "demo", "--json")[1])["mae"] for model in (tmp_path / "onnx", trained)]
    assert 0 < abs(maes[0] - maes[1]) < 0.01
    export, clips = load_trained(str(tmp_path / "onnx")), small_demo["test"]
    assert_close(singly(export, clips), mm_bert.predict(*export, clips))


def test_an_export_that_fails_its_check_is_not_kept(exported, trained, tmp_path, monkeypatch):
    model, processor = load_trained(str(trained))
    model.head.out.bias.data += 0.01
    graph = exported / "model.onnx"  # of the model before that change
    monkeypatch.setattr("mm_bert.onnx.export._write_graph", lambda model, processor, file: shutil.copy(graph, file))
    with pytest.raises(InputError, match="differ from the model's by up to 0.01"):
        export_of((model, processor), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["trained"]


def test_what_needs_the_trained_model_says_so(exported, cli, tmp_path):
    for command in (
        ["export", exported, "--output", tmp_path / "again"],
        ["explain", exported, "demo", "--output", tmp_path / "page.html"],
        ["train", "demo", "--init-from", exported, "--output", tmp_path / "next"],
    ):
        status, _, message = cli(*command)
        assert status == 1 and "this is an export" in message


def test_bad_input_to_an_export_is_named(exported, small_demo, cli, tmp_path, monkeypatch):
    model, processor = load_trained(str(exported))
    batch = dict(MMBertCollator(processor)(list(small_demo["test"])))
    with pytest.raises(InputError, match="takes no 'labels'"):
        model(**batch)
    del batch["labels"]
    with pytest.raises(InputError, match="padded on the right"):
        model(**batch | {"attention_mask": batch["attention_mask"].flip(1)})
    with pytest.raises(InputError, match="audio has shape"):
        model(**batch | {"audio": torch.zeros(21, 4, 1)})

    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.onnx").write_bytes((exported / "model.onnx").read_bytes()[:999])
    assert "Export the model again" in cli("predict", tmp_path, "--text", "good")[2]
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "mm_bert[onnx]" in cli("predict", exported, "--text", "good")[2]
