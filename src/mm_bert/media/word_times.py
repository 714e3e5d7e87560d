"""From Whisper's attention to the frames of each word."""

import numpy as np
from torch import Tensor

FRAME = 320  # samples for each of Whisper's states
SMOOTHING = 3  # frames
SILENCE = 10 ** (-35 / 10)  # as a share of the power of the clip's loud frames


def best_path(weights: Tensor, must_finish: bool) -> np.ndarray:
    """The frame at which each token begins, on the monotonic path with the most attention.

    `weights` is (heads, tokens, frames). Unless it must finish, the path ends with whichever token suits best.
    """
    scores = ((weights - weights.mean(dim=1, keepdim=True)) / weights.std(dim=1, keepdim=True).clamp_min(1e-9)).numpy()
    padded = np.pad(scores, ((0, 0), (0, 0), (SMOOTHING // 2, SMOOTHING // 2)), mode="edge")
    scores = np.median(np.lib.stride_tricks.sliding_window_view(padded, SMOOTHING, axis=2), axis=-1).mean(axis=0)
    totals = np.pad(scores.cumsum(axis=1), ((0, 0), (1, 0)))
    # best[t] is the score of the best path on which the tokens so far fill the frames before t.
    best = np.append(0.0, np.full(scores.shape[1], -np.inf))
    gains, endings = [], []
    for total in totals:
        gains.append(best - total)
        best = total + np.maximum.accumulate(gains[-1])
        endings.append(best[-1])
    starts = [scores.shape[1]]
    for gain in reversed(gains if must_finish else gains[: int(np.argmax(endings)) + 1]):
        starts.append(int(gain[: starts[-1] + 1].argmax()))
    return np.array(starts[:0:-1])


def without_silence(frames: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """The path gives every pause to some word. This takes the silence off each word's ends."""
    power = np.square(sound[: len(sound) // FRAME * FRAME]).reshape(-1, FRAME).mean(axis=1)
    is_loud = power > SILENCE * np.percentile(power, 95)
    trimmed = []
    for first, past in frames:
        loud = first + np.flatnonzero(is_loud[first:past])
        trimmed.append((loud[0], loud[-1] + 1) if len(loud) else (first, max(past, first + 1)))
    return np.array(trimmed)
