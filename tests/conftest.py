"""Fixtures. The tests download nothing: their backbones are tiny and random."""

import gc
import os
import shutil
import tempfile

HOME = tempfile.mkdtemp(prefix="mm-bert-tests-")
os.environ.update(HF_HOME=HOME, HF_HUB_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
for name in ("HF_DATASETS_CACHE", "HF_HUB_CACHE", "HF_TOKEN"):
    os.environ.pop(name, None)

import pytest
import torch
from filelock import FileLock
from hypothesis import settings
from support.backbones import BACKBONE_TYPES, save_tiny_backbone
from support.clips import FROM_SCRATCH, QUICK, as_options
from support.recordings import SPEECH, drawn_face, save_tiny_extractors, write_recording
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import mm_bert
from mm_bert.cli.main import main
from mm_bert.training.process_state import own_process_state

torch.set_num_threads(1)  # tiny matrices gain nothing from more
settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_unconfigure():
    gc.unfreeze()
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(scope="module", autouse=True)
def cheap_collections():
    """Every training run ends with a garbage collection, which need not walk through the libraries loaded so far."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def fresh_accelerate():
    with own_process_state():
        yield


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    return {kind: save_tiny_backbone(kind, tmp_path_factory.mktemp(kind)) for kind in BACKBONE_TYPES}


@pytest.fixture(scope="session")
def backbone(backbones):
    return backbones["bert"]


@pytest.fixture(scope="session", params=["chfn", "cm-bert", "mag-bert"])
def model_name(request):
    """For the tests of what lies around a model. Those of the models themselves take every one."""
    return request.param


@pytest.fixture(scope="session")
def demo():
    return mm_bert.load_dataset("demo")


@pytest.fixture(scope="session")
def small_demo(demo):
    return {name: split.select(range(45 if name == "train" else 21)) for name, split in demo.items()}


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Calls `make(folder)` in only one of xdist's workers, and gives each worker a copy of the folder."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def copy_of(name, make):
        original = shared / f"original-{name}"
        with FileLock(shared / f"{name}.lock"):
            if not original.exists():
                make(draft := tmp_path_factory.mktemp("draft"))
                draft.rename(original)
        return shutil.copytree(original, tmp_path_factory.mktemp(name), dirs_exist_ok=True)

    return copy_of


@pytest.fixture(scope="session")
def trained(backbone, demo, made_once):
    """The folder of a CHFN that has learnt the demo data."""
    settings = FROM_SCRATCH | {"epochs": 12, "patience": 12}
    return made_once("trained", lambda folder: mm_bert.train(demo, folder, backbone=backbone, **settings))


@pytest.fixture(scope="session")
def exported(trained, made_once):
    """The folder of that model's export."""
    return made_once("exported", lambda folder: mm_bert.export(trained, folder))


@pytest.fixture
def few_resamples(monkeypatch):
    """For tests that need intervals, but not their exact width."""
    monkeypatch.setattr("mm_bert.evaluation.intervals.RESAMPLES", 50)


@pytest.fixture
def no_drawings(few_resamples, monkeypatch):
    """For comparisons whose two pictures nobody looks at. They take longer than the runs."""
    for name in ("draw_convergence", "draw_errors"):
        monkeypatch.setattr(f"mm_bert.comparison.run.{name}", lambda report, file: None)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process. Gives its exit status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def extractors(tmp_path_factory):
    return save_tiny_extractors(tmp_path_factory.mktemp("extractors"))


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """A table of eight short videos, half of them without a transcript."""
    folder, rows = tmp_path_factory.mktemp("videos"), ["path,text,label,split"]
    for index, split in enumerate(["train"] * 4 + ["dev"] * 2 + ["test"] * 2):
        sound = SPEECH[: 16000 + 2000 * index] * (1 + index) / 8
        write_recording(folder / f"{index}.mp4", sound, pictures=[drawn_face(5 * index)] * 5)
        rows.append(f"{index}.mp4,{'the film was' * (index % 2)},{index % 4 - 2},{split}")
    (folder / "clips.csv").write_text("\n".join(rows))
    return folder / "clips.csv"


@pytest.fixture(scope="session")
def trained_on_videos(model_name, videos, extractors, backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained-on-videos")
    settings = QUICK | extractors | {"model": model_name, "backbone": backbone, "voice_rate": 15, "output": folder}
    assert main(["train", str(videos), *as_options(settings)]) == 0
    return folder


@pytest.fixture(scope="session")
def classifier(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    AutoModelForSequenceClassification.from_pretrained(
        backbone, id2label={0: "NEGATIVE", 1: "POSITIVE"}
    ).save_pretrained(folder)
    AutoTokenizer.from_pretrained(backbone).save_pretrained(folder)
    return str(folder)
