"""The CM-BERT authors' folder: a TSV for each split, and a pickle of audio that matches them row for row."""

from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError, name_some
from ...processing.features import present
from ..corpus import Corpus, ReadOptions
from ..splits import split_named
from ..tables.columns import header_test
from ..tables.table import read_table
from ..tables.table_files import read_rows
from .padding import checked_block, is_left_padded, rows_of_words, unpadded, word_pieces
from .safe_pickle import load_pickle
from .transcripts import Transcripts

SPLIT_FILES = ("train", "dev", "test")


def find_text_folder(folder: Path) -> Path | None:
    candidates = (folder, folder / "text", folder / "data" / "text")
    return next((each for each in candidates if _is_theirs(each)), None)


def _is_theirs(folder: Path) -> bool:
    """Other folders with these three names are ordinary tables, with ids and groups of their own."""
    if not all((folder / f"{name}.tsv").is_file() for name in SPLIT_FILES):
        return False
    return read_rows(folder / "dev.tsv", header_test({})).header == ["text", "label"]


def read_cm_bert_folder(text_folder: Path, options: ReadOptions, transcripts: Transcripts) -> Corpus:
    audio_folder = text_folder.parent / "audio"
    corpus = Corpus("CM-BERT folder", [], files=[text_folder, audio_folder], options_taken={"columns"})
    sizes = []
    for name in SPLIT_FILES:
        corpus.files.append(text_folder / f"{name}.tsv")
        table = read_table(corpus.files[-1], options)
        clips, corpus.columns = table.clips, corpus.columns or table.columns
        for clip in clips:
            clip.split = split_named(name)
            clip.id = clip.group = f"{name}#{clip.id}"
        corpus.clips += clips
        sizes.append(len(clips))
    transcripts.check_words(corpus)

    audio_files = sorted([*audio_folder.glob("*.pickle"), *audio_folder.glob("*.pkl")])
    if len(audio_files) > 1:
        raise InputError(f"{audio_folder} must hold one pickle, not {name_some([file.name for file in audio_files])}.")
    if audio_files:
        corpus.files += audio_files
        corpus.options_taken.add("piece_tokenizer")
        _add_audio(corpus, audio_files[0], sizes, options.piece_tokenizer)
    return corpus


def _add_audio(corpus: Corpus, file: Path, sizes: list[int], tokenizer: str) -> None:
    """Whether there is a [CLS] row, and whether a row is a word or a piece, is not documented: the data decides."""
    content = load_pickle(file)
    if not isinstance(content, list | tuple) or len(content) != len(sizes):
        raise InputError(f"{file.name} must hold three arrays: train, dev and test.")
    blocks = [checked_block(*each, f"An array of {file.name}") for each in zip(content, sizes, strict=True)]
    if not any(present(block[:, 0]).any() for block in blocks):
        blocks = [block[:, 1:] for block in blocks]
    left_padded = is_left_padded(blocks, usually=False)
    all_rows = [unpadded(rows, left_padded) for block in blocks for rows in block]

    word_indices = [np.arange(len(clip.text.split())) for clip in corpus.clips]
    fit = _share_that_fits(all_rows, word_indices)
    if fit < 1:
        pieces = [indices for _, indices in word_pieces([clip.text for clip in corpus.clips], tokenizer)]
        if (piece_fit := _share_that_fits(all_rows, pieces)) > fit:
            fit, word_indices = piece_fit, pieces
    if fit < 0.8:
        raise InputError(f"The rows of {file.name} are as many as neither the words nor the word-pieces of the TSVs.")
    corpus.array_columns, corpus.row_kinds = ("audio",), {"audio": "word"}
    unmatched = []
    for clip, rows, indices in zip(corpus.clips, all_rows, word_indices, strict=True):
        if len(rows) > len(indices):
            unmatched.append(clip.id)
        else:
            clip.arrays["audio"] = partial(rows_of_words, rows, indices, len(clip.text.split()))
    if unmatched:
        corpus.notes.append(f"Clips {name_some(unmatched)} are left without audio: they have more rows than words.")


def _share_that_fits(all_rows: list[np.ndarray], word_indices: list[np.ndarray]) -> float:
    longest = max(map(len, all_rows))
    pairs = zip(all_rows, word_indices, strict=True)
    return float(np.mean([len(rows) in (0, min(len(indices), longest)) for rows, indices in pairs]))
