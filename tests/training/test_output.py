"""A run replaces only what an earlier run wrote, and holds its folder alone."""

import pytest
from support.clips import QUICK

import mm_bert
from mm_bert import InputError
from mm_bert.training.loop import TrainingLoop


@pytest.fixture
def train(backbone, small_demo, tmp_path):
    usual = QUICK | {"backbone": backbone, "epochs": 1}
    return lambda **settings: mm_bert.train(small_demo, tmp_path, **usual | settings)


@pytest.mark.parametrize("name", ["README.md", "config.json", "metrics.json", "mm_bert_settings.py"])
def test_a_file_of_the_users_survives_and_overwrite_is_not_advised(train, tmp_path, name):
    (tmp_path / name).write_text("mine")
    for settings in ({}, {"overwrite": True}, {"resume": True}):
        with pytest.raises(InputError, match=f"'{name}'.*Name another folder, or move them"):
            train(**settings)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]


def test_an_earlier_run_is_replaced_but_not_a_card_that_was_edited(train, tmp_path):
    train(model="cm-bert")
    train(overwrite=True)
    assert not list(tmp_path.glob("*cm_bert*"))
    with (tmp_path / "README.md").open("a") as card:
        card.write("The speakers agreed.")
    with pytest.raises(InputError, match="'README.md'"):
        train(overwrite=True)


def test_a_run_with_no_list_of_its_files_is_kept(train, tmp_path):
    train()
    (tmp_path / ".mm_bert_files.json").unlink()
    with pytest.raises(InputError, match="Name another folder, or move them"):
        train(overwrite=True)


def test_a_file_that_appears_during_training_survives_and_so_does_the_run(train, tmp_path, monkeypatch):
    run = TrainingLoop.run
    with monkeypatch.context() as patch, pytest.raises(InputError, match="'README.md'"):
        patch.setattr(TrainingLoop, "run", lambda loop: (tmp_path / "README.md").write_text("mine") and run(loop))
        train()
    assert (tmp_path / "README.md").rename(tmp_path / "notes.md").read_text() == "mine"
    assert train(resume=True)["test"]


def test_the_starting_model_is_never_the_output(train, small_demo, tmp_path):
    train()
    with pytest.raises(InputError, match="is an input of this run"):
        mm_bert.train(small_demo, tmp_path, init_from=tmp_path, overwrite=True)


def test_a_second_run_in_one_folder_is_refused_at_once(train, small_demo, trained, tmp_path, monkeypatch):
    run, refusals = TrainingLoop.run, []
    rivals = [
        lambda: mm_bert.train("no such data", tmp_path, overwrite=True),
        lambda: mm_bert.compare(small_demo, tmp_path),
        lambda: mm_bert.export(trained, tmp_path),
    ]

    def run_among_rivals(loop):
        for rival in rivals:
            with pytest.raises(InputError, match="Another run is using") as refusal:
                rival()
            refusals.append(refusal)
        return run(loop)

    monkeypatch.setattr(TrainingLoop, "run", run_among_rivals)
    assert train()["test"] and len(refusals) == 3


def test_the_code_that_a_model_carries_takes_no_name_of_the_users(train, tmp_path):
    for name in ("features.py", "settings.py"):
        (tmp_path / name).write_text("mine")
    train(overwrite=True)
    assert [file.read_text() for file in tmp_path.glob("*.py") if not file.name.startswith("mm_bert_")] == ["mine"] * 2
