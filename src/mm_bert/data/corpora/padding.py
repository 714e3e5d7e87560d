"""Undoes the padding and the word-piece rows of the research formats."""

from functools import cache
from typing import Any

import numpy as np
from transformers import AutoTokenizer

from ...errors import InputError
from ...processing.features import present


def checked_block(values: Any, clips: int, what: str) -> np.ndarray:
    """A (clips, steps, width) array of numbers."""
    block = np.asarray(values)
    if block.ndim != 3 or len(block) != clips or block.dtype.kind not in "fiu" or 0 in block.shape:
        raise InputError(f"{what} has shape {block.shape}, and must be numbers of shape ({clips}, steps, width).")
    return block


def is_left_padded(blocks: list[np.ndarray], usually: bool) -> bool:
    """The padded end is the one that is more often empty."""
    first, last = (sum(int(present(block[:, end]).sum()) for block in blocks) for end in (0, -1))
    return usually if first == last else first < last


def unpadded(rows: np.ndarray, left_padded: bool) -> np.ndarray:
    """Stored lengths stop at the first lost frame, so the clip's end is found from the features themselves."""
    filled = np.flatnonzero(present(rows))
    if len(filled) == 0:
        return rows[:0]
    return rows[filled[0] :] if left_padded else rows[: filled[-1] + 1]


def word_pieces(texts: list[str], tokenizer_name: str) -> list[tuple[list[int], np.ndarray]]:
    """For each text, its pieces' ids and the index of each piece's word."""
    batch = _tokenizer(tokenizer_name)(
        [text.split() for text in texts], is_split_into_words=True, add_special_tokens=False, verbose=False
    )
    return [(encoding.ids, np.array(encoding.word_ids, dtype=int)) for encoding in batch.encodings]


def rows_of_words(piece_rows: np.ndarray, word_indices: np.ndarray, word_count: int) -> np.ndarray:
    """Each word takes its first piece's row. A word whose pieces were cut off gets zeros."""
    words, first_pieces = np.unique(word_indices[: len(piece_rows)], return_index=True)
    rows = np.zeros((word_count, piece_rows.shape[1]), piece_rows.dtype)
    rows[words] = piece_rows[first_pieces]
    return rows


@cache
def _tokenizer(name: str) -> Any:
    try:
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The rows of this file are word-pieces, and the tokenizer {name} is needed to join them into words. It "
            "could not be loaded. Connect to the Hub, or name a local copy with --piece-tokenizer."
        ) from error
