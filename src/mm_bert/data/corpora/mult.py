"""MulT's and MultiBench's pickles: padded blocks with GloVe vectors for text, so the words come from a transcript."""

from functools import partial
from typing import Any

import numpy as np

from ...errors import InputError, name_some
from ...files.typed_values import as_text
from ...processing.alignment import even_intervals
from ...processing.features import MODALITIES, present
from ..corpus import ARRAY_COLUMNS, Corpus, SourceClip
from .padding import checked_block, is_left_padded, unpadded
from .sdk import SEGMENT_ID, sentiment_of
from .transcripts import Transcripts

BLOCKS = ("text", *MODALITIES)


def read_mult(splits: dict[str, dict[str, Any]], transcripts: Transcripts) -> Corpus:
    corpus = Corpus("MulT", [], MODALITIES)
    blocks: dict[str, list[np.ndarray]] = {name: [] for name in BLOCKS}
    for split, columns in splits.items():
        corpus.clips += [_clip(*pair, split) for pair in zip(columns["id"], columns["labels"], strict=True)]
        for name in BLOCKS:
            blocks[name].append(checked_block(columns[name], len(columns["id"]), f"{split}'s {name}"))
    if SEGMENT_ID.fullmatch(corpus.clips[0].id):
        corpus.format = "MultiBench"
    transcripts.supply_words(corpus)

    left_padded = is_left_padded([block for name in BLOCKS for block in blocks[name]], usually=True)
    is_aligned = len({blocks[name][0].shape[1] for name in BLOCKS}) == 1
    corpus.row_kinds = dict.fromkeys(MODALITIES, "word" if is_aligned else "frame")
    unmatched = []
    all_rows = ([rows for block in blocks[name] for rows in block] for name in BLOCKS)
    for clip, vectors, *features in zip(corpus.clips, *all_rows, strict=True):
        steps = _steps_of_words(clip, vectors, features, left_padded, corpus.format) if is_aligned else None
        if is_aligned and steps is None:
            unmatched.append(clip.id)
            _spread_over_words(clip, features, left_padded)
        for name, rows in zip(MODALITIES, features, strict=True):
            clip.arrays[name] = partial(unpadded, rows, left_padded) if steps is None else partial(_pick, rows, steps)
    if unmatched:
        corpus.array_columns = ARRAY_COLUMNS
        corpus.notes.append(
            f"The rows of {len(unmatched)} of {len(corpus.clips)} clips follow other words than the transcript's: "
            f"{name_some(unmatched)}. A model that needs a row for each word gets them spread evenly over the words."
        )
    return corpus


def _spread_over_words(clip: SourceClip, features: list[np.ndarray], left_padded: bool) -> None:
    """Words and rows are given even shares of the same time, by which they can be aligned."""
    counts = {
        f"{name}_times": len(unpadded(rows, left_padded)) for name, rows in zip(MODALITIES, features, strict=True)
    }
    for column, count in (counts | {"word_times": len(clip.text.split())}).items():
        clip.arrays[column] = partial(even_intervals, 0, 1, count)


def _clip(raw_id: Any, label: Any, split: str) -> SourceClip:
    """MOSI's ids are `video_clip` or `video[k]`. MOSEI's are a video with a start and an end."""
    name, *times = (as_text(part) for part in np.atleast_1d(raw_id))
    clip = SourceClip(name, "", sentiment_of(label, name), name, split)
    if match := SEGMENT_ID.fullmatch(name):
        clip.group = match[1]
    elif not isinstance(np.atleast_1d(raw_id)[0], bytes) and len(times) == 2 and not _is_numbered(name):
        try:
            clip.interval = (float(times[0]), float(times[1]))
        except ValueError as error:
            raise InputError(f"The id {[name, *times]} is not a video with a start and an end.") from error
        clip.id = f"{name}@{times[0]}"
    else:
        clip.group = name.rpartition("_")[0]
    return clip


def _is_numbered(name: str) -> bool:
    """A video's id has 11 characters, and may itself end like a clip number."""
    return len(name) > 11 and name.rpartition("_")[2].isdigit()


def _steps_of_words(
    clip: SourceClip, vectors: np.ndarray, features: list[np.ndarray], left_padded: bool, format: str
) -> np.ndarray | None:
    """The step that holds each word, or -1 where it was cut off. None if the file has other words."""
    words, length = clip.text.lower().split(), len(vectors)
    used = max(len(unpadded(rows, left_padded)) for rows in (vectors, *features))
    if used != min(len(words), length):
        return None
    first_kept, last_kept = np.arange(len(words)), np.arange(len(words)) + length - len(words)
    if len(words) <= length:
        return last_kept if left_padded else first_kept
    first_kept[length:] = -1
    if format == "MultiBench":  # its builder keeps the first words' vectors, but the last words' features
        return last_kept.clip(-1)
    fitting = [
        steps for steps in (first_kept, last_kept.clip(-1)) if _repeats_fit(np.array(words)[steps >= 0], vectors)
    ]
    return fitting[0] if len(fitting) == 1 else None


def _repeats_fit(words: np.ndarray, vectors: np.ndarray) -> bool:
    """A repeated word repeats its vector, which shows which end of a long clip was kept."""
    _, word_numbers = np.unique(words, return_inverse=True)
    same_word = word_numbers[:, None] == word_numbers
    known = present(vectors)
    return bool((same_word == (vectors[:, None] == vectors).all(axis=-1))[np.ix_(known, known)].all())


def _pick(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.where(steps[:, None] >= 0, rows[steps], 0)
