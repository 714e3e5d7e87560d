"""Turns words into tokens, and keeps which word each token came from."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Tokens:
    ids: np.ndarray  # (L,)
    word_indices: np.ndarray  # (L,), -1 for special tokens
    was_cut: bool
    letters: int
    unknown_letters: int


def tokenize(tokenizer: Any, transcripts: Sequence[Sequence[str]], max_length: int, lowercase: bool) -> list[Tokens]:
    # Words past the limit cannot become tokens, so a huge transcript costs no time.
    word_lists = [_in_usable_case(words[:max_length], lowercase) for words in transcripts]
    texts = [" ".join(words) for words in word_lists]
    # Cutting is done below: asking the tokenizer would change its state under other threads.
    batch = tokenizer(texts, split_special_tokens=True, return_attention_mask=False, verbose=False)
    return [
        _tokens(encoding, words, text, max_length, tokenizer.unk_token_id)
        for encoding, words, text in zip(batch.encodings, word_lists, texts, strict=True)
    ]


def _in_usable_case(words: Sequence[str], lowercase: bool) -> list[str]:
    """A cased backbone shatters capitals into rare pieces, so text with no small letter is always lowered."""
    lower = lowercase or "".join(words).isupper()
    return [unicodedata.normalize("NFC", word.lower() if lower else word) for word in words]


def _tokens(encoding: Any, words: list[str], text: str, max_length: int, unknown_id: int | None) -> Tokens:
    ids, spans = np.array(encoding.ids), np.array(encoding.offsets)
    word_ends = np.cumsum([len(word) + 1 for word in words]) - 1
    word_indices = np.searchsorted(word_ends, spans[:, 1])
    word_indices[np.array(encoding.special_tokens_mask, bool)] = -1
    kept = np.r_[: min(len(ids), max_length) - 1, -1]  # the closing special token stays
    all_known = text.isascii() and unknown_id not in encoding.ids
    unknown = 0 if all_known else _unknown_letters(text, encoding, unknown_id)
    return Tokens(ids[kept], word_indices[kept], len(ids) > max_length, sum(map(str.isalpha, text)), unknown)


def _unknown_letters(text: str, encoding: Any, unknown_id: int | None) -> int:
    """Letters that became the unknown token, fell apart into bytes, or had to be spelt out one by one."""
    unknown: set[int] = set()
    previous_end = 0
    for token_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
        piece = text[start:end].strip()
        # One token for each character is normal in Chinese, Japanese and Korean, whose characters are wide.
        spelt_out = len(piece) == 1 and not piece.isascii() and unicodedata.east_asian_width(piece) != "W"
        if token_id == unknown_id or start < previous_end or spelt_out:
            unknown.update(range(start, end))
        previous_end = end
    return sum(text[position].isalpha() for position in unknown)
