"""A few seconds of sound that a page can hold and play with no other file."""

import base64
import io

import av

from ..media.decoding import read_sound
from ..media.recording import SAMPLE_RATE, Recording

BIT_RATE = 32_000  # 20 s take 80 kB


def as_data_url(recording: Recording) -> str | None:
    """As MP3, which every browser plays. None if the recording has no sound."""
    if not len(sound := read_sound(recording)):
        return None
    frame = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
    frame.sample_rate = SAMPLE_RATE
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("mp3", rate=SAMPLE_RATE, layout="mono", bit_rate=BIT_RATE)
        container.mux(stream.encode(frame) + stream.encode(None))
    return f"data:audio/mpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
