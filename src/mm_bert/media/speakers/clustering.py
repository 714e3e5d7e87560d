"""Groups the windows of a recording by voice, and finds how many voices there are."""

from itertools import combinations

import numpy as np
from scipy.cluster.vq import kmeans, vq

from .windows import Windows

MOST_WINDOWS = 1500  # that are clustered, so that time and memory do not grow with the recording
RESTARTS = 8
# Two groups are two voices below this likeness. A third needs more proof: an angry voice is unlike its calm self.
SECOND_VOICE, FURTHER_VOICE = 0.79, 0.71
CHANCE = 0.1  # the likeness of little speech is low by chance, by about this much over its seconds
LEAST_SPEECH, LEAST_SHARE = 1.5, 0.01  # of a voice: seconds, and of all the speech
SPARE_GROUPS = 3  # k-means may split a talkative voice several times before it finds a quiet one


def voices_of(windows: Windows, count: int | None = None) -> np.ndarray:
    """The mean vector of each voice. `count` fixes their number."""
    sample = _Sample(windows)
    if count is not None:
        return sample.centres(sample.split(count))
    best, groups = np.zeros(len(sample.vectors), int), 2
    while groups <= min(best.max() + 1 + SPARE_GROUPS, windows.seconds.sum() / LEAST_SPEECH):
        if (labels := sample.merged(sample.split(groups))).max() > best.max():
            best = labels
        groups += 1
    return sample.centres(best)


class _Sample:
    """Windows drawn evenly from the speech, so that each counts alike. One may be drawn several times."""

    def __init__(self, windows: Windows) -> None:
        worth = np.cumsum(windows.seconds * np.diff(windows.spans)[:, 0])  # a short window says little
        size = min(MOST_WINDOWS, 2 * len(worth))
        chosen = np.searchsorted(worth, (np.arange(size) + 0.5) / size * worth[-1])
        self.vectors, (first, past) = windows.vectors[chosen], windows.spans[chosen].T
        self.seconds_each = windows.seconds.sum() / size
        # Windows that share sound are alike whoever speaks, so they are not compared.
        self.are_apart = ((first[:, None] >= past) | (past[:, None] <= first)).astype(np.float32)
        self.cosines = self.vectors @ self.vectors.T * self.are_apart

    def split(self, count: int) -> np.ndarray:
        """Each window's group."""
        return self._nearest(kmeans(self.vectors, min(count, len(self.vectors)), RESTARTS, rng=0)[0])

    def centres(self, labels: np.ndarray) -> np.ndarray:
        return np.stack([self.vectors[labels == label].mean(axis=0) for label in range(labels.max() + 1)])

    def merged(self, labels: np.ndarray) -> np.ndarray:
        """Joins groups until each is a voice of its own."""
        while labels.max() > 0:
            seconds = np.bincount(labels) * self.seconds_each
            if seconds.min() < max(LEAST_SPEECH, LEAST_SHARE * seconds.sum()):
                labels = self._nearest(np.delete(self.centres(labels), seconds.argmin(), axis=0))
                continue
            likeness, one, other = max(
                (self._likeness(labels == one, labels == other) + CHANCE / seconds[[one, other]].min(), one, other)
                for one, other in combinations(range(len(seconds)), 2)
            )
            if likeness < (SECOND_VOICE if len(seconds) == 2 else FURTHER_VOICE):
                break
            labels = self._nearest(self.centres(_numbered(np.where(labels == other, one, labels))))
        return labels

    def _likeness(self, one: np.ndarray, other: np.ndarray) -> float:
        """The mean of two measures: the cosine between the groups, and its ratio to the cosine within them.

        A telephone raises the first, and steady speech lowers the second.
        """
        members = np.stack([one, other]).astype(np.float32)
        sums, pairs = (members @ each @ members.T for each in (self.cosines, self.are_apart))
        if not pairs[0, 1] or not sums.trace():
            return 1.0
        between, within = sums[0, 1] / pairs[0, 1], sums.trace() / pairs.trace()
        return float(between + between / within) / 2

    def _nearest(self, centres: np.ndarray) -> np.ndarray:
        return _numbered(vq(self.vectors, centres)[0])


def _numbered(labels: np.ndarray) -> np.ndarray:
    """From 0, with no gaps."""
    return np.unique(labels, return_inverse=True)[1]
