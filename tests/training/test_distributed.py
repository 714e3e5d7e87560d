"""Two real processes, over gloo on loopback."""

import json
import os
import socket
import sys

import pytest
from accelerate.commands.config.config_args import load_config_from_file
from support import two_processes
from support.clips import ROOT
from support.models import assert_close
from support.processes import run
from transformers import AutoModel, AutoTokenizer

import mm_bert
from mm_bert.hub.loading import load_trained

MODELS = ["chfn", "cm-bert"]


@pytest.fixture(scope="module")
def steady_backbone(backbone, tmp_path_factory):
    """With no dropout, two processes must do just what one does."""
    folder = tmp_path_factory.mktemp("steady")
    AutoModel.from_pretrained(backbone, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0).save_pretrained(
        folder
    )
    AutoTokenizer.from_pretrained(backbone).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def outcome(steady_backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("distributed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc_per_node",
        2,
        "--master_addr",
        "127.0.0.1",
        "--master_port",
        port,
    ]
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "OMP_NUM_THREADS": "1",
    }
    run(sys.executable, *launcher, two_processes.__file__, steady_backbone, folder, env=environment)
    reports = [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]
    assert reports[0]["processes"] == 2
    return folder, reports


@pytest.mark.parametrize("name", MODELS)
def test_each_clip_is_trained_on_once_an_epoch(outcome, name):
    first, second = (report[name]["batches"] for report in outcome[1])
    assert second[6] == first[6], "the process with no clip left runs the other's, at weight zero"
    assert sorted(index for batch in first[:7] + second[:6] for index in batch) == list(range(13))


@pytest.mark.parametrize("name", MODELS)
def test_two_processes_predict_as_one_does(outcome, name):
    folder, reports = outcome
    expected = mm_bert.predict(*load_trained(str(folder / name)), two_processes.odd_data()["validation"])
    for report in reports:
        assert_close(report[name]["scores"], expected)


@pytest.mark.parametrize("name", MODELS)
def test_two_processes_train_as_one_does(outcome, steady_backbone, name, tmp_path):
    settings = two_processes.SETTINGS | {"model": name, "backbone": steady_backbone, "batch_size": 6}
    alone = mm_bert.train(two_processes.odd_data(), tmp_path, **settings)
    for own, shared in zip(alone["history"], outcome[1][0][name]["results"]["history"], strict=True):
        assert (shared["loss"], shared["mae"]) == pytest.approx((own["loss"], own["mae"]), abs=1e-3)


def test_the_example_config_is_one_that_accelerate_reads():
    assert load_config_from_file(str(ROOT / "examples" / "several_gpus.yaml")).num_processes == 2
