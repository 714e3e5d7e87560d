"""One vector for the voice of a clip, and the groups of clips that sound like one speaker."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

from ..speech import PAUSE, SpeechDetector, runs_of_speech
from .encoder import SpeakerEncoder, Spectrogram
from .groups import centres_of, nearest, numbered, unit_length
from .windows import LENGTH, windows_over

ONE_VOICE = 0.8  # the mean cosine above which all the clips are taken for one speaker's
APART = 0.85  # the cosine distance between groups. It is wide, since joining two speakers does no harm
MOST_LINKED = 4000  # clips; the memory grows with the square
FEW = 4  # clips, whose mean says as much about their speakers as about their label


def voiceprint(sound: np.ndarray, detector: SpeechDetector, encoder: SpeakerEncoder) -> np.ndarray | None:
    """None if nobody speaks."""
    spectrogram = Spectrogram()
    if not (phrases := runs_of_speech(detector.probabilities(spectrogram.passing([sound])), PAUSE)):
        return None
    windows = windows_over(phrases, spectrogram.frames(), encoder, stride=LENGTH)
    return np.average(windows.vectors, axis=0, weights=windows.seconds).astype(np.float32)


def group_voiceprints(voiceprints: np.ndarray, labels: list[str]) -> list[int]:
    """Each clip's group. What the clips of a label share is taken out first, or angry voices would form a group."""
    vectors, classes = unit_length(voiceprints), numbered(np.array(labels))
    if np.square(vectors.mean(axis=0)).sum() > ONE_VOICE:
        return [0] * len(vectors)
    vectors, sizes = vectors - vectors.mean(axis=0), np.bincount(classes)[:, None]
    vectors = unit_length(vectors - (centres_of(vectors, classes) * sizes / (sizes + FEW))[classes])
    linked = vectors[:: 1 + len(vectors) // MOST_LINKED]
    distances = pdist(linked, "sqeuclidean") / 2  # between unit vectors, this is the cosine distance
    groups = numbered(fcluster(linkage(distances, "average"), APART, "distance"))
    return (groups if len(linked) == len(vectors) else nearest(vectors, centres_of(linked, groups))).tolist()
