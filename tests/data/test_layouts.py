"""The layouts in which corpora of recordings are published. No recording is decoded here."""

import re
import shutil

import pytest

from mm_bert import InputError, InputWarning, inspect_dataset, load_clips, load_dataset
from mm_bert.data.corpus import ReadOptions
from mm_bert.data.loading import join_splits
from mm_bert.data.tables.table import read_table

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
SPEAKERS = ["AAF", "BBF", "CCF"]
TESS = [f"{who}_{mood}/{who}_back_{mood}.wav" for who in SPEAKERS for mood in ("angry", "sad")]
RAVDESS = [f"Actor_0{who}/03-01-0{mood}-01-01-01-0{who}.wav" for who in (1, 2, 3) for mood in (4, 5)]


@pytest.fixture(autouse=True)
def no_extraction(monkeypatch):
    monkeypatch.setattr("mm_bert.data.loading.extract", lambda *_: None)


def tree(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def labels_and_groups(source, **options):
    clips = join_splits(load_dataset(source, **options))
    return sorted(set(clips["label"])), len(set(clips["group"]))


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (TESS, ["angry", "sad"]),
        ([f"TESS data/{name}" for name in TESS], ["angry", "sad"]),
        (RAVDESS, ["04", "05"]),
        ([name.replace("Actor_0", "100") for name in RAVDESS], ["04", "05"]),
        *(
            (
                [name.replace("Actor_01", a).replace("Actor_02", b).replace("Actor_03", c) for name in RAVDESS],
                ["04", "05"],
            )
            for a, b, c in [("anna", "Joy", "tom"), ("Priya Example", "olga_k", "Zorvath")]
        ),
        ([f"{mood}-{who}/1.wav" for who in SPEAKERS for mood in ("angry", "sad")], ["angry", "sad"]),
        ([f"{who}/{mood}/1.wav" for who in SPEAKERS for mood in ("Angry", "Sad")], ["Angry", "Sad"]),
        ([f"AudioWAV/{who}_DFA_{mood}_XX.wav" for who in (1, 2, 3) for mood in ("ANG", "SAD")], ["ANG", "SAD"]),
    ],
)
def test_speakers_are_not_taken_for_classes_and_the_suggested_patterns_work(tmp_path, names, labels):
    with pytest.raises(InputError, match="--label-pattern") as question:
        load_dataset(tree(tmp_path, names))
    label, speaker, whole_name = re.findall(r"-pattern '([^']+)'", str(question.value))
    assert labels_and_groups(tmp_path, label_pattern=label, speaker_pattern=speaker) == (labels, 3)
    assert set(load_clips(tmp_path, label_pattern=whole_name)["label"]) == set(load_clips(tmp_path)["label"])
    assert str(question.value) in inspect_dataset(tmp_path)["notes"]


@pytest.mark.parametrize(
    "classes",
    [
        *(["angry", "very_happy"], ["1", "2"], ["level_1", "level_2"], ["test_anxiety", "train_noise"]),
        *(["joy", "love", "sad"], ["ironic", "sincere"], ["agent", "customer"], ["female", "male"]),
    ],
)
def test_folders_that_are_classes_get_no_question(tmp_path, classes):
    tree(tmp_path, [f"download/{name}/{who}/a.wav" for name in classes for who in SPEAKERS])
    assert labels_and_groups(tmp_path)[0] == classes


def test_one_pattern_may_name_both_parts_in_the_command(tmp_path, cli):
    pattern = r"(?P<speaker>[A-Z]+)_back_(?P<label>\w+)"
    status, out, _ = cli("inspect", tree(tmp_path, TESS), "--label-pattern", pattern, "--speaker-pattern", pattern)
    assert status == 0 and out.count("angry 1, sad 1") == 3
    assert "finds no label in 'AAF_angry/AAF_back_angry.wav'" in cli("inspect", tmp_path, "--label-pattern", "joy")[2]


def test_a_flat_folder_is_told_of_the_pattern(tmp_path):
    with pytest.raises(InputError, match="have no labels.*--label-pattern"):
        load_dataset(tree(tmp_path, ["a_sad.wav", "b_angry.wav"]))


def test_a_linked_class_is_read(tmp_path):
    tree(tmp_path, ["data/angry/1.wav", "data/angry/2.wav", "elsewhere/3.wav"])
    (tmp_path / "data/sad").symlink_to(tmp_path / "elsewhere")
    assert labels_and_groups(tmp_path / "data")[0] == ["angry", "sad"]


def test_a_tree_inside_itself_stops_the_run(tmp_path):
    folder = tree(tmp_path / "data", [f"{mood}/{who}.wav" for who in SPEAKERS for mood in ("angry", "sad")])
    shutil.copytree(folder, tmp_path / "copy").rename(folder / "data")
    with pytest.raises(InputError, match="6 recordings are identical to one with another label"):
        load_dataset(folder)
    with pytest.warns(InputWarning, match="6 recordings are copies"):
        assert labels_and_groups(folder, label_pattern="(angry|sad)/")[0] == ["angry", "sad"]


def test_a_split_folder_without_its_metadata_is_named(tmp_path):
    (tree(tmp_path, ["train/a.wav", "test/b.wav"]) / "train/metadata.csv").write_text("file_name,label\na.wav,sad")
    with pytest.raises(InputError, match="'test' hold recordings, but no metadata"):
        load_dataset(tmp_path)


def test_msp_podcasts_layout(tmp_path):
    splits = ["Train"] * 3 + ["Development", "Test1", "Test2"]
    rows = [f"{n}.wav,{'AXSASA'[n]},3.{n},{30 + n // 2},Male,{split}" for n, split in enumerate(splits)]
    table = tree(tmp_path, [*(f"Audios/{n}.wav" for n in range(6)), "Labels/labels.csv"]) / "Labels/labels.csv"
    table.write_text("\n".join(["FileName,EmoClass,EmoVal,SpkrID,Gender,Split_Set", *rows]))
    with pytest.warns(InputWarning, match="'Test1', 'Test2' together form the test split"):
        data = load_dataset(table)
    assert data.num_rows == {"train": 2, "validation": 1, "test": 2}
    assert (list(data["train"]["label"]), list(data["train"]["group"])) == (["A", "S"], ["30", "31"])


def test_crema_ds_names_without_an_ending(tmp_path):
    names = [f"100{who}_DFA_{mood}_XX" for who in (1, 2, 3) for mood in ("ANG", "SAD")]
    table = tmp_path / "SentenceFilenames.csv"
    table.write_text("\n".join(["Filename", *names]))
    patterns = {"label_pattern": "_([A-Z]+)_XX", "speaker_pattern": r"^\d+"}
    with pytest.raises(InputError, match="have no known ending.*--recordings FOLDER"):
        load_dataset(table, **patterns)
    tree(tmp_path, [f"AudioWAV/{name}.wav" for name in names[1:]])
    assert len(load_clips(table, skip_missing=True)) == 5
    tree(tmp_path, [f"AudioWAV/{names[0]}.wav"])
    assert len(load_clips(table, skip_missing=True)) == 6
    tree(tmp_path, [f"AudioMP3/{name}.mp3" for name in names])
    with pytest.raises(InputError, match="fits several recordings.*--recordings FOLDER"):
        load_dataset(table, **patterns)
    assert labels_and_groups(table, recordings=tmp_path / "AudioWAV", **patterns) == (["ANG", "SAD"], 3)


@pytest.mark.parametrize("names", [["a.wav", "b.wav"], ["angry/b.wav"]])
def test_a_missing_file_is_not_replaced_by_another_of_its_name(tmp_path, names):
    (tree(tmp_path, ["a.wav", "old/b.wav"]) / "clips.csv").write_text("\n".join(["path", *names]))
    assert read_table(tmp_path / "clips.csv", ReadOptions()).clips[-1].recording.file == tmp_path / names[-1]


def test_paths_from_another_machine_are_found_through_links(tmp_path):
    folder = tree(tmp_path, ["data/angry/1.wav", "elsewhere/1.wav"]) / "data"
    (folder / "sad").symlink_to(tmp_path / "elsewhere")
    (folder / "angry/again").symlink_to(folder)
    (folder / "clips.csv").write_text("path\nC:\\Users\\me\\sad\\1.WAV\nC:\\Users\\me\\angry\\1.WAV")
    clips = read_table(folder / "clips.csv", ReadOptions()).clips
    assert [clip.recording.file for clip in clips] == [folder / "sad/1.wav", folder / "angry/1.wav"]


def test_iemocaps_release(tmp_path):
    turns = {"F000": "neu", "M000": "fru", "M001": "xxx"}
    names = [f"Ses01F_impro01_{turn}" for turn in turns]
    texts = ["dialog/EmoEvaluation/Ses01F_impro01.txt", "dialog/transcriptions/Ses01F_impro01.txt"]
    session = tree(tmp_path / "Session1", [*texts, *(f"sentences/wav/Ses01F_impro01/{name}.wav" for name in names)])
    rated = "[6.2901 - 8.2357]\t{}\t{}\t[2.5000, 3.0000, 3.5000]\r\nC-E2:\tNeutral;\t()\r\n\r\n"
    lines = map(rated.format, names, turns.values(), strict=True)
    (session / texts[0]).write_text("% [START_TIME - END_TIME]\n" + "".join(lines))
    (session / texts[1]).write_text("".join(f"{name} [006.2901-008.2357]: I am {name[-4:]}.\r\n" for name in names))
    found = [(clip["text"], clip["label"], clip["group"]) for clip in join_splits(load_dataset(tmp_path))]
    assert found == [("I am F000.", "neu", "Ses01F"), ("I am M000.", "fru", "Ses01M")]
    assert list(load_clips(session, targets="activation")["label"]) == [3.0] * 3
