"""Groups of vectors. A grouping is an array of labels, from 0 and with no gaps."""

import numpy as np
from scipy.cluster.vq import kmeans, vq

RESTARTS = 8


def k_means(vectors: np.ndarray, count: int) -> np.ndarray:
    """The same vectors always get the same groups. There are fewer than `count` if some stay empty."""
    return nearest(vectors, kmeans(vectors, min(count, len(vectors)), RESTARTS, rng=0)[0])


def nearest(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return numbered(vq(vectors, centres)[0])


def numbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def centres_of(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.stack([vectors[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def within_groups(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each vector less its group's centre."""
    return vectors - centres_of(vectors, labels)[labels]


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
