"""Turns text into tokens, keeps which word each token came from, and judges how much of it the tokenizer knew."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

# Shares of a text's letters, past which it is not read. A multilingual tokenizer spells out many letters of the
# languages that it knows, so that is weaker evidence than letters that it has no token for.
MOST_LOST = 0.4
MOST_UNKNOWN = 0.75
WORD_MARK = "▁"  # SentencePiece's. As a token of its own, it has the offsets of the letter after it.


class Reading(NamedTuple):
    """How well a tokenizer knows a text."""

    letters: int
    unknown_letters: int
    is_readable: bool


@dataclass
class Tokens:
    ids: np.ndarray  # (L,)
    word_indices: np.ndarray  # (L,), -1 for special tokens
    was_cut: bool
    reading: Reading
    other_inputs: dict[str, np.ndarray] = field(default_factory=dict)  # such as `token_type_ids`


def tokenize(tokenizer: Any, transcripts: Sequence[Sequence[str]], max_length: int, lowercase: bool) -> list[Tokens]:
    """For our own models, which tie each token to a word."""
    # Words past the limit cannot become tokens, so a huge transcript costs no time.
    word_lists = [_in_usable_case(words[:max_length], lowercase) for words in transcripts]
    texts = [" ".join(words) for words in word_lists]
    batch = _uncut(tokenizer, texts, split_special_tokens=True, return_token_type_ids=False)
    all_tokens = []
    for index, (words, text) in enumerate(zip(word_lists, texts, strict=True)):
        ids, is_special = np.array(batch["input_ids"][index]), np.array(batch["special_tokens_mask"][index], bool)
        encoding = batch.encodings[index] if batch.encodings else None
        word_indices = np.full(len(ids), -1)
        word_indices[~is_special] = _word_of_each_token(tokenizer, words, encoding, is_special)
        kept = _kept(is_special, max_length)
        reading = _reading(tokenizer, text, ids[~is_special], encoding)
        all_tokens.append(Tokens(ids[kept], word_indices[kept], len(ids) > max_length, reading))
    return all_tokens


def tokenize_verbatim(tokenizer: Any, texts: Sequence[str], max_length: int) -> list[Tokens]:
    """Exactly what transformers' own pipeline would give a model: letter case, spacing and all other inputs stay."""
    keeps_end = tokenizer.truncation_side == "left"
    shortened = [_shortened(text, max_length, keeps_end) for text in texts]
    batch = _uncut(tokenizer, shortened)
    all_tokens = []
    for index, text in enumerate(shortened):
        inputs = {name: np.array(column[index], np.int64) for name, column in batch.items()}
        is_special = inputs.pop("special_tokens_mask").astype(bool)
        encoding = batch.encodings[index] if batch.encodings else None
        reading = _reading(tokenizer, text, inputs["input_ids"][~is_special], encoding)
        kept = _kept(is_special, max_length, keeps_end)
        inputs = {name: values[kept] for name, values in inputs.items()}
        ids, was_cut = inputs.pop("input_ids"), len(is_special) > max_length or text != texts[index]
        all_tokens.append(Tokens(ids, np.full(len(ids), -1), was_cut, reading, inputs))
    return all_tokens


def _uncut(tokenizer: Any, texts: list[str], **options: bool) -> Any:
    """To ask the tokenizer to cut would change its state under other threads."""
    return tokenizer(texts, return_special_tokens_mask=True, return_attention_mask=False, verbose=False, **options)


def _in_usable_case(words: Sequence[str], lowercase: bool) -> list[str]:
    """A cased backbone shatters capitals into rare pieces, so text with no small letter is always lowered."""
    lower = lowercase or "".join(words).isupper()
    return [unicodedata.normalize("NFC", word.lower() if lower else word) for word in words]


def _shortened(text: str, most_words: int, keeps_end: bool) -> str:
    parts = text.rsplit(maxsplit=most_words) if keeps_end else text.split(maxsplit=most_words)
    if len(parts) <= most_words:
        return text
    return text[len(parts[0]) :] if keeps_end else text[: -len(parts[-1])]


def _kept(is_special: np.ndarray, max_length: int, keeps_end: bool = False) -> np.ndarray:
    """Which tokens fit. The special tokens around the text always stay."""
    of_text, kept = np.flatnonzero(~is_special), np.ones(len(is_special), bool)
    excess = max(len(is_special) - max_length, 0)
    kept[(of_text if keeps_end else of_text[::-1])[:excess]] = False
    return kept


def _word_of_each_token(tokenizer: Any, words: list[str], encoding: Any, is_special: np.ndarray) -> np.ndarray:
    """For the tokens that are not special. A slow tokenizer gives no offsets, so each word's tokens are counted."""
    if encoding is None:
        ends = np.cumsum([len(tokenizer.tokenize(word, split_special_tokens=True)) for word in words])
        return np.searchsorted(ends[:-1], np.arange(np.count_nonzero(~is_special)), side="right")
    ends = np.cumsum([len(word) + 1 for word in words]) - 1
    return np.searchsorted(ends, np.array(encoding.offsets).reshape(-1, 2)[~is_special, 1])


def _reading(tokenizer: Any, text: str, ids: np.ndarray, encoding: Any) -> Reading:
    """`ids` are the text's own tokens, and `encoding` is None for a slow tokenizer."""
    letters, is_unknown = _count_letters(text), ids == tokenizer.unk_token_id
    if len(ids) == 0 or not any(map(_is_visible, text)):
        return Reading(letters, letters, is_readable=False)
    known_text = tokenizer.decode(ids[~is_unknown]) if is_unknown.any() else text
    if is_unknown.any() and not any(map(str.isalnum, known_text)):  # such as an unknown emoji and a full stop
        return Reading(letters, letters, is_readable=False)
    if encoding is None:
        lost, spelt_out = max(letters - _count_letters(known_text), 0), 0
    elif text.isascii() and not is_unknown.any():
        lost = spelt_out = 0
    else:
        lost, spelt_out = _lost_and_spelt_out(text, encoding, tokenizer.unk_token_id)
    unknown = lost + spelt_out
    return Reading(letters, unknown, lost <= MOST_LOST * letters and unknown <= MOST_UNKNOWN * letters)


def _lost_and_spelt_out(text: str, encoding: Any, unknown_id: int | None) -> tuple[int, int]:
    """How many letters became the unknown token, and how many fell apart into bytes or were spelt out one by one."""
    lost: set[int] = set()
    spelt_out: set[int] = set()
    previous_end = 0
    for token, token_id, (start, end) in zip(encoding.tokens, encoding.ids, encoding.offsets, strict=True):
        if token == WORD_MARK:
            continue
        piece = text[start:end].strip()
        # One token for each character is normal in Chinese, Japanese and Korean, whose characters are wide.
        is_one_letter = len(piece) == 1 and not piece.isascii() and unicodedata.east_asian_width(piece) != "W"
        if token_id == unknown_id:
            lost.update(range(start, end))
        elif start < previous_end or is_one_letter:
            spelt_out.update(range(start, end))
        previous_end = end
    return sum(text[at].isalpha() for at in lost), sum(text[at].isalpha() for at in spelt_out - lost)


def _count_letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def _is_visible(character: str) -> bool:
    """False for spaces, for control characters such as a zero-width space, and for a bare accent."""
    return unicodedata.category(character)[0] not in "ZCM"
