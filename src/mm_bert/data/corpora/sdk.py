"""Conventions that the research formats inherit from CMU's SDK."""

import re
from typing import Any

import numpy as np

from ...errors import InputError

PAUSE = "sp"
SEGMENT_ID = re.compile(r"(.+)\[(\d+)\]")  # the video, and the row of its labels from 0
MOSEI_VISION_WIDTH = 35


def sentiment_of(label: Any, clip_id: str) -> float:
    """MOSEI follows the sentiment with six emotions."""
    values = np.asarray(label).ravel()
    if len(values) not in (1, 7) or values.dtype.kind not in "fiu":
        raise InputError(f"The label of clip {clip_id!r} must be one number, or MOSEI's seven, not {label!r}.")
    # Widened as it stands, float32's 2.4 would become 2.4000000953674316.
    return float(str(values[0]))


def mosi_clip_id(segment_id: str) -> str:
    """MOSI's transcripts, and so label.csv, count a video's clips from 1."""
    match = SEGMENT_ID.fullmatch(segment_id)
    return f"{match[1]}_{int(match[2]) + 1}" if match else segment_id
