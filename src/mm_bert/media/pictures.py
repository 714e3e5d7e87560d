"""Reads a recording's pictures, as a player shows them."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from threading import Lock
from typing import Any

import numpy as np
import torch
from av.filter import Graph

from .containers import default_stream, frames_of, opened
from .decoding import duration_of
from .recording import Recording, Waveform

TALLEST_PICTURE = 480
HDR_TRANSFERS = (16, 18)  # PQ and HLG, in FFmpeg's numbering


def has_pictures(recording: Recording) -> bool:
    if isinstance(recording.source, Waveform):
        return False
    with opened(recording.source) as container:
        return default_stream(container.streams.video) is not None


def pictures(recording: Recording, rate: float) -> Iterator[np.ndarray]:
    """The upright RGB picture on show in the middle of each 1 / `rate` seconds. A sound file has none."""
    if isinstance(recording.source, Waveform):
        return
    duration = duration_of(recording)
    moments = iter(recording.start + np.minimum(np.arange(0.5, max(duration * rate, 0.6)) / rate, duration))
    pixel_aspects = []

    def prepare(stream: Any) -> None:
        # A thread that has one of torch's is a worker among several.
        stream.cctx.thread_type = "AUTO" if torch.get_num_threads() > 1 else "NONE"
        pixel_aspects.append(stream.sample_aspect_ratio or 1)

    moment, shown, to_rgb = next(moments), None, None
    for time, frame in chain(frames_of(recording, "video", prepare), [(math.inf, None)]):
        while shown is not None and time > moment:
            to_rgb = to_rgb or _converter(shown, pixel_aspects[-1])
            yield _upright(to_rgb(shown), shown)
            if (moment := next(moments, math.inf)) == math.inf:
                return
        shown = frame


def _converter(first: Any, pixel_aspect: Any) -> Callable[[Any], np.ndarray]:
    def size_of(frame: Any) -> dict[str, int]:
        scale = min(1, TALLEST_PICTURE / min(frame.width, frame.height))
        return {"width": round(frame.width * pixel_aspect * scale), "height": round(frame.height * scale)}

    if first.color_trc not in HDR_TRANSFERS:
        return lambda frame: frame.to_ndarray(format="rgb24", interpolation="AREA", **size_of(frame))
    return _tone_mapper((first.width, first.height), first.format.name, first.time_base, **size_of(first))


@lru_cache(maxsize=4)
def _tone_mapper(
    size: tuple[int, int], format: str, time_base: Fraction, width: int, height: int
) -> Callable[[Any], np.ndarray]:
    """FFmpeg takes seconds to work out its table of colours, so the clips of an HDR video share one filter."""
    graph, lock = Graph(), Lock()
    source = graph.add_buffer(width=size[0], height=size[1], format=format, time_base=time_base)
    mapping = f"w={width}:h={height}:out_transfer=bt709:out_primaries=bt709:intent=perceptual"
    graph.link_nodes(source, graph.add("scale", mapping), graph.add("format", "rgb24"), graph.add("buffersink"))

    def in_normal_range(frame: Any) -> np.ndarray:
        with lock:
            graph.vpush(frame)
            return graph.vpull().to_ndarray()

    return in_normal_range


def _upright(picture: np.ndarray, frame: Any) -> np.ndarray:
    """The display matrix takes (x, y) to (ax + cy, bx + dy): a turn, a mirror, or both."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return picture
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
    across, down = (a, d) if abs(a) >= abs(b) else (c, b)
    turned = picture if abs(a) >= abs(b) else picture.swapaxes(0, 1)
    return np.ascontiguousarray(turned[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1])
