"""A run that is stopped in any way goes on to the weights of an unbroken run."""

import json
import multiprocessing
import signal

import pytest
from safetensors import safe_open
from support import mishaps
from support.clips import QUICK, as_options

import mm_bert
from mm_bert.cli.main import main

STEPS_PER_EPOCH = 3
PRELOADED = ["support.mishaps", "mm_bert.training.run", "torch._dynamo", "transformers.models.bert.modeling_bert"]


@pytest.fixture(scope="module")
def table(demo, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "clips.parquet"
    demo["train"].select(range(0, 600, 20)).to_parquet(path)
    return path


@pytest.fixture(scope="module")
def command(table, backbone):
    options = as_options(QUICK | {"backbone": backbone, "batch_size": 9})
    return lambda output, *more: ["train", str(table), *options, "--output", str(output), *more]


@pytest.fixture(scope="module")
def unbroken(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert main(command(folder)) == 0
    return contents(folder)


@pytest.fixture
def suffer(command, tmp_path):
    """Runs training with a mishap. Gives the exit status and the folder."""
    context = multiprocessing.get_context("forkserver")  # imports once, and forks for each run
    context.set_forkserver_preload(PRELOADED)

    def run(mishap, moment, *more):
        folder = tmp_path / str(moment)
        process = context.Process(
            target=mishaps.train_with, args=(mishap, moment, command(folder, *more), tmp_path / "log")
        )
        process.start()
        process.join(120)
        return process.exitcode, folder

    return run


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def saved_step(folder):
    with safe_open(folder / "unfinished-run" / "state.safetensors", "pt") as state:
        return json.loads(state.metadata()["mm_bert"])["progress"]["step"]


@pytest.mark.parametrize(
    ("mishap", "moment", "more"),
    [
        (mishaps.kill_at_step, 1, []),
        (mishaps.kill_at_step, 5, ["--checkpoint-minutes", "0"]),
        *[(mishaps.kill_in_mid_write, moment, []) for moment in range(3)],
    ],
)
def test_a_killed_run(suffer, command, unbroken, mishap, moment, more):
    status, folder = suffer(mishap, moment, *more)
    assert status == -signal.SIGKILL
    assert main(command(folder, "--resume")) == 0
    assert contents(folder) == unbroken


def test_a_run_killed_before_each_change_to_its_folder(suffer, command, unbroken, tmp_path):
    status, finished = suffer(mishaps.copy_before_each_change, 0)
    remains = list(tmp_path.glob("killed-*"))
    assert status == 0 and len(remains) > 15
    for folder in [*remains, finished]:
        assert main(command(folder, "--resume")) == 0
        assert contents(folder) == unbroken, folder.name


@pytest.mark.parametrize("mishap", [mishaps.ctrl_c_at_step, mishaps.terminate_at_step])
def test_a_signal_leaves_a_checkpoint_of_the_very_step(suffer, command, unbroken, mishap, tmp_path):
    status, folder = suffer(mishap, 4)
    assert (status, saved_step(folder)) == (130, 5)
    assert "--resume" in (tmp_path / "log").read_text()
    assert main(command(folder, "--resume")) == 0
    assert contents(folder) == unbroken


def test_a_full_disk_keeps_the_last_good_checkpoint(suffer, command, unbroken, tmp_path):
    status, folder = suffer(mishaps.full_disk_at_step, 4)
    assert (status, saved_step(folder)) == (1, STEPS_PER_EPOCH)
    assert "Could not save a checkpoint" in (tmp_path / "log").read_text()
    assert main(command(folder, "--resume")) == 0
    assert contents(folder) == unbroken


def test_other_settings_or_data_are_refused_and_so_is_starting_over_unasked(suffer, command, unbroken, cli):
    status, folder = suffer(mishaps.kill_at_step, 4)
    assert status == -signal.SIGKILL
    assert "epochs was 2, not 3" in cli(*command(folder, "--resume", "--epochs", "3"))[2]
    assert "shift_limit was" in cli(*command(folder, "--resume", "--shift-limit", "0.123"))[2]
    assert "other data" in cli(*command(folder, "--resume", "--split-seed", "1"))[2]
    assert "unfinished run" in cli(*command(folder))[2]
    assert saved_step(folder) == STEPS_PER_EPOCH
    assert main(command(folder, "--resume")) == 0
    assert contents(folder) == unbroken


def test_a_runs_record_replays_it(cli, command, tmp_path):
    cli(*command(tmp_path / "first", "--seed", "3", "--split-seed", "2", "--lstm-size", "5"))
    record = json.loads((tmp_path / "first" / "training_run.json").read_text())
    assert record["versions"]["mm_bert"] == mm_bert.__version__ and record["data_fingerprint"]
    assert cli("train", "--settings", tmp_path / "first" / "training_run.json", "--output", tmp_path / "again")[0] == 0
    assert contents(tmp_path / "again") == contents(tmp_path / "first")


def test_tensorboard_gets_each_epochs_metrics(command, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    assert main(command(tmp_path, "--report-to", "tensorboard")) == 0
    logged = [event.value for event in EventAccumulator(str(tmp_path / "logs")).Reload().Scalars("validation/mae")]
    history = json.loads((tmp_path / "metrics.json").read_text())["history"]
    assert logged == pytest.approx([epoch["mae"] for epoch in history])
