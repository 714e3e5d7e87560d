"""Data as people hold it: in memory, in a file for each split, and with features in columns or a second table."""

import json

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support.clips import QUICK, REAL_DATA, needs_real_data
from support.recordings import SPEECH, write_recording
from transformers import AutoConfig, pipeline

import mm_bert
from mm_bert import InputError, load_clips, load_dataset
from mm_bert.data.facts import recorded_facts
from mm_bert.data.labels import target_of
from mm_bert.media.decoding import read_sound
from mm_bert.media.recording import Recording
from mm_bert.targets.number import Number

WORDS = ["good", "bad", "slow", "lovely"]


@pytest.fixture
def frame():
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"c{index}" for index in range(40)],
            "Sentence": [f"the film was {WORDS[index % 4]} {index}" for index in range(40)],
            "speaker": [f"s{index // 4}" for index in range(40)],
            "mood": ["Joy", "anger", "anger ", "Joy"] * 10,
            "AU01": generator.normal(5, 1, 40).round(3),
            "AU02": generator.normal(-3, 1, 40).round(3),
        }
    )


def contents(data):
    return {split: clips.remove_columns("position").to_list() for split, clips in data.items()}


def saved(dataset, folder):
    dataset.save_to_disk(folder / "saved")
    return folder / "saved"


@pytest.mark.parametrize(
    "held",
    [
        lambda frame, folder: frame,
        lambda frame, folder: frame.set_index("id").convert_dtypes(),
        lambda frame, folder: frame.to_dict("records"),
        lambda frame, folder: frame.to_dict("list"),
        lambda frame, folder: datasets.Dataset.from_pandas(frame),
        lambda frame, folder: datasets.DatasetDict(train=datasets.Dataset.from_pandas(frame)),
        lambda frame, folder: saved(datasets.Dataset.from_pandas(frame), folder),
    ],
)
def test_data_in_memory_equals_its_file(frame, held, tmp_path):
    frame.to_csv(tmp_path / "clips.csv", index=False)
    columns = {"label": "mood", "vision": "AU*"}
    expected = load_dataset(tmp_path / "clips.csv", columns=columns)
    assert contents(load_dataset(held(frame, tmp_path), columns=columns)) == contents(expected)
    assert len(expected) == 3 and expected["train"][0]["vision"].shape == (1, 2)


@pytest.mark.parametrize("as_parquet", [False, True])
def test_a_class_label_keeps_its_names_and_their_order(frame, backbone, tmp_path, as_parquet):
    clips = datasets.Dataset.from_dict({"text": frame["Sentence"].tolist(), "label": [0, 1] * 20})
    clips = clips.cast_column("label", datasets.ClassLabel(names=["pos", "neg"]))
    data = {"train": clips.select(range(30)), "validation": clips.select(range(30, 40))}
    if as_parquet:
        clips.to_parquet(data := tmp_path / "clips.parquet")
    mm_bert.train(data, tmp_path / "model", backbone=backbone, **QUICK | {"epochs": 1})
    assert AutoConfig.from_pretrained(tmp_path / "model").id2label == {0: "pos", 1: "neg"}


def test_loaded_clips_can_be_split_again_and_keep_their_facts(frame):
    clips = load_clips(frame.assign(label=[1, 5, 2, 4] * 10), label_range=(1, 5), columns={"vision": "AU*"})
    facts = recorded_facts(load_dataset(clips.filter(lambda clip: clip["id"] != "c0"))["train"])
    assert facts.label_range == [1, 5] and facts.feature_columns == {"vision": ["AU01", "AU02"]}


def test_a_file_for_each_split(frame, tmp_path, cli):
    frame = frame.rename(columns={"mood": "label"})
    parts = {"train": frame[:24], "dev": frame[24:32], "test": frame[32:]}
    for split, part in parts.items():
        part.assign(id=range(1, len(part) + 1)).to_csv(tmp_path / f"my_{split}.tsv", sep="\t", index=False)
    files = {split: tmp_path / f"my_{split}.tsv" for split in parts}
    data = load_dataset(tmp_path)
    assert data.num_rows == {"train": 24, "validation": 8, "test": 8}
    assert (data["test"][0]["id"], data["test"][0]["group"]) == ("test/1", "s8")
    assert contents(load_dataset(files)) == contents(load_dataset(list(files.values()))) == contents(data)
    assert cli("inspect", *(f"{split}={file}" for split, file in files.items())) == cli("inspect", *files.values())
    with pytest.raises(InputError, match="its column says test"):
        load_dataset({"train": frame.assign(split="test"), "dev": frame})


def test_a_second_table_joins_by_key_and_gives_no_label_away(frame, tmp_path):
    clips, face = frame.drop(columns=["AU01", "AU02"]).assign(label=[-1, 1] * 20), tmp_path / "face.csv"
    frame[["id", "AU01", "AU02"]].assign(label=clips["label"])[:0:-1].to_csv(face)
    with pytest.warns(mm_bert.InputWarning, match="1 clips have no row of vision features: 'c0'"):
        joined = load_clips(clips, features={"vision": face})
    np.testing.assert_allclose(np.concatenate(joined[1:]["vision"]), frame[["AU01", "AU02"]][1:], rtol=1e-6)
    with pytest.raises(InputError, match="both a label and a feature"):
        load_clips(clips, features={"vision": face}, columns={"vision": "AU*|label"})
    with pytest.raises(InputError, match="No row of face.csv belongs to a clip"):
        load_clips(clips.assign(id=range(40)), features={"vision": face})
    frame.groupby("speaker")[["AU01"]].mean().to_csv(face)
    with pytest.raises(InputError, match="fits two clips"):
        load_clips(clips, features={"vision": face}, key="speaker")


def test_a_model_knows_its_columns_by_name_and_fills_empty_cells_with_their_means(frame, backbone, tmp_path, cli):
    frame.loc[3, "AU01"] = None
    mm_bert.train(frame, tmp_path / "model", columns={"label": "mood", "vision": "AU*"}, backbone=backbone, **QUICK)
    scorer = pipeline("multimodal-sentiment", model=str(tmp_path / "model"))
    mean = scorer.processor.scaling["vision"]["mean"][0]
    expected = scorer(frame.rename(columns={"Sentence": "text"}).fillna({"AU01": mean}))
    assert mean == pytest.approx(5, abs=0.4)
    frame[frame.columns[::-1]].to_csv(tmp_path / "turned.csv", index=False)
    printed = cli("predict", tmp_path / "model", tmp_path / "turned.csv")[1]
    assert [json.loads(line)["score"] for line in printed.splitlines()] == pytest.approx(
        [each["score"] for each in expected]
    )
    assert "f1_weighted" in cli("evaluate", tmp_path / "model", tmp_path / "turned.csv")[1]


@pytest.mark.parametrize("form", ["path", "bytes", "array"])
def test_recordings_in_memory_equal_their_files_beside_other_features(extractors, tmp_path, form):
    files = [write_recording(tmp_path / f"{n}.wav", SPEECH[: 8000 * n], rate=16000) for n in (1, 2)]
    rows = {"text": ["good", "bad"], "AU01": [1.0, 2.0], "AU02": [3.0, 4.0]}
    options = {"extractors": extractors, "columns": {"vision": "AU*"}}
    expected = load_clips(pd.DataFrame(rows | {"path": files}), **options)
    if form == "array":
        cells = [{"array": read_sound(Recording(file)), "sampling_rate": 16000} for file in files]
        held = datasets.Dataset.from_dict(rows | {"audio": cells})
    else:
        cells = [{"bytes": file.read_bytes() if form == "bytes" else None, "path": str(file)} for file in files]
        column = pa.array(cells, datasets.Audio().pa_type)
        held = datasets.Dataset(pa.table(rows | {"audio": column})).cast_column("audio", datasets.Audio())
    for clip, other in zip(load_clips(held, **options), expected, strict=True):
        np.testing.assert_allclose(clip["audio"], other["audio"], atol=1e-4)
        assert clip["vision"].tolist() == other["vision"].tolist() and len(clip["audio"]) > 1


def test_ch_sims_needs_no_header_and_keeps_each_modalitys_label(tmp_path):
    rows = [f"v{n},000{n},好,0.{n},-0.2,0.4,1.0,Positive,{mode}" for n, mode in enumerate(["train", "valid", "test"])]
    (tmp_path / "label.csv").write_text("\n".join(rows))
    data = load_dataset(tmp_path / "label.csv")
    assert {key: data["train"][0][key] for key in ("id", "label", "label_A")} == {
        "id": "v0_0000",
        "label": 0,
        "label_A": 0.4,
    }
    assert target_of(data.values(), recorded_facts(data["train"])) == Number(label_range=(-1, 1), convention="ch-sims")
    both = load_dataset(tmp_path / "label.csv", targets="label_T,label_V")
    assert both["test"][0]["label"] == {"label_T": -0.2, "label_V": 1.0}


@needs_real_data
def test_melds_folder_as_published():
    folder = REAL_DATA / "meld"
    with pytest.warns(mm_bert.InputWarning, match="2 clips have no row"):
        data = load_dataset(folder, columns={"label": "Emotion"}, features={"audio": folder / "meld_*_features.csv"})
    assert data.num_rows == {"train": 9989, "validation": 1109, "test": 2610}
    # Each split counts its dialogues afresh, so this name is in two of the tables of features.
    durations = [
        clips[list(clips["id"]).index(f"{split}/dia260_utt7")]["audio"][0, 0]
        for split, clips in data.items()
        if split != "validation"
    ]
    assert durations == pytest.approx([7.07, 1.44])
