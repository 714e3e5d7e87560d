"""What a feature row stands for, and how rows of any kind become one row for each word."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .features import present

ROW_KINDS = {"word": "one row for each word", "frame": "frames", "clip": "one row for each clip"}
TOUCHING = 1e-4  # seconds; a frame that only touches a word is not part of it


def words_of(clip: Mapping[str, Any]) -> list[str]:
    words = clip.get("words")
    return (clip.get("text") or "").split() if words is None or len(words) == 0 else list(words)


def infer_row_kind(row_counts: Sequence[int], word_counts: Sequence[int], timed: bool) -> str:
    """Tell the kind of a dataset's rows from how many each clip has."""
    rows, words = np.array(row_counts), np.array(word_counts)
    if timed:
        return "frame"
    if rows.max(initial=0) <= 1:
        return "clip"
    # A few transcripts that split into other words than their features do are faults in word rows, not frames.
    return "word" if np.mean((rows == words)[rows > 0]) >= 0.9 else "frame"


def as_intervals(times: Any, count: int, what: str) -> np.ndarray | None:
    """(count, 2) start and end times. Given starts alone, each row lasts until the next begins."""
    if times is None or len(times) == 0:
        return None
    try:
        intervals = np.array(times.tolist() if getattr(times, "dtype", None) == np.dtype(object) else times, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must be pairs of start and end times, in seconds.") from error
    if intervals.shape in ((count,), (count, 1)):
        starts = intervals.ravel()
        last_end = 2 * starts[-1] - starts[-2] if count > 1 else starts[0] + 1
        intervals = np.column_stack([starts, np.append(starts[1:], last_end)])
    if intervals.shape != (count, 2):
        raise InputError(f"{what} has shape {intervals.shape}, and must be ({count}, 2): a start and an end for each.")
    if not np.isfinite(intervals).all() or (intervals[:, 1] < intervals[:, 0]).any():
        raise InputError(f"{what} holds a time that is not finite, or an end before its start.")
    return intervals


def even_intervals(start: float, end: float, count: int) -> np.ndarray:
    """(count, 2) intervals of one length that fill the time from `start` to `end`."""
    edges = np.linspace(start, end, count + 1)
    return np.column_stack([edges[:-1], edges[1:]])


def overlapping(frame_times: np.ndarray, intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each interval, the first frame that overlaps it and the one past the last. Frames are in time order."""
    first = np.searchsorted(np.maximum.accumulate(frame_times[:, 1]), intervals[:, 0] + TOUCHING, side="right")
    past = np.searchsorted(frame_times[:, 0], intervals[:, 1] - TOUCHING, side="left")
    return first, np.maximum(first, past)


def average_over_words(frames: np.ndarray, frame_times: np.ndarray, word_times: np.ndarray) -> np.ndarray:
    """The mean of the frames that overlap each word, (W, d). A word with no frame gets zeros."""
    order = np.flatnonzero(present(frames))
    order = order[frame_times[order, 0].argsort(kind="stable")]
    first, past = overlapping(frame_times[order], word_times)
    totals = np.zeros((len(order) + 1, frames.shape[1]))
    np.cumsum(frames[order], axis=0, dtype=np.float64, out=totals[1:])
    return ((totals[past] - totals[first]) / np.maximum(past - first, 1)[:, None]).astype(np.float32)


def rows_per_word(rows: np.ndarray, kind: str | None, clip: Mapping[str, Any], modality: str, name: str) -> np.ndarray:
    """One row for each of the clip's words. With no `kind`, the number of rows tells it."""
    word_count = len(words_of(clip))
    if len(rows) == 0 or word_count == 0:
        return np.zeros((word_count, rows.shape[1]), np.float32)
    frame_times = as_intervals(clip.get(f"{modality}_times"), len(rows), f"{modality}_times of {name}")
    word_times = as_intervals(clip.get("word_times"), word_count, f"word_times of {name}")
    if frame_times is not None and word_times is not None:
        return average_over_words(rows, frame_times, word_times)
    if len(rows) == word_count and kind in ("word", None):
        return rows
    if len(rows) == 1 and kind in ("clip", None):
        return rows.repeat(word_count, axis=0)
    raise InputError(
        f"The model needs one row of {modality} for each word, but {name} has {word_count} words and {len(rows)} "
        f"{'frames' if kind == 'frame' else 'rows'}. Give word_times and {modality}_times, or use CHFN, which takes "
        "unaligned frames."
    )
