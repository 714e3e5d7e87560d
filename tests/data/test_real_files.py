"""The real corpus files, where they are at hand."""

import pytest
from support.clips import REAL_DATA, needs_real_data

from mm_bert import inspect_dataset, load_dataset

pytestmark = [needs_real_data, pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")]


def labels_of(source):
    data = load_dataset(REAL_DATA / source)
    return {
        (split, id): label for split in data for id, label in zip(data[split]["id"], data[split]["label"], strict=True)
    }


@pytest.mark.parametrize("source", ["mosi/csd", "mosi/cm_bert_text", "mosi/text_audio.parquet"])
def test_mosi_agrees_with_label_csv(source):
    assert labels_of(source) == pytest.approx(labels_of("mosi/label.csv"), abs=1e-6)


def test_misas_validation_cache():
    report = inspect_dataset(REAL_DATA / "mosi/misa/dev.pkl")
    expected = {key: label for key, label in labels_of("mosi/label.csv").items() if key[0] == "validation"}
    assert len(expected) == 229 and labels_of("mosi/misa/dev.pkl") == pytest.approx(expected, abs=1e-6)
    assert report["features"] == {"audio": {"width": 74, "row": "word"}, "vision": {"width": 47, "row": "word"}}
    assert "of 229 clips differ" in report["notes"][0]


def test_the_csd_pair_is_found_to_disagree():
    differing, shifted = inspect_dataset(REAL_DATA / "mosi/csd")["notes"]
    assert "of 2199 clips differ" in differing and "off by one row" in shifted


def test_moseis_labels_and_a_table_of_recordings():
    assert inspect_dataset(REAL_DATA / "mosei/label.csv")["corpus"] == "CMU-MOSEI"
    assert load_dataset(REAL_DATA / "ravdess/clips.csv", modalities="text").num_rows == {
        "train": 728,
        "validation": 104,
        "test": 208,
    }
