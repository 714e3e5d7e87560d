"""Decides who speaks at each step, and so where the speaker changes."""

import numpy as np
from scipy.ndimage import maximum_filter1d
from torch import Tensor

from .groups import unit_length
from .windows import FRAMES_A_STEP, Windows

NOBODY = -1
# What a change of speaker costs, in the units of the scores: at a pause, and in the middle of a word.
AT_A_PAUSE, IN_A_WORD = 0.2, 3.5
QUIET = 40  # decibels below the speech around it, at which a dip is as good as a pause
AROUND = 31  # steps
FRAMES_AT_ONCE = 10_000


def scores_by_voice(windows: Windows, voices: np.ndarray, steps: int) -> np.ndarray:
    """(steps, voices): how near the windows around each step are to each voice."""
    nearness = windows.vectors @ unit_length(voices).T
    scores, weights = np.zeros((steps, len(voices)), np.float32), np.full((steps, 1), 1e-9, np.float32)
    for (first, past), near in zip(windows.spans, nearness, strict=True):
        weight = np.hanning(past - first + 2)[1:-1, None]
        scores[first:past] += weight * near
        weights[first:past] += weight
    return scores / weights


def speakers_of_steps(scores: np.ndarray, phrases: list[list[int]], frames: Tensor) -> np.ndarray:
    """The path of speakers with the highest score, less the cost of its changes."""
    costs = _costs_of_change(frames, len(scores))
    costs[[first for first, _ in phrases]] = AT_A_PAUSE
    spoken = np.concatenate([np.arange(first, past) for first, past in phrases])
    speakers = np.full(len(scores), NOBODY)
    speakers[spoken] = _best_path(scores[spoken], costs[spoken])
    return speakers


def _costs_of_change(frames: Tensor, steps: int) -> np.ndarray:
    """People take turns between words, where the sound dips."""
    starts = (np.arange(steps) * FRAMES_A_STEP).astype(int).clip(max=len(frames) - 1)
    power = np.concatenate([some.float().sum(dim=1).numpy() for some in frames.split(FRAMES_AT_ONCE)])
    decibels = 10 * np.log10(np.add.reduceat(power, starts) + 1e-12)
    dip = maximum_filter1d(decibels, AROUND) - decibels
    return np.interp(dip, [0, QUIET], [IN_A_WORD, AT_A_PAUSE])


def _best_path(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm."""
    totals, leaders = np.zeros(scores.shape[1]), np.zeros(len(scores), int)
    has_changed = np.zeros(scores.shape, bool)
    for step, (score, cost) in enumerate(zip(scores, costs, strict=True)):
        leaders[step] = leader = totals.argmax()
        has_changed[step] = totals < totals[leader] - cost
        totals = np.maximum(totals, totals[leader] - cost) + score
    path, speaker = np.zeros(len(scores), int), totals.argmax()
    for step in reversed(range(len(scores))):
        path[step] = speaker
        if has_changed[step, speaker]:
            speaker = leaders[step]
    return path
