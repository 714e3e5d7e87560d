"""Tells the two speakers of a stereo call apart by their channels, which is surer than by their voices."""

import numpy as np

from ..decoding import channel_count, channel_powers
from ..recording import Recording
from ..speech import STEP_SECONDS

DOMINANT = 0.97  # of the energy, which is 15 dB over the other side
LEAST_SECONDS = 0.5  # for which each side must dominate
LEAST_SHARE = 0.6  # of the speech, in which either must; the rest may be overlap
WEIGHT = 0.3  # makes a side's lead as large as a clear voice's


def scores_by_side(recording: Recording, is_spoken: np.ndarray) -> np.ndarray | None:
    """(steps, 2), by each side's share of the sound. None unless each channel has a speaker of its own."""
    if channel_count(recording) != 2:
        return None
    powers = channel_powers(recording, len(is_spoken), STEP_SECONDS) + 1e-12
    shares = powers / powers.sum(axis=1, keepdims=True)
    dominant = (shares[is_spoken] > DOMINANT).sum(axis=0)
    if dominant.min() * STEP_SECONDS < LEAST_SECONDS or dominant.sum() < LEAST_SHARE * is_spoken.sum():
        return None
    return WEIGHT * shares
