"""As a library, the package leaves the process as it found it. As a command, it fails in one line."""

import csv
import ctypes
import errno
import inspect
import os
import socket
import threading
from configparser import ConfigParser

import datasets
import pytest
import torch
from accelerate import Accelerator
from huggingface_hub.utils import httpx
from packaging.requirements import Requirement
from support.clips import QUICK, ROOT
from support.processes import run_python

import mm_bert
from mm_bert.data.builder import ClipBuilder
from mm_bert.libraries.telemetry import turn_off_telemetry


def test_training_keeps_a_live_accelerator_the_random_state_and_the_allocator(
    backbone, small_demo, tmp_path, monkeypatch
):
    accelerator, random_state, libraries = Accelerator(cpu=True, mixed_precision="bf16"), torch.get_rng_state(), []
    load = ctypes.CDLL
    monkeypatch.setattr(
        ctypes, "CDLL", lambda name, *more, **options: libraries.append(name) or load(name, *more, **options)
    )
    mm_bert.train(small_demo, tmp_path, backbone=backbone, **QUICK)
    assert accelerator.mixed_precision == "bf16" and None not in libraries
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_long_cell_is_read_and_the_csv_limit_stays(tmp_path):
    (tmp_path / "clips.csv").write_text(f'text,audio\ngood,"{[[1.5] * 9] * 9000}"')
    usual = csv.field_size_limit(100_000)
    try:
        assert mm_bert.load_clips(tmp_path / "clips.csv")[0]["audio"].shape == (9000, 9)
    finally:
        assert csv.field_size_limit(usual) == 100_000


def test_a_dropped_hub_connection_gives_one_line(cli, monkeypatch):
    def hang_up(server):
        with server.accept()[0] as connection:
            connection.recv(2**16)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=hang_up, args=[server], daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setattr("mm_bert.cli.options.load_trained", lambda *_: httpx.get(url, trust_env=False))
        status, _, err = cli("predict", "user/model", "--text", "good")
    assert status == 1 and "connection to the Hub failed" in err and err.count("\n") == 1


def test_a_full_cache_names_its_folder(cli, tmp_path, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "clips.csv").write_text("text\ngood")
    monkeypatch.setattr(ClipBuilder, "_record", fill)
    err = cli("inspect", tmp_path / "clips.csv")[2]
    assert f"no room in {datasets.config.HF_DATASETS_CACHE}" in err and "set HF_DATASETS_CACHE" in err


def test_every_requirement_has_a_lower_bound():
    config = ConfigParser()
    config.read(ROOT / "setup.cfg")
    lines = [config["options"]["install_requires"], *config["options.extras_require"].values()]
    for requirement in map(Requirement, " ".join(lines).split()):
        assert {each.operator for each in requirement.specifier} & {">=", "~="}, requirement


def test_a_user_who_wants_telemetry_keeps_it(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    turn_off_telemetry()
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "0"


def test_every_public_signature_can_be_read():
    """An annotation that names what only a type checker imports would fail here, and in editors."""
    public = [getattr(mm_bert, name) for name in mm_bert.__all__]
    methods = [each for owner in public for each in vars(owner).values() if inspect.isfunction(each)]
    assert all(inspect.signature(each) for each in [*filter(inspect.isfunction, public), *methods])


@pytest.mark.parametrize(
    "imports",
    [
        "import mm_bert; from transformers import pipeline",
        "import mm_bert.processing.collator",  # as a worker does when it unpickles; this module imports transformers
    ],
)
def test_the_models_are_registered_when_transformers_comes_second(imports):
    """Every other test imports transformers first."""
    code = f"""
        {imports}
        from transformers import AutoConfig
        from transformers.pipelines import get_supported_tasks

        hooks = [each for each in sys.meta_path if type(each).__module__.startswith("mm_bert")]
        has_pipeline = "multimodal-sentiment" in get_supported_tasks()
        print(json.dumps([type(AutoConfig.for_model("chfn")).__name__, has_pipeline, len(hooks)]))
    """
    assert run_python(code) == ["CHFNConfig", True, 0]
