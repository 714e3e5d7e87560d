"""A user's own table, in each format and as people really save it."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support.clips import REAL_DATA, needs_real_data

from mm_bert import InputError, InputWarning, inspect_dataset, load_clips, load_dataset
from mm_bert.data.demo import demo_corpus
from mm_bert.data.facts import recorded_facts

HEADER = ["id", "text", "label", "split"]
ROWS = [
    ["0001", "It's a café, isn't it", -1.5, "train"],
    ["-3g5yACwYnA", "NA", 2.25, "validation"],
    ["1e3", 'She said "wow"; twice', 0.0, "test"],
]
CLEAN = """id,text,label,split
0001,"It's a café, isn't it",-1.5,train
-3g5yACwYnA,NA,2.25,validation
1e3,"She said ""wow""; twice",0,test
"""
AUDIO = [np.array([[1.5, -2], [3, 4e-5]]), np.zeros((0, 2)), np.array([[5.0, 6]])]


def frame(**columns):
    return pd.DataFrame(ROWS, columns=HEADER).assign(**columns)


def written(tmp_path, content, name="clips.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def rows_of(path, **options):
    data = load_dataset(path, **options)
    return [[clip["id"], clip["text"], clip["label"], split] for split in data for clip in data[split]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("id,text,label,split", " ID, Text ,LABEL,Split"),
        CLEAN.replace("validation", "Dev").replace("train", " TRAIN"),
        CLEAN.replace("validation", "val").replace("-1.5", "−1.5").replace("2.25", "+2.25"),
        CLEAN.replace("-3g5", "id,text,label,split\n-3g5"),
        'My "best" clips, 2027\n\n' + CLEAN,
        "Text\n" + CLEAN,
        "sep=;\n" + frame().to_csv(sep=";", decimal=",", index=False),
        frame().to_csv(decimal=","),
        frame().to_csv(sep="\t", index=False),
        "\n".join("\t".join(map(str, row)) for row in [HEADER, *ROWS]),
    ],
    ids=range(18),
)
def test_text_tables_as_people_save_them(tmp_path, content):
    assert rows_of(written(tmp_path, content)) == ROWS


def test_rows_in_two_encodings_and_stray_control_characters(tmp_path):
    rows = ["jesteś™ don’t,1\n".encode(), "café can’t,1\n".encode("cp1252"), "isn\x92t\x85,1\n".encode()]
    path = written(tmp_path, b"".join([b"text,label\n", *rows]))
    assert list(load_clips(path)["text"]) == ["jesteś™ don’t", "café can’t", "isn’t…"]


def test_quotation_marks_in_an_unquoted_tsv_are_text(tmp_path):
    texts = ['"Great" she said', '"so it begins', "plain", 'and ends"']
    path = written(tmp_path, "text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts), "clips.tsv")
    assert list(load_clips(path)["text"]) == texts


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("Clips")
    for row in [["My clips"], [], HEADER, *ROWS, [], [7, 42, -1, "test"]]:
        sheet.append(row)
    workbook.save(tmp_path / "clips.xlsx")
    assert rows_of(tmp_path / "clips.xlsx") == [*ROWS, ["7", "42", -1, "test"]]


def as_files(folder):
    (folder / "features").mkdir()
    for index, rows in enumerate(AUDIO):
        np.save(folder / "features" / f"{index}.npy", rows)
    return ["features/0.npy", "", r"features\2.npy"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    "cells",
    [
        as_files,
        lambda _: [rows.tolist() for rows in AUDIO],
        lambda _: [json.dumps(rows.tolist()) for rows in AUDIO],
        lambda _: [str(rows) for rows in AUDIO],
    ],
    ids=["npy", "lists", "json", "printed"],
)
def test_features_inline_or_in_files(tmp_path, suffix, cells):
    table, path = frame(audio=cells(tmp_path)), tmp_path / f"clips.{suffix}"
    if suffix == "parquet":
        table.to_parquet(path)
    elif suffix == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_csv(path, sep="," if suffix == "csv" else "\t")
    assert rows_of(path) == ROWS
    for clip, expected in zip(load_clips(path), AUDIO, strict=True):
        np.testing.assert_array_equal(clip["audio"], expected.astype(np.float32), strict=True)


def test_a_loaded_dataset_survives_parquet(demo, tmp_path):
    demo["test"].to_parquet(tmp_path / "test.parquet")
    np.testing.assert_equal(
        load_clips(tmp_path / "test.parquet")[5] | {"position": 0}, demo["test"][5] | {"position": 0}
    )


def test_columns_can_be_named(tmp_path):
    path = written(tmp_path, CLEAN.replace("id,text,label,split", "key,What was said,stars,part"))
    assert rows_of(path, columns={"id": "key", "text": "what was said", "label": "stars", "split": "part"}) == ROWS


def test_a_drawn_split_keeps_speakers_together_whatever_the_order(tmp_path):
    rows = [f"{n},good,{n % 3 - 1},speaker{n % 20}" for n in range(100)]

    def groups(rows, **options):
        data = load_dataset(written(tmp_path, "\n".join(["id,text,label,speaker", *rows])), **options)
        return [set(split["group"]) for split in data.values()]

    assert [len(split) for split in groups(rows)] == [16, 2, 2]
    assert groups(rows) == groups(rows[::-1]) != groups(rows, split_seed=1)
    assert [len(split) for split in groups(rows[:3])] == [1, 1, 1]


def test_a_missing_validation_split_comes_out_of_training(tmp_path):
    rows = [f"good {number},-1,{'train' if number < 20 else 'test'}" for number in range(25)]
    path = written(tmp_path, "\n".join(["text,label,split", *rows]))
    with pytest.warns(InputWarning, match="2 training clips were held out"):
        assert load_dataset(path).num_rows == {"train": 18, "validation": 2, "test": 5}


def test_non_finite_features_are_repaired_and_counted_on_every_load(tmp_path):
    path = written(tmp_path, frame(audio=["[[1, NaN]]", "[[-Infinity, null]]", "[1, 2]"]).to_csv())
    for _ in range(2):
        with pytest.warns(InputWarning, match="3 non-finite.*'0001'"):
            assert load_clips(path)["audio"][:].tolist() == [[[1, 0]], [[0, 0]], [[1, 2]]]


def test_a_copy_of_a_training_clip_in_the_test_split_is_reported(tmp_path):
    report = inspect_dataset(written(tmp_path, frame(text="same", audio=["[1]", "[2]", "[1]"]).to_csv()))
    assert report["copies_of_other_splits"] == ["1e3"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text,label\na,good,\nb,bad,", "'label' is missing for clips '[ab]', '[ab]'"),
        (CLEAN.replace("2.25", "positive"), r"'-3g5yACwYnA' \(clips.csv, line 3\) is 'positive'"),
        (CLEAN.replace("2.25", "5"), "label 5, outside -3 to 3.*--label-range"),
        ("text,label\n" + "good,1\nbad,0\n" * 30, "No label is negative"),
        (CLEAN + "0001,again,1,train", "Duplicate id '0001'"),
        (CLEAN + "0001,again,1,test", "'0001' is in two splits, train and test"),
        (CLEAN + ",no id,1,test", "line 5: column 'id' is empty"),
        (CLEAN + "4,fine,1,", "split of clip '4'"),
        (CLEAN + "4,well, fine,1,test", "line 5: 5 cells under 4 columns"),
        (CLEAN + '4,"well,1,test\n5,fine,1,test', "line 5: a quotation mark is not closed"),
        (CLEAN.replace("-3g5yACwYnA", "#NAME?"), "for a formula"),
        (CLEAN.replace("text", "said"), "no column 'text'; its columns are 'id', 'said'"),
        (CLEAN.replace("split", "Label"), "two columns called 'label'"),
        (
            frame(audio=["[1, 2]", "[1, 2, 3]", ""]).to_csv(),
            "audio of clip '-3g5yACwYnA' is 3 wide, but other clips have 2",
        ),
        (frame(vision="talk.mp4").to_csv(), "--columns path=NAME"),
        (frame(audio="gone.npy").to_csv(), "gone.npy, which does not exist"),
        (frame(audio=str(np.ones((900, 9)))).to_csv(), "shortened"),
        (frame(audio="[[1], [2]]", audio_times="[[0, 1]]").to_csv(), "audio_times of clip '0001'"),
        ("id,text,label\n", "holds no clips"),
        ("", "is empty"),
    ],
    ids=lambda value: value[-30:],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load_dataset(written(tmp_path, content))


def test_a_feature_file_never_runs_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(tmp_path / "trap.npy", np.array([Trap()]))
    with pytest.raises(InputError, match="not a .npy file of numbers"):
        load_dataset(written(tmp_path, frame(audio="trap.npy").to_csv()))
    assert not (tmp_path / "ran").exists()


def test_the_demo_is_called_synthetic_and_is_the_same_every_time(demo):
    facts = recorded_facts(demo["train"])
    assert "synthetic" in facts.title and all(id.startswith("synthetic") for id in demo["test"]["id"])
    assert [clip.text for clip in demo_corpus().clips[:600]] == list(demo["train"]["text"])


@needs_real_data
def test_the_real_mosi_tables_agree():
    parquet, labels = REAL_DATA / "mosi/text_audio.parquet", REAL_DATA / "mosi/label.csv"
    data = load_dataset(parquet)
    facts = recorded_facts(data["train"])
    assert data.num_rows == {"train": 1284, "validation": 229, "test": 686}
    assert (facts.corpus, facts.feature_dims, facts.row_kinds) == ("CMU-MOSI", {"audio": 73}, {"audio": "clip"})
    assert rows_of(parquet) == rows_of(labels)
