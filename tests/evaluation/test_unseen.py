"""No clip that a model learnt from is in its figures."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.clips import QUICK
from transformers import pipeline

import mm_bert
from mm_bert import InputError, InputWarning
from mm_bert.data.access import column_of
from mm_bert.data.corpora.standard import STANDARD_SIZES
from mm_bert.data.loading import join_splits, open_source
from mm_bert.evaluation.unseen import choose_clips
from mm_bert.hub.loading import load_trained

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
WORDS = ["the", "film", "was", "good", "bad", "slow", "story", "music", "lovely", "weak", "well", "acting"]
LAYOUTS = {"plain": [], "speakers": ["speaker"], "ids and features": ["id", "audio"]}
SAVERS = {
    "csv": lambda table, path: table.to_csv(path, index=False, sep=";", encoding="utf-16"),
    "xlsx": lambda table, path: table.to_excel(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "parquet": lambda table, path: table.to_parquet(path),
}
EDITS = [
    lambda row: {"text": f"{row['text']}."},
    lambda row: {"text": row["text"].upper()},
    lambda row: {"text": f"{row['text']} indeed"},
    lambda row: {"text": f"um {row['text']}"},
    lambda row: {"label": -row["label"]},
    lambda row: {"audio": str(np.round(json.loads(row["audio"]), 3).tolist())},
]


def rows_of(numbers):
    def row(number):
        generator = np.random.default_rng(number)
        text, audio = " ".join(generator.choice(WORDS, 9)), str(generator.normal(size=4).tolist())
        return {
            "id": f"c{number}",
            "speaker": f"s{number // 4}",
            "text": text,
            "label": number % 5 - 2,
            "audio": audio,
        }

    return [row(number) for number in numbers]


def saved(rows, path, layout="plain"):
    SAVERS[path.suffix[1:]](pd.DataFrame(rows)[["text", "label", *LAYOUTS[layout]]], path)
    return path


@pytest.fixture(scope="module")
def runs(backbone, tmp_path_factory):
    """For each layout, a model's folder and the numbers of its test rows."""
    made = {}
    for layout in LAYOUTS:
        folder = tmp_path_factory.mktemp("unseen")
        data = mm_bert.load_dataset(saved(rows_of(range(80)), folder / "table.csv", layout))
        mm_bert.train(data, folder / "model", backbone=backbone, **QUICK | {"epochs": 1})
        made[layout] = folder / "model", set(column_of(data["test"], "position"))
    return made


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=12)
@given(
    edits=st.dictionaries(st.integers(0, 79), st.sampled_from(EDITS), max_size=12),
    new_rows=st.integers(0, 30),
    order=st.randoms(use_true_random=False),
    suffix=st.sampled_from(list(SAVERS)),
)
def test_a_changed_table_is_scored_without_its_training_clips(
    runs, tmp_path_factory, layout, edits, new_rows, order, suffix
):
    model, tested = runs[layout]
    numbers = list(range(80 + new_rows))
    order.shuffle(numbers)
    rows = [row | (edits[n](row) if n in edits else {}) for n, row in zip(numbers, rows_of(numbers), strict=True)]
    data, _ = open_source(saved(rows, tmp_path_factory.mktemp("t") / f"table.{suffix}", layout))
    chosen = choose_clips(mm_bert.MMBertProcessor.from_pretrained(model), join_splits(data), str(model), splits=data)
    scored = {numbers[position] for position in column_of(chosen.clips, "position")}
    unseen = tested | set(range(80, 80 + new_rows))
    assert scored <= unseen
    assert len(unseen - scored) <= len(edits), "only an edit may cost a clip"


@pytest.mark.parametrize("layout", ["plain", "speakers"])
def test_a_clip_that_takes_the_row_of_an_edited_one_is_still_scored(runs, cli, tmp_path, layout):
    model, tested = runs[layout]
    rows, learnt, unseen = rows_of(range(80)), min(set(range(80)) - tested), min(tested)
    rows[learnt]["text"] += " indeed"
    rows[learnt], rows[unseen] = rows[unseen], rows[learnt]
    _, out, _ = cli("evaluate", model, saved(rows, tmp_path / "table.csv", layout), "--json")
    assert json.loads(out)["clips"] == len(tested)


def test_the_command_and_a_saved_pipeline_give_the_true_figure_after_an_edit(runs, cli, tmp_path):
    model, tested = runs["plain"]
    rows = rows_of(range(80))
    rows[0]["text"] += "."
    table = saved(rows[::-1], tmp_path / "edited.csv")
    pipeline("multimodal-sentiment", model=str(model)).save_pretrained(tmp_path / "copy")
    true_mae = json.loads((model / "metrics.json").read_text())["test"]["mae"]
    for folder in (model, tmp_path / "copy"):
        _, out, err = cli("evaluate", folder, table, "--json")
        assert json.loads(out)["mae"] == pytest.approx(true_mae, abs=1e-3)
        assert f"{80 - len(tested)} of 80 clips are left out" in err
    assert json.loads(cli("evaluate", model, table, "--json", "--split", "all")[1])["clips"] == 80

    pair, clips = load_trained(str(model)), mm_bert.load_clips(table)
    assert mm_bert.evaluate(*pair, clips)["mae"] == pytest.approx(true_mae, abs=1e-3)
    assert mm_bert.evaluate_in_detail(*pair, clips, include_seen=True)["clips"] == 80


def test_a_model_without_hashes_does_not_guess(runs, cli, tmp_path):
    model = shutil.copytree(runs["plain"][0], tmp_path / "model")
    (model / "_seen_clips.json").unlink()
    same, longer = saved(rows_of(range(80)), tmp_path / "same.csv"), saved(rows_of(range(120)), tmp_path / "more.csv")
    assert json.loads(cli("evaluate", model, same, "--json")[1])["clips"] == len(runs["plain"][1])
    for more in ([], ["--split", "test"]):
        assert "does not know which clips" in cli("evaluate", model, longer, *more)[2]
    assert cli("evaluate", model, longer, "--split", "all")[0] == 0
    with pytest.raises(InputError, match="does not know which clips"):
        mm_bert.evaluate(*load_trained(str(model)), mm_bert.load_dataset(longer)["test"])


def test_a_model_knows_the_clips_of_the_one_that_it_started_from(runs, cli, tmp_path):
    earlier, tested = runs["plain"]
    longer = saved(rows_of(range(160)), tmp_path / "longer.csv")
    with pytest.warns(InputWarning, match="test clips are left out: the earlier model has seen them"):
        results = mm_bert.train(longer, tmp_path / "next", init_from=earlier, split_seed=1, **QUICK)
    assert results["data"]["overlap"]["test"]["copies"] == 0 < results["data"]["clips"]["test"] < 16

    mm_bert.train(
        saved(rows_of(range(200, 240)), tmp_path / "other.csv"), tmp_path / "other", init_from=earlier, **QUICK
    )
    first_table = saved(rows_of(range(80)), tmp_path / "first.csv")
    assert json.loads(cli("evaluate", tmp_path / "other", first_table, "--json")[1])["clips"] == len(tested)


def test_drawn_splits_ignore_the_order_and_keep_copies_together(tmp_path):
    def texts(rows):
        data = mm_bert.load_dataset(saved(rows, tmp_path / "table.csv"))
        return [{text.lower().rstrip("!") for text in split["text"]} for split in data.values()]

    rows = rows_of(range(60))
    rows += [row | {"text": f"{row['text'].title()}!"} for row in rows]
    assert texts(rows) == texts(sorted(rows, key=lambda row: row["text"]))
    assert [len(split) for split in texts(rows)] == [48, 6, 6]


def test_given_splits_are_kept_and_their_overlap_is_told(backbone, cli, tmp_path):
    rows = [
        row | {"split": "train" if n < 42 else "test" if n < 60 else "dev"} for n, row in enumerate(rows_of(range(72)))
    ]
    rows += [row | {"split": "test"} for row in rows[:3]]
    pd.DataFrame(rows)[["speaker", "text", "label", "split"]].to_csv(tmp_path / "table.csv")
    status, out, err = cli(
        "train", tmp_path / "table.csv", "--output", tmp_path / "model", "--backbone", backbone, "--epochs", 1
    )
    results = json.loads((tmp_path / "model" / "metrics.json").read_text())
    assert status == 0 and results["data"]["overlap"]["test"] == {"copies": 3, "clips_of_seen_groups": 5}
    card = (tmp_path / "model" / "README.md").read_text()
    for text in (out + err, card):
        assert (
            "3 of the 21 test clips are copies" in text and "5 of the 21 test clips share a video or speaker" in text
        )
        assert "test without copies" in text and "constant guess on test" in text
    for more, name in (([], "test_without_copies"), (["--split", "test"], "test")):
        report = json.loads(cli("evaluate", tmp_path / "model", tmp_path / "table.csv", "--json", *more)[1])
        assert report["mae"] == pytest.approx(results[name]["mae"], abs=1e-5)


def test_a_standard_corpus_that_lacks_clips_is_told(backbone, tmp_path, monkeypatch):
    monkeypatch.setitem(STANDARD_SIZES, "CMU-MOSI", {"train": 41, "validation": 20, "test": 20})
    splits = ["train"] * 40 + ["valid"] * 20 + ["test"] * 20
    table = pd.DataFrame(rows_of(range(80))).rename(columns={"speaker": "video_id", "id": "clip_id"})
    table.assign(mode=splits).to_csv(tmp_path / "label.csv")
    results = mm_bert.train(tmp_path / "label.csv", tmp_path / "model", backbone=backbone, **QUICK)
    assert "train has 40 of 41" in results["notes"][0] in (tmp_path / "model" / "README.md").read_text()


def test_an_acted_script_makes_no_copies_but_a_renamed_recording_does(tmp_path):
    for number in range(9):
        (tmp_path / f"{number}.wav").write_bytes(bytes([number % 8]) * 99)
    rows = [
        f"{n}.wav,{'kids are talking by the door ' * 3},{'train' if n < 4 else 'dev' if n < 6 else 'test'}"
        for n in range(9)
    ]
    (tmp_path / "clips.csv").write_text("\n".join(["path,text,split", *rows]))
    assert mm_bert.inspect_dataset(tmp_path / "clips.csv", modalities="text")["copies_of_other_splits"] == ["8.wav"]
