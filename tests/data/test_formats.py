"""The same clips, written in every research format, come back equal."""

import numpy as np
import pytest
from support import formats as f
from support.clips import QUICK
from transformers import AutoTokenizer

import mm_bert
from mm_bert import InputError, InputWarning, MMBertProcessor, inspect_dataset, load_clips, load_dataset

pytestmark = pytest.mark.filterwarnings("error::mm_bert.InputWarning", "ignore:.*constant guess")


@pytest.fixture
def clips():
    return f.made_up_clips()


def assert_same(source, clips, format, row, modalities=f.WIDTHS, **options):
    report, data = inspect_dataset(source, **options), load_dataset(source, **options)
    assert report["format"] == format
    assert {name: each["row"] for name, each in report["features"].items()} == dict.fromkeys(modalities, row)
    loaded = {clip["id"]: (split, clip) for split in data for clip in data[split]}
    assert loaded.keys() == {clip["id"] for clip in clips}
    for expected in clips:
        split, clip = loaded[expected["id"]]
        assert (split, clip["group"]) == (f.SPLIT_NAMES[expected["split"]], expected["video"])
        assert (clip["text"].lower(), clip["label"]) == (expected["text"], expected["label"])
        for name in modalities:
            np.testing.assert_array_equal(clip[name], expected[f"word_{name}" if row == "word" else name])


def lengthen(clip, count):
    clip["words"] = np.random.default_rng(1).choice(["the", "film", "was", "good"], count).tolist()
    clip["text"] = " ".join(clip["words"])
    for name, width in f.WIDTHS.items():
        clip[f"word_{name}"] = np.arange(1, count * width + 1, dtype=np.float32).reshape(count, width)


def blank(clip, words):
    for name in f.WIDTHS:
        clip[f"word_{name}"][words] = 0


@pytest.mark.parametrize("left", [False, True])
def test_mmsa_unaligned_with_lost_frames(clips, backbone, tmp_path, left):
    clips[0]["vision"][1] = 0
    clips[1]["vision"][-1 if left else 0] = 0
    clips[2]["vision"] = np.zeros((0, 3))
    path = f.dump(f.mmsa(clips, backbone, left=left) | {"config": {"from": "MMSA-FET"}}, tmp_path / "unaligned_50.pkl")
    assert_same(path, clips, "MMSA unaligned", "frame")
    assert inspect_dataset(path)["empty"] == {"vision": [clips[2]["id"]]}


@pytest.mark.parametrize("left", [False, True])
def test_mmsa_aligned_with_a_clip_that_was_cut(clips, backbone, tmp_path, left):
    lengthen(clips[0], 20)
    f.dump(f.mmsa(clips, backbone, aligned=True, left=left), tmp_path / "Processed" / "aligned_50.pkl")
    f.write_label_csv(clips, tmp_path)
    blank(clips[0], slice(f.STEPS - 2, None))
    assert_same(tmp_path, clips, "MMSA aligned", "word", piece_tokenizer=backbone)


def test_mmsa_aligned_is_checked_against_its_tokens(clips, backbones, tmp_path):
    path = f.dump(f.mmsa(clips, backbones["bert"], aligned=True), tmp_path / "aligned.pkl")
    with pytest.raises(InputError, match="text_bert is not .*--piece-tokenizer"):
        load_dataset(path, piece_tokenizer=backbones["roberta"])


def test_mmsa_frames_without_lengths_are_not_taken_for_words(clips, backbone, tmp_path):
    content = f.mmsa(clips, backbone)
    for columns in content.values():
        del columns["audio_lengths"], columns["vision_lengths"]
    path = f.dump(content, tmp_path / "unaligned.pkl")
    with pytest.raises(InputError, match="--row-kinds audio=frame"):
        load_dataset(path)
    assert_same(path, clips, "MMSA unaligned", "frame", row_kinds={"audio": "frame"})


def test_mag(clips, tmp_path):
    content = {split: [f.mag_entry(clip) for clip in some] for split, some in f.by_split(clips, "dev").items()}
    assert_same(f.dump(content, tmp_path / "mosi.pkl"), clips, "MAG-BERT", "word")


def test_misa(clips, tmp_path):
    assert_same(f.write_caches(clips, tmp_path, f.misa_entry), clips, "MISA", "word")
    assert_same(tmp_path / "dev.pkl", f.by_split(clips)["valid"], "MISA", "word")


def test_a_misa_folder_with_its_csd_downloads_is_read_as_misa(clips, tmp_path):
    f.write_csd_folder(clips, f.write_caches(clips, tmp_path, f.misa_entry))
    assert_same(tmp_path, clips, "MISA", "word")


@pytest.mark.parametrize("has_lengths", [False, True])
def test_mmsa_fets_pooled_row_is_a_whole_clip(clips, backbone, tmp_path, has_lengths):
    content = f.mmsa(clips, backbone)
    for columns in content.values():
        for name in f.WIDTHS:
            columns[name] = columns[name][:, :1]
            if not has_lengths:
                del columns[f"{name}_lengths"]
    assert inspect_dataset(f.dump(content, tmp_path / "pooled.pkl"))["features"]["audio"]["row"] == "clip"


def test_ch_sims_is_on_its_own_scale(clips, backbone, tmp_path):
    content = f.mmsa([clip | {"label": round(clip["label"] / 3, 1)} for clip in clips], backbone)
    for columns in content.values():
        columns |= {f"regression_labels_{letter}": columns["regression_labels"] for letter in "TAV"}
    data = load_dataset(f.dump(content, tmp_path / "unaligned_39.pkl"))
    assert mm_bert.new_model(data["train"], backbone=backbone)[0].config.label_range == [-1, 1]


def test_mmim_with_infinities_made_huge(clips, tmp_path):
    clips[0]["audio"][0, 0] = np.nan_to_num(np.float32(-np.inf))
    f.write_caches(clips, tmp_path, f.mmim_entry)
    clips[0]["audio"][0, 0] = 0
    with pytest.warns(InputWarning, match="1 non-finite"):
        assert_same(tmp_path, clips, "MMIM", "frame")


def test_mmim_mosei_gets_distinct_ids_and_with_label_csv_the_real_ones(clips, tmp_path):
    f.write_caches(clips, tmp_path, lambda clip: f.mmim_entry(clip, "video"))
    assert load_clips(tmp_path)["id"][:2] == ["-3g5yAC_w12#0", "-3g5yAC_w12#1"]
    f.write_label_csv(clips[::-1], tmp_path)
    assert_same(tmp_path, clips, "MMIM", "frame")


@pytest.mark.parametrize("first_number", [0, 1, 7])
def test_mosei_clip_numbers_come_from_label_csv_and_are_never_guessed(tmp_path, first_number):
    clips = f.made_up_clips({"audio": 74, "vision": 35})
    f.write_caches(clips, tmp_path, f.misa_entry)
    assert load_clips(tmp_path)[0]["id"] == "-3g5yAC_w12[0]"
    f.write_label_csv(clips[::-1], tmp_path, first_number)
    assert load_clips(tmp_path)[0]["id"] == f"-3g5yAC_w12_{first_number}"


@pytest.mark.parametrize("row", ["word", "frame"])
@pytest.mark.parametrize(("format", "make_id"), [("MulT", f.mosi_mult_id), ("MultiBench", f.segment_id)])
def test_mult_and_multibench(clips, tmp_path, row, format, make_id):
    path = f.dump(f.mult(clips, row == "word", make_id), tmp_path / "mosi_data.pkl")
    with pytest.raises(InputError, match="holds no words"):
        load_dataset(path)
    f.write_label_csv(clips[::-1], tmp_path)
    assert_same(path, clips, format, row)


def test_mult_mosei_is_joined_on_times(clips, tmp_path):
    (tmp_path / "Segmented").mkdir()
    lines = [f"{c['video']}___{c['number']}___{c['start']:g}___{c['end']:g}___{c['text']}\n" for c in clips[::-1]]
    (tmp_path / "Segmented" / "all.txt").write_text("".join(lines))
    path = f.dump(f.mult(clips[1:], True, f.mosei_mult_id), tmp_path / "mosei_senti_data.pkl")
    assert_same(path, clips[1:], "MulT", "word", transcripts=tmp_path / "Segmented")


@pytest.mark.parametrize(("kept", "lost"), [(slice(16), slice(16, None)), (slice(4, None), slice(4))])
def test_mult_shows_which_end_of_a_long_clip_it_kept(clips, tmp_path, kept, lost):
    lengthen(clips[0], 20)
    path = f.dump(f.mult(clips, True, kept=kept if kept.stop else slice(-16, None)), tmp_path / "mosi_data.pkl")
    f.write_label_csv(clips, tmp_path)
    blank(clips[0], lost)
    assert_same(path, clips, "MulT", "word")


def test_mult_rows_that_do_not_fit_the_transcript_are_counted_and_train(clips, backbone, tmp_path):
    path = f.dump(f.mult(clips, True), tmp_path / "mosi_data.pkl")
    clips[4]["text"] += " indeed"
    f.write_label_csv(clips, tmp_path)
    with pytest.warns(InputWarning, match="rows of 1 of 15 clips follow other words.*'0001_2'"):
        assert_same(path, clips, "MulT", "word")
        assert mm_bert.train(path, tmp_path / "model", model="cm-bert", backbone=backbone, **QUICK)["test"]
        clip = load_clips(path)[4]
    rows = MMBertProcessor.from_pretrained(backbone, audio_dim=5, word_aligned=True).encode([clip])[0]["audio"]
    np.testing.assert_allclose(rows[[1, -2]], clips[4]["word_audio"][[0, -1]], atol=1e-6)


def test_transcripts_with_other_labels_or_too_few_clips_are_refused(clips, tmp_path):
    path = f.dump(f.mult(clips, False), tmp_path / "mosi_data.pkl")
    f.write_label_csv([clip | {"label": 1} for clip in clips], tmp_path)
    with pytest.raises(InputError, match="match its clips and labels"):
        load_dataset(path)
    f.write_label_csv(clips[:-1], tmp_path)
    with pytest.raises(InputError, match="no words for clips 'd_3'"):
        load_dataset(path)


@pytest.mark.parametrize("layout", ["words", "words after [CLS]", "pieces"])
def test_cm_bert_folder_in_each_layout_that_its_audio_might_have(clips, backbone, tmp_path, layout):
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    rows_of = {
        "words": lambda clip: clip["word_audio"],
        "words after [CLS]": lambda clip: np.pad(clip["word_audio"], ((1, 0), (0, 0))),
        "pieces": lambda clip: f.piece_rows(clip, "audio", tokenizer),
    }
    f.write_cm_bert_folder(clips, tmp_path, rows_of[layout])
    f.write_label_csv(clips, tmp_path)
    assert_same(tmp_path, clips, "CM-BERT folder", "word", ["audio"], piece_tokenizer=backbone)


def test_cm_bert_audio_that_fits_nothing_is_refused(clips, backbone, tmp_path):
    f.write_cm_bert_folder(clips, tmp_path, lambda clip: clip["word_audio"][1:])
    with pytest.raises(InputError, match="neither the words nor the word-pieces"):
        load_dataset(tmp_path, piece_tokenizer=backbone)


@pytest.mark.parametrize("corpus", ["MOSI", "MOSEI"])
def test_csd(clips, tmp_path, corpus):
    f.write_csd_folder(clips, tmp_path, corpus)
    with pytest.raises(InputError, match="which split"):
        load_dataset(tmp_path)
    f.write_label_csv(clips, tmp_path)
    assert_same(tmp_path, clips, "CMU SDK .csd", "frame")


def test_one_csd_folder_feeds_both_models(clips, backbone, model_name, tmp_path):
    f.write_label_csv(clips, f.write_csd_folder(clips, tmp_path / "csd"))
    processor = MMBertProcessor.from_pretrained(backbone, audio_dim=5, word_aligned=True)
    by_word = processor.encode([{"text": clips[0]["text"], "audio": clips[0]["word_audio"]}])
    by_time = processor.encode([load_dataset(tmp_path / "csd")["train"][0]])
    np.testing.assert_allclose(by_time[0]["audio"], by_word[0]["audio"], atol=1e-6)
    assert mm_bert.train(tmp_path / "csd", tmp_path / "model", model=model_name, backbone=backbone, **QUICK)["test"]


def test_a_fold_file_is_read_as_data_and_videos_outside_it_are_reported(clips, tmp_path):
    f.write_csd_folder(clips, tmp_path, "MOSEI")
    lists = "".join(f"standard_{split}_fold={videos[:1]}\n\n" for split, videos in f.VIDEOS.items())
    (tmp_path / "cmu_mosei_std_folds.py").write_text(lists + "raise SystemExit")
    with pytest.warns(InputWarning, match="6 clips are left out.*'0001', 'd'"):
        assert load_dataset(tmp_path).num_rows == {"train": 3, "validation": 3, "test": 3}


def test_mosis_folds_are_its_videos_in_ascii_order(clips, tmp_path):
    videos = [f"{letter}{number:02}" for letter in "a_Z" for number in range(31)]
    many = [clips[0] | {"video": video, "audio": clips[0]["audio"] + n} for n, video in enumerate(videos)]
    data = load_dataset(f.write_csd_folder(many, tmp_path))
    assert list(data["validation"]["group"]) == videos[52:62]
    assert list(data["test"]["group"]) == videos[:31]


def test_csd_words_that_are_off_by_one_row_are_reported(clips, tmp_path):
    f.write_label_csv(clips, f.write_csd_folder(clips, tmp_path, word_shift=1))
    with pytest.warns(InputWarning) as warnings:
        assert_same(tmp_path, clips, "CMU SDK .csd", "frame")
    assert "15 of 15 clips differ" in str(warnings[0].message) and "off by one row" in str(warnings[1].message)


def test_the_choice_among_csd_files_is_told_and_can_be_changed(clips, tmp_path):
    f.write_label_csv(clips, f.write_csd_folder(clips, tmp_path))
    f.write_csd(tmp_path / "CMU_MOSI_Visual_OpenFace_2.csd", {"c": (np.ones((1, 9)), [[90, 91]])})
    assert "vision is read from CMU_MOSI_VisualFacet42.csd" in inspect_dataset(tmp_path)["notes"][0]
    report = inspect_dataset(tmp_path, columns={"vision": "openface"})
    assert report["features"]["vision"]["width"] == 9 and len(report["empty"]["vision"]) == 14


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content["test"].pop("audio"), "lacks the key 'audio'"),
        (lambda content: content["test"].update(vision=np.ones((6, 3))), r"test's vision has shape \(6, 3\)"),
        (lambda content: content["test"].update(raw_text=["one"]), "departs from the layout"),
        (lambda content: content.clear(), "not in the layout of MMSA"),
    ],
)
def test_a_pickle_of_another_shape_is_refused(clips, backbone, tmp_path, change, message):
    content = f.mmsa(clips, backbone)
    change(content)
    with pytest.raises(InputError, match=message):
        load_dataset(f.dump(content, tmp_path / "data.pkl"))


def test_moseis_emotions_from_csd(clips, tmp_path):
    f.write_label_csv(clips, f.write_csd_folder(clips, tmp_path, "MOSEI"))
    data = load_dataset(tmp_path, targets=["fear", "happy", "anger"], task="multi-label")
    assert data["test"][0]["label"] == {"fear": 3, "happy": 0.5, "anger": 1}
    with pytest.raises(InputError, match="no label 'joy'.*'happy'"):
        load_dataset(tmp_path, targets=["joy", "fear"])


def test_ch_sims_pickle_keeps_each_modalitys_label(clips, backbone, tmp_path):
    content = f.mmsa(clips, backbone)
    for split in content.values():
        count = len(split["id"])
        split["regression_labels"] = np.asarray(split["regression_labels"]) / 3
        split |= {
            f"regression_labels_{letter}": np.full(count, value)
            for letter, value in zip("TAV", (0.2, -1, 0), strict=True)
        }
    clip = load_dataset(f.dump(content, tmp_path / "unaligned_39.pkl"))["train"][0]
    assert [clip[f"label_{letter}"] for letter in "TAV"] == [0.2, -1, 0]
