"""Lays short, overlapping windows over a recording's speech, each with its voice's vector."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..speech import STEP, STEP_SECONDS
from .encoder import BANDS, HOP, WINDOW, SpeakerEncoder

FRAMES_A_STEP = STEP / HOP
PHRASE_PAUSE = 0.15  # seconds; a phrase is speech with no such pause
LENGTH, STRIDE = round(WINDOW / FRAMES_A_STEP), 8  # steps: 1.6 s, four times a second
FIRST_HIGH_BAND, NO_HIGHS = 33, 3e-5  # a telephone leaves less than this share of the power above 4.3 kHz
LARGEST_SAMPLE = 1500  # so that clustering takes no more time or memory in a long recording


class Windows(NamedTuple):
    spans: np.ndarray  # (windows, 2): the first step, and the one past the last
    vectors: np.ndarray  # (windows, 256)
    seconds: np.ndarray  # of speech that each stands for; windows that overlap share theirs
    decibels: np.ndarray
    is_telephone: bool = False

    def even_sample(self) -> np.ndarray:
        """The indices of windows that stand for equal shares of the speech. One may come several times."""
        worth = np.cumsum(self.seconds * np.diff(self.spans)[:, 0])  # a short window says little
        size = min(LARGEST_SAMPLE, 2 * len(worth))
        return np.searchsorted(worth, (np.arange(size) + 0.5) / size * worth[-1])


def windows_over(
    phrases: list[list[int]],
    frames: Tensor,
    encoder: SpeakerEncoder,
    on_batch: Callable[[], object] = lambda: None,
    stride: int = STRIDE,
) -> Windows:
    """No window crosses a pause, since the speaker may change there."""
    spans, seconds = [], []
    for first, past in phrases:
        length = min(LENGTH, past - first)
        starts = np.linspace(first, past - length, 1 + math.ceil((past - first - length) / stride)).round()
        spans += [(int(start), int(start) + length) for start in starts]
        seconds += [(past - first) * STEP_SECONDS / len(starts)] * len(starts)
    places = (np.array(spans) * FRAMES_A_STEP).astype(int)
    spectra = np.fromiter((frames[first:past].float().mean(dim=0).numpy() for first, past in places), (float, BANDS))
    decibels = 10 * np.log10(spectra.mean(axis=1) + 1e-12)
    is_telephone = spectra[:, FIRST_HIGH_BAND:].sum() < NO_HIGHS * spectra.sum()
    return Windows(np.array(spans), encoder(frames, places, on_batch), np.array(seconds), decibels, is_telephone)
