"""Groups the windows of a recording by voice, and finds how many voices there are."""

from itertools import combinations

import numpy as np

from .groups import centres_of, k_means, nearest, numbered
from .windows import Windows

# Two groups are two voices below this likeness. A third needs more proof: an angry voice is unlike its calm self.
SECOND_VOICE, FURTHER_VOICE = 0.81, 0.745
ON_A_TELEPHONE = 0.035  # by which all voices are more alike
# A small group is unlike the others by chance: by the first over its seconds, or the second over its share.
CHANCE_IN_A_SECOND, CHANCE_IN_A_SHARE = 0.2, 0.002
LEAST_SPEECH = 1.5  # seconds, of a voice
SPARE_GROUPS = 3  # k-means may split a talkative voice several times before it finds a quiet one


def voices_of(windows: Windows, count: int | None = None) -> np.ndarray:
    """The mean vector of each voice. `count` fixes their number."""
    sample = _Sample(windows)
    if count is not None:
        return centres_of(sample.vectors, k_means(sample.vectors, count))
    best, groups = np.zeros(len(sample.vectors), int), 2
    while groups <= min(best.max() + 1 + SPARE_GROUPS, windows.seconds.sum() / LEAST_SPEECH):
        if (labels := sample.merged(k_means(sample.vectors, groups))).max() > best.max():
            best = labels
        groups += 1
    return centres_of(sample.vectors, best)


def likeness_of_two(windows: Windows) -> float:
    """How alike the voices are, if there are two."""
    sample = _Sample(windows)
    labels = k_means(sample.vectors, 2)
    return sample.likest_pair(labels)[0] if labels.any() else 1.0


class _Sample:
    """An even sample of the windows, with the cosine of each pair."""

    def __init__(self, windows: Windows) -> None:
        chosen = windows.even_sample()
        self.vectors, (first, past) = windows.vectors[chosen], windows.spans[chosen].T
        self.seconds_each = windows.seconds.sum() / len(chosen)
        self.allowance = ON_A_TELEPHONE * windows.is_telephone
        # Windows that share sound are alike whoever speaks, so they are not compared.
        self.are_apart = ((first[:, None] >= past) | (past[:, None] <= first)).astype(np.float32)
        self.cosines = self.vectors @ self.vectors.T * self.are_apart

    def merged(self, labels: np.ndarray) -> np.ndarray:
        """Joins groups until each is a voice of its own."""
        while labels.max() > 0:
            seconds = np.bincount(labels) * self.seconds_each
            if seconds.min() < LEAST_SPEECH:
                centres = np.delete(centres_of(self.vectors, labels), seconds.argmin(), axis=0)
            else:
                likeness, one, other = self.likest_pair(labels)
                if likeness - self.allowance < (SECOND_VOICE if len(seconds) == 2 else FURTHER_VOICE):
                    break
                centres = centres_of(self.vectors, numbered(np.where(labels == other, one, labels)))
            labels = nearest(self.vectors, centres)
        return labels

    def likest_pair(self, labels: np.ndarray) -> tuple[float, int, int]:
        """Likeness is mostly the cosine between two groups over that within them, which a telephone changes little."""
        seconds = np.bincount(labels) * self.seconds_each
        members = np.eye(len(seconds), dtype=np.float32)[labels]
        sums, pairs = (members.T @ each @ members for each in (self.cosines, self.are_apart))
        chance = np.maximum(CHANCE_IN_A_SECOND, CHANCE_IN_A_SHARE * seconds.sum()) / seconds

        def likeness(one: int, other: int) -> float:
            if not pairs[one, other] or not (inside := sums[one, one] + sums[other, other]):
                return 1.0
            between, within = sums[one, other] / pairs[one, other], inside / (pairs[one, one] + pairs[other, other])
            return 0.75 * between / within + 0.25 * between + max(chance[one], chance[other])

        return max((likeness(one, other), one, other) for one, other in combinations(range(len(seconds)), 2))
