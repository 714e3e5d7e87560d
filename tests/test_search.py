"""A search is blind to the test split, goes on where it was, and can be replayed."""

import json

import pytest
from support.clips import QUICK, as_options

import mm_bert
from mm_bert.tuning import search

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
SPACE = {"learning_rate": (1e-5, 1e-2), "lstm_size": [4, 8]}


@pytest.fixture
def settings(backbone):
    return {name: value for name, value in QUICK.items() if name != "learning_rate"} | {"backbone": backbone}


def test_a_stopped_search_goes_on_as_it_would_have_whatever_the_test_split(
    small_demo, settings, tmp_path, monkeypatch
):
    monkeypatch.setattr(search, "RANDOM_TRIALS", 2)
    whole = mm_bert.search(small_demo, tmp_path / "whole", trials=4, space=SPACE, **settings)
    assert whole["best"]["validation"]["mae"] == min(
        each["validation"]["mae"] for each in whole["trials"] if each["validation"]
    )

    def stop(self, epoch, metrics, report=search.PruningTrainer.on_epoch_end):
        if self.trial.number == 2:
            raise KeyboardInterrupt
        report(self, epoch, metrics)

    other = small_demo | {"test": [{"text": "good", "label": "no number"}]}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(search.PruningTrainer, "on_epoch_end", stop)
        mm_bert.search(other, tmp_path / "stopped", trials=4, space=SPACE, **settings)
    assert mm_bert.search(other, tmp_path / "stopped", trials=4, space=SPACE, **settings) == whole
    with pytest.raises(mm_bert.InputError, match="differs from this one in its data"):
        swapped = small_demo | {"validation": small_demo["test"], "test": small_demo["validation"]}
        mm_bert.search(swapped, tmp_path / "stopped", trials=5, space=SPACE, **settings)


def test_trials_that_fall_behind_or_diverge_are_pruned(demo, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "RANDOM_TRIALS", 1)
    data = {"train": demo["train"].select(range(0, 600, 2)), "validation": demo["validation"]}
    rates, ask = iter([3e-3, 0.0, 1e30]), search.optuna.Study.ask

    def ask_for_the_next_rate(study, space):
        trial, rate = ask(study), next(rates)
        for name in ("learning_rate", "head_learning_rate"):
            trial.suggest_float(name, rate, rate)
        return trial

    monkeypatch.setattr(search.optuna.Study, "ask", ask_for_the_next_rate)
    settings |= {"epochs": 6, "modalities": "text"}
    report = mm_bert.search(data, tmp_path, trials=3, space={"warmup": (0, 0.5)}, **settings)
    assert [trial["validation"] is None for trial in report["trials"]] == [False, True, True]


def test_the_best_trial_replays(cli, demo, backbone, tmp_path):
    demo["train"].select(range(0, 600, 6)).to_parquet(table := tmp_path / "clips.parquet")
    options = as_options({"backbone": backbone, "epochs": 2, "trials": 3, "output": tmp_path / "search"})
    status, out, errors = cli("search", table, *options)
    assert status == 0 and "shift_limit" in out, errors
    report = json.loads((tmp_path / "search" / "search.json").read_text())
    assert report["trials"][0]["settings"]["learning_rate"] == mm_bert.TrainingArguments.learning_rate
    _, out, _ = cli(
        "train", "--settings", tmp_path / "search" / "best_settings.json", "--output", tmp_path / "best", "--json"
    )
    assert json.loads(out)["validation"] == report["best"]["validation"] and "test" in json.loads(out)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("seed=1,2", "cannot take 'seed'"),
        ("warmup=0.5..0.1", "to a greater"),
        ("warmup=0..2", "below 1"),
        ("epochs=3", "two or more"),
    ],
)
def test_a_wrong_space_is_refused(cli, space, message, tmp_path):
    assert message in cli("search", "demo", "--space", space, "--output", tmp_path / "out")[2]
