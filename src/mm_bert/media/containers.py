"""Opens a local file with PyAV, and reads its clock and its frames as ffmpeg would."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av

from ..errors import InputError
from ..failed_downloads import refuse_failed_download
from ..typed_values import as_seconds
from .recording import FileInMemory, Recording

# FFmpeg also has formats that are lists of other files and URLs. These hold only their own data.
CONTAINERS = "wav,w64,mp3,flac,ogg,mov,matroska,avi,aac,aiff,asf,amr,mpeg,mpegts,flv,caf"
ESTIMATED_DURATIONS = ("mp3", "aac", "mpeg", "mpegts", "amr")
RUN_UPS = (0.5, 4.0, 32.0, math.inf)  # seconds; a decoder must settle, and some seeks land after the keyframe
LATE_CLOCK = 1.0  # seconds; past this, formats differ in whether their duration counts from 0
MOST_BAD_PACKETS = 0.1

Source = Path | FileInMemory


@contextmanager
def opened(source: Source) -> Iterator[Any]:
    if isinstance(source, Path):
        if not source.is_file():
            raise InputError(f"There is no file {source}. Only local files are opened.")
        refuse_failed_download(source)
    options = {"protocol_whitelist": "file", "format_whitelist": CONTAINERS}
    try:
        file = f"file:{source}" if isinstance(source, Path) else io.BytesIO(source.content)
        with av.open(file, "r", container_options=options) as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{Recording(source)} is damaged, or is not a recording ({error.strerror}).") from error


def default_stream(streams: Any) -> Any:
    """The track that a player would choose, or None. A cover picture is no track."""
    flags = av.stream.Disposition
    tracks = [stream for stream in streams if not stream.disposition & flags.attached_pic]
    return next((stream for stream in tracks if stream.disposition & flags.default), tracks[0] if tracks else None)


def total_seconds(source: Source) -> float:
    if isinstance(source, Path) and source.is_file():
        status = source.stat()
        return _total_of_file(source, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _total(source)


@lru_cache(maxsize=256)
def _total_of_file(file: Path, *status: int) -> float:
    return _total(file)


def _total(source: Source) -> float:
    with opened(source) as container:
        if _has_true_header(container):
            return container.duration / av.time_base
        packets = (packet for packet in container.demux() if packet.pts is not None)
        ends = (float((packet.pts + (packet.duration or 0)) * packet.time_base) for packet in packets)
        return max(ends, default=0.0) - _origin(container)


def _has_true_header(container: Any) -> bool:
    """A browser's WebM states no duration at all."""
    is_stated = bool(container.duration) and container.format.name not in ESTIMATED_DURATIONS
    return is_stated and _origin(container) < LATE_CLOCK


def _origin(container: Any) -> float:
    return (container.start_time or 0) / av.time_base


def frames_of(container: Any, stream: Any, recording: Recording) -> Iterator[tuple[float, Any]]:
    """Decoded frames from a little before the start, with their times from the beginning of the file."""
    origin, time = _origin(container), 0.0
    for frame in _from_before(container, stream, recording, origin):
        time = time if frame.time is None else frame.time - origin
        yield time, frame
        time += float((frame.duration or 0) * stream.time_base)
    # Only of sound, since a still picture may be shown for long.
    if stream.type == "audio" and _has_true_header(container):
        stated = min(_stated_seconds(stream, origin), container.duration / av.time_base)
        if time < 0.95 * stated - 1 and recording.start < stated:
            raise InputError(f"{recording} is truncated: its sound stops at {time:.1f} of {stated:.1f} s.")


def _stated_seconds(stream: Any, origin: float) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    with suppress(InputError):  # WebM states it in a tag, in which other programs write anything
        return (as_seconds(stream.metadata.get("DURATION"), "") or 0) - origin
    return 0.0


def _from_before(container: Any, stream: Any, recording: Recording, origin: float) -> Iterator[Any]:
    if recording.start <= RUN_UPS[0]:
        return _decoded(container, stream, recording)
    for run_up in RUN_UPS:
        container.seek(int((origin + max(recording.start - run_up, -1)) / stream.time_base), stream=stream)
        frames = _decoded(container, stream, recording)
        first = list(islice(frames, 1))
        if run_up > recording.start or (first and (first[0].time or 0) - origin <= recording.start):
            break
    return chain(first, frames)


def _decoded(container: Any, stream: Any, recording: Recording) -> Iterator[Any]:
    """A stray bad packet is skipped, as where two files were joined. So are all between a seek and a keyframe."""
    bad, is_counting = 0, recording.start <= RUN_UPS[0]
    for count, packet in enumerate(container.demux(stream), start=1):
        try:
            for frame in packet.decode():
                is_counting = True
                yield frame
        except av.InvalidDataError as error:
            bad += is_counting
            if bad > 5 + MOST_BAD_PACKETS * count:
                raise InputError(f"{recording} is damaged: {bad} of {count} packets cannot be decoded.") from error
