"""Reads sound and pictures from a local file, a little at a time, with PyAV."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from ..errors import InputError
from ..failed_downloads import refuse_failed_download
from ..typed_values import as_seconds
from .recording import SAMPLE_RATE, FileInMemory, Recording, Waveform

# FFmpeg also has formats that are lists of other files and URLs. These hold only their own data.
CONTAINERS = "wav,w64,mp3,flac,ogg,mov,matroska,avi,aac,aiff,asf,amr,mpeg,mpegts,flv,caf"
RUN_UP = 0.5  # seconds; a decoder needs a few frames to settle after a seek
TALLEST_PICTURE = 480
FRAMES_AT_ONCE = 32  # a codec's frames last about 20 ms, too little to be worth a call each


@contextmanager
def _opened(source: Path | FileInMemory) -> Iterator[Any]:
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


def duration_of(recording: Recording) -> float:
    """The seconds from the recording's start to its end, by the file's header where it has one."""
    if isinstance(recording.source, Waveform):
        total = recording.source.samples.shape[1] / recording.source.rate
    else:
        with _opened(recording.source) as container:
            # A browser's WebM states no duration.
            packets = (packet for packet in container.demux() if packet.pts is not None)
            ends = (float((packet.pts + (packet.duration or 0)) * packet.time_base) for packet in packets)
            total = container.duration / av.time_base if container.duration else max(ends, default=0.0)
    if recording.start >= total:
        raise InputError(f"{recording} lasts {total:.1f} s, so it has nothing from {recording.start:g} s on.")
    if recording.end is not None and recording.end > 1.05 * total + 1:
        raise InputError(f"{recording} lasts {total:.1f} s, but the end is {recording.end:g}. Times are in seconds.")
    return min(total, recording.end or total) - recording.start


def read_sound(recording: Recording) -> np.ndarray:
    """Mono float32 at 16 kHz. It is empty if the file has no sound."""
    return np.concatenate([np.zeros(0, np.float32), *sound_blocks(recording)])


def sound_blocks(recording: Recording) -> Iterator[np.ndarray]:
    first, past = round(recording.start * SAMPLE_RATE), (recording.end or math.inf) * SAMPLE_RATE
    covered = first
    for position, block in _resampled(recording):
        if position >= past:
            return
        if position > covered:  # sound that starts late, or has gaps, stays in step with the pictures
            yield from (
                np.zeros(min(SAMPLE_RATE, position - at), np.float32) for at in range(covered, position, SAMPLE_RATE)
            )
            covered = position
        if len(wanted := block[covered - position : int(min(past - position, len(block)))]):
            covered += len(wanted)
            yield np.nan_to_num(wanted, posinf=0, neginf=0)


def _resampled(recording: Recording) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks of 16 kHz sound, each with the index of its first sample."""
    for (start, rate), stretches in groupby(_stretches(recording), key=lambda stretch: stretch[:2]):
        resampler, position = av.AudioResampler("flt", "mono", SAMPLE_RATE), round(start * SAMPLE_RATE)
        for frame in chain(_mono_frames((samples for *_, samples in stretches), rate, recording), [None]):
            for block in resampler.resample(frame):
                yield position, block.to_ndarray()[0]
                position += block.samples


def _mono_frames(stretches: Iterator[np.ndarray], rate: int, recording: Recording) -> Iterator[av.AudioFrame]:
    while some := list(islice(stretches, FRAMES_AT_ONCE)):
        samples, channel = np.concatenate(some, axis=1), recording.channel
        if channel is not None and not 0 <= channel < len(samples):
            raise InputError(f"{recording} has no channel {channel}: it has {len(samples)}, counted from 0.")
        if samples.dtype.kind != "f":
            samples = samples / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
        mono = samples.mean(axis=0) if channel is None else samples[channel]
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(mono[None], np.float32), "flt", "mono")
        frame.sample_rate = rate
        yield frame


def _stretches(recording: Recording) -> Iterator[tuple[float, int, np.ndarray]]:
    """(channels, length) samples, each with the time at which its unbroken run began, and its rate."""
    source = recording.source
    if isinstance(source, Waveform):
        second = int(recording.start)
        for at in range(second * source.rate, source.samples.shape[1], 4096):
            yield second, source.rate, source.samples[:, at : at + 4096]
        return
    with _opened(source) as container:
        if not container.streams.audio:
            return
        run_start, expected, form = 0.0, math.inf, None
        for time, frame in _frames(container, container.streams.audio[0], recording):
            rate, channels = frame.sample_rate, frame.layout.nb_channels
            # Timestamps are rounded, so samples are counted, and a timestamp is believed only after a real jump.
            if abs(time - expected) > 0.1 or form != (rate, channels):
                run_start, expected, form = time, time, (rate, channels)
            expected += frame.samples / rate
            samples = frame.to_ndarray()
            yield run_start, rate, samples if frame.format.is_planar else samples.reshape(-1, channels).T


def pictures(recording: Recording, rate: float) -> Iterator[np.ndarray]:
    """The upright RGB picture on show in the middle of each 1 / `rate` seconds. A sound file has none."""
    if isinstance(recording.source, Waveform):
        return
    duration = duration_of(recording)
    moments = iter(recording.start + np.minimum(np.arange(0.5, max(duration * rate, 0.6)) / rate, duration))
    with _opened(recording.source) as container:
        if (stream := _video_stream(container)) is None:
            return
        stream.thread_type = "AUTO"
        moment, shown = next(moments), None
        for time, frame in chain(_frames(container, stream, recording), [(math.inf, None)]):
            while shown is not None and time > moment:
                yield _upright(shown, stream.sample_aspect_ratio or 1)
                if (moment := next(moments, math.inf)) == math.inf:
                    return
            shown = frame


def has_pictures(recording: Recording) -> bool:
    if isinstance(recording.source, Waveform):
        return False
    with _opened(recording.source) as container:
        return _video_stream(container) is not None


def _video_stream(container: Any) -> Any:
    is_cover = av.stream.Disposition.attached_pic
    return next((stream for stream in container.streams.video if not stream.disposition & is_cover), None)


def _upright(frame: Any, pixel_aspect: Any) -> np.ndarray:
    scale = min(1, TALLEST_PICTURE / min(frame.width, frame.height))
    size = {"width": round(frame.width * pixel_aspect * scale), "height": round(frame.height * scale)}
    picture = frame.to_ndarray(format="rgb24", interpolation="AREA", **size)
    return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))


def _frames(container: Any, stream: Any, recording: Recording) -> Iterator[tuple[float, Any]]:
    """Decoded frames from a little before the start, with their times from the beginning of the file."""
    origin = (container.start_time or 0) / av.time_base
    if recording.start > RUN_UP:
        container.seek(int((origin + recording.start - RUN_UP) / stream.time_base), stream=stream)
    time = 0.0
    for frame in container.decode(stream):
        time = time if frame.time is None else frame.time - origin
        yield time, frame
        time += float((frame.duration or 0) * stream.time_base)
    # MP3 and AAC files may only estimate their length, and a still picture may be shown for long.
    if stream.type == "audio" and container.format.name not in ("mp3", "aac"):
        tagged = as_seconds(stream.metadata.get("DURATION"), f"The duration of {recording}")  # as WebM states it
        stated = float(stream.duration * stream.time_base) if stream.duration else (tagged or 0) - origin
        if time < 0.95 * stated - 1 and recording.start < stated:
            raise InputError(f"{recording} is truncated: its sound stops at {time:.1f} of {stated:.1f} s.")
