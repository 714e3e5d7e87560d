"""Takes out of the windows' vectors what a raised voice adds, so that an angry speaker stays one speaker."""

import numpy as np

from .clustering import likeness_of_two, voices_of
from .groups import centres_of, k_means, nearest, unit_length, within_groups
from .windows import Windows

ROUNDS = 5
HARMLESS_BLUR = 0.06  # by which the voices may become more alike
# Decibels by which loudness varies within a voice: in steady speech, and where it is raised and lowered.
USUAL_SPREAD, MOST_STEADY_SPREAD, WIDE_SPREAD = 3.0, 3.5, 4.5


def without_effort(windows: Windows) -> Windows:
    """Fits vector = voice + loudness * effort.

    One speaker may simply be nearer to the microphone, so only the loudness that varies within a voice counts.
    """
    chosen = windows.even_sample()
    loudness = (windows.decibels - windows.decibels[chosen].mean())[:, None].astype(np.float32)
    vectors, levels = windows.vectors[chosen], loudness[chosen]
    if within_groups(levels, k_means(vectors, 2)).std() < WIDE_SPREAD:
        return windows
    if within_groups(levels, nearest(vectors, voices_of(windows))).std() < MOST_STEADY_SPREAD:
        return windows  # three or more steady speakers, each at a distance of their own
    # Either the loud windows are another voice, or they are the same voices raised. The better fit wins.
    starts = [np.zeros(vectors.shape[1], np.float32), _effort(vectors, levels, np.zeros(len(chosen), int))[1]]
    _, effort = min((_fitted(vectors, levels, start) for start in starts), key=lambda fit: fit[0])
    plain = windows._replace(vectors=unit_length(windows.vectors - loudness * effort))
    # If one speaker is calm and the other furious, the effort is much of what tells them apart.
    return plain if likeness_of_two(plain) < likeness_of_two(windows) + HARMLESS_BLUR else windows


def _fitted(vectors: np.ndarray, levels: np.ndarray, effort: np.ndarray) -> tuple[float, np.ndarray]:
    labels = k_means(vectors - levels * effort, 2)
    for _ in range(ROUNDS):
        error, effort = _effort(vectors, levels, labels)
        plain = vectors - levels * effort
        labels = nearest(plain, centres_of(plain, labels))
    return error, effort


def _effort(vectors: np.ndarray, levels: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """Ridge regression within the groups: its squared error, and its slope."""
    levels, vectors = within_groups(levels, labels), within_groups(vectors, labels)
    effort = (levels * vectors).sum(axis=0) / (np.square(levels).sum() + len(levels) * USUAL_SPREAD**2)
    return float(np.square(vectors - levels * effort).sum()), effort
