import numpy as np
import pytest
import torch
from support.clips import even_times, make_clips

import mm_bert
from mm_bert import InputError, InputWarning, MMBertCollator, MMBertProcessor
from mm_bert.processing.features import MAX_ROWS


@pytest.fixture
def processor(backbone):
    return MMBertProcessor.from_pretrained(backbone, audio_dim=2)


@pytest.fixture
def aligned(backbone):
    return MMBertProcessor.from_pretrained(backbone, audio_dim=1, word_aligned=True)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_each_token_gets_its_words_row(backbones, kind):
    processor = MMBertProcessor.from_pretrained(backbones[kind], audio_dim=1, word_aligned=True)
    words = ["good", "qzx,", "it's", "film"]
    batch = processor(["  ".join(words)], audio=[[[1], [2], [3], [4]]])
    ids, rows = batch["input_ids"][0], batch["audio"][0, :, 0]
    spelt = [processor.tokenizer.decode(ids[rows == row]).replace(" ", "") for row in (1, 2, 3, 4)]
    assert spelt == words
    assert batch["audio_mask"][0].tolist() == [False, *[True] * (len(ids) - 2), False]


def test_a_whole_clip_row_repeats_on_every_word(aligned):
    assert aligned(["the good film"], audio=[[[7]]])["audio"][0, :, 0].tolist() == [0, 7, 7, 7, 0]


def test_timed_frames_are_averaged_and_a_word_without_any_is_masked(aligned):
    times = {"word_times": [[0, 1], [1, 2], [5, 6]], "audio_times": even_times(4)}
    batch = aligned("the good film", audio=[[1], [3], [0], [8]], **times)
    assert batch["audio"][0, :, 0].tolist() == [0, 2, 8, 0, 0]
    assert batch["audio_mask"][0].tolist() == [False, True, True, False, False]


def test_frames_without_times_point_to_chfn(aligned):
    with pytest.raises(InputError, match="2 words and 9 rows.*CHFN"):
        aligned(["good film"], audio=[np.ones((9, 1))])


def test_scaling_comes_from_the_fitted_clips_and_is_saved(processor, tmp_path):
    generator = np.random.default_rng(0)
    arrays = [np.column_stack([generator.normal(200, 50, size), np.full(size, 0.1)]) for size in (3, 50, 9)]
    processor.fit([{"text": "good", "audio": np.vstack([rows, [0, 0]])} for rows in arrays]).save_pretrained(tmp_path)
    scaled = MMBertProcessor.from_pretrained(tmp_path)("good", audio=np.vstack(arrays))["audio"][0]
    np.testing.assert_allclose(scaled.mean(dim=0), [0, 0], atol=1e-5)
    np.testing.assert_allclose(scaled.std(dim=0, correction=0), [1, 0], atol=1e-5)


def test_capitals_do_not_harm_a_cased_backbone(backbones):
    processor = MMBertProcessor.from_pretrained(backbones["roberta"])

    def same_as_lower_case(text):
        return processor(text)["input_ids"].tolist() == processor(text.lower())["input_ids"].tolist()

    assert same_as_lower_case("THE FILM WAS GOOD")
    assert not same_as_lower_case("The film was GOOD")
    processor.fit([{"text": "THE FILM WAS BAD"}])
    assert same_as_lower_case("The film was GOOD")


@pytest.mark.parametrize(("kind", "limit"), [("bert", 66), ("roberta", 64)])
def test_only_the_backbones_limit_cuts_text_and_the_user_is_told(backbones, kind, limit, recwarn):
    processor = MMBertProcessor.from_pretrained(backbones[kind])
    assert processor("the" + " good" * (limit - 3))["input_ids"].shape == (1, limit)
    assert not recwarn.list
    with pytest.warns(InputWarning, match=f"cut at {limit} tokens in clips '1'"):
        ids = processor(["good", "good " * 1_000_000])["input_ids"]
    assert ids.shape == (2, limit) and ids[1, -1] == processor.tokenizer.sep_token_id


def test_special_tokens_in_a_transcript_stay_text(backbone):
    processor = MMBertProcessor.from_pretrained(backbone)
    ids = processor("good [SEP] [PAD]")["input_ids"][0, 1:-1].tolist()
    assert not set(ids) & set(processor.tokenizer.all_special_ids)


def test_non_finite_values_are_zeroed_and_counted(processor):
    rows = np.array([[np.nan, 1], [-np.inf, 2], [np.finfo(float).max, 3]])
    with pytest.warns(InputWarning, match="3 non-finite"):
        assert processor("good", audio=rows)["audio"][0].tolist() == [[0, 1], [0, 2], [0, 3]]
    assert np.isnan(rows[0, 0]), "the caller's array was changed"


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (np.ones((4, 3)), "audio of clip 'a' is 3 wide, but the model takes 2"),
        (np.ones((2, 9)), "transposed"),
        ([[1, 2], [3]], "all of one width"),
        (np.ones((1, 2, 2)), r"shape \(1, 2, 2\)"),
        (np.ones((MAX_ROWS + 1, 2)), "past the limit"),
    ],
)
def test_wrong_features_name_the_clip(processor, audio, message):
    with pytest.raises(InputError, match=message):
        processor.encode([{"id": "a", "text": "good", "audio": audio}])


def test_columns_must_be_as_long_as_the_texts(processor):
    with pytest.raises(InputError, match="2 texts but 1 entries in audio"):
        processor(["good", "bad"], audio=[np.ones((4, 2))])


def test_a_forgotten_modality_is_mentioned(processor):
    with pytest.warns(InputWarning, match="without audio"):
        assert not processor("good")["audio_mask"].any()


def test_tensors_and_lists_give_the_same_batch(processor):
    rows = torch.rand(2, 3, 2)
    assert torch.equal(processor(["a", "b"], audio=rows)["audio"], processor(["a", "b"], audio=rows.tolist())["audio"])


def test_the_collator_names_a_clip_without_a_label(backbone):
    first, second = make_clips((2, 2))
    with pytest.raises(InputError, match="missing for clips 'clip-1'"):
        MMBertCollator(MMBertProcessor.from_pretrained(backbone))([first, second | {"label": None}])


@pytest.mark.parametrize("model_name", ["chfn", "cm-bert"])
def test_padding_is_as_for_a_tokenizer(model_name, backbone):
    _, processor = mm_bert.new_model(make_clips(), model=model_name, backbone=backbone, modalities="text,audio")
    clips = {"text": ["good", "the film was"], "audio": [np.ones((1, 5)), np.ones((3, 5))], "word_times": None}
    processor.row_kinds = {}
    batch = processor(**clips, padding="max_length", max_length=9, truncation=True)
    assert batch["attention_mask"].tolist() == [[1] * 3 + [0] * 6, [1] * 5 + [0] * 4]
    assert batch["audio"].shape[1] == (9 if processor.word_aligned else 3)
    assert list(map(len, processor(**clips, padding=False, return_tensors=None)["input_ids"])) == [3, 5]
    with pytest.raises(InputError, match="padding=True"):
        processor(**clips, padding=False)
