"""MMSA's aligned_50.pkl and unaligned_50.pkl, and MMSA-FET's output: a dict of columns for each split."""

from functools import partial
from typing import Any

import numpy as np

from ...errors import InputError, name_some
from ...files.typed_values import as_text
from ...processing.features import MODALITIES, present
from ...targets.number import CH_SIMS
from ..corpus import Corpus, ReadOptions, SourceClip
from ..tables.headers import CH_SIMS_LABELS
from .padding import checked_block, is_left_padded, rows_of_words, unpadded, word_pieces
from .sdk import sentiment_of

ID_SEPARATOR = "$_$"


def read_mmsa(splits: dict[str, dict[str, Any]], options: ReadOptions) -> Corpus:
    first = next(iter(splits.values()))
    clips = {split: _clips(split, columns) for split, columns in splits.items()}
    corpus = Corpus("MMSA unaligned", [clip for some in clips.values() for clip in some])
    corpus.array_columns = tuple(name for name in MODALITIES if name in first)
    blocks = {
        name: {split: checked_block(splits[split][name], len(clips[split]), f"{split}'s {name}") for split in splits}
        for name in corpus.array_columns
    }
    has_lengths = any(f"{name}_lengths" in first for name in MODALITIES)
    has_steps = any(block.shape[1] > 1 for by_split in blocks.values() for block in by_split.values())
    is_aligned = has_steps and "text_bert" in first and not has_lengths and "frame" not in options.row_kinds.values()
    corpus.row_kinds = dict.fromkeys(blocks, "word" if is_aligned else "frame")
    if "regression_labels_T" in first:
        corpus.name = CH_SIMS
    if is_aligned:
        corpus.format = "MMSA aligned"
        corpus.options_taken.add("piece_tokenizer")
        _read_piece_rows(corpus, splits, clips, blocks, options.piece_tokenizer)
        return corpus
    for name, by_split in blocks.items():
        left_padded = is_left_padded(list(by_split.values()), usually=False)
        for split, block in by_split.items():
            for clip, rows in zip(clips[split], block, strict=True):
                clip.arrays[name] = partial(unpadded, rows, left_padded)
    return corpus


def _clips(split: str, columns: dict[str, Any]) -> list[SourceClip]:
    clips = []
    for raw_id, text, label in zip(columns["id"], columns["raw_text"], columns["regression_labels"], strict=True):
        video = as_text(raw_id).partition(ID_SEPARATOR)[0]
        clip_id = as_text(raw_id).replace(ID_SEPARATOR, "_")
        clips.append(SourceClip(clip_id, " ".join(as_text(text).split()), sentiment_of(label, clip_id), video, split))
    for name in CH_SIMS_LABELS:
        for clip, label in zip(clips, columns.get(f"regression_labels{name[-2:]}", ()), strict=False):
            clip.extra_labels[name] = sentiment_of(label, clip.id)
    return clips


def _read_piece_rows(
    corpus: Corpus,
    splits: dict[str, dict[str, Any]],
    clips: dict[str, list[SourceClip]],
    blocks: dict[str, dict[str, np.ndarray]],
    tokenizer: str,
) -> None:
    """The rows are a zero row for [CLS], each piece's copy of its word's row, and a zero row for [SEP]."""
    for name, by_split in blocks.items():
        if any(present(block[:, 0]).any() for block in by_split.values()):
            raise InputError(
                f"This file has no {name}_lengths, so it should be aligned, but its {name} has no empty row for "
                f"[CLS]. If the rows are frames, say so: --row-kinds {name}=frame."
            )
    left_padded = {
        name: is_left_padded([block[:, 1:-1] for block in by_split.values()], usually=False)
        for name, by_split in blocks.items()
    }
    unmatched = []
    for split, columns in splits.items():
        tokens = checked_block(columns["text_bert"], len(clips[split]), f"{split}'s text_bert")
        pieces = word_pieces([clip.text for clip in clips[split]], tokenizer)
        for index, (clip, (ids, word_indices)) in enumerate(zip(clips[split], pieces, strict=True)):
            stored = tokens[index, 0, tokens[index, 1] > 0][1:-1].tolist()
            if stored != ids[: tokens.shape[2] - 2]:
                unmatched.append(clip.id)
                continue
            for name, by_split in blocks.items():
                rows = by_split[split][index, 1:-1]
                rows = rows[max(0, len(rows) - len(ids)) :] if left_padded[name] else rows
                clip.arrays[name] = partial(rows_of_words, rows, word_indices, len(clip.text.split()))
    if len(unmatched) > 0.1 * len(corpus.clips):
        raise InputError(
            f"text_bert is not {tokenizer}'s split of raw_text in clips {name_some(unmatched)}, so the rows cannot be "
            "joined into words. Name the tokenizer that made the file with --piece-tokenizer."
        )
    if unmatched:
        corpus.notes.append(
            f"Clips {name_some(unmatched)} are left without features: text_bert is not their raw_text."
        )
