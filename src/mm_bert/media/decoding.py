"""Reads a recording's sound, a little at a time."""

import math
from collections.abc import Iterator
from itertools import batched, chain, groupby

import av
import numpy as np

from ..errors import InputError
from .containers import default_stream, frames_of, missing_share, opened, total_seconds
from .recording import SAMPLE_RATE, Recording, Waveform

FRAMES_AT_ONCE = 32  # a codec's frames last about 20 ms, too little to be worth a call each
SHORTEST_STRETCH = 0.005  # seconds; times are reported to the millisecond
HARMLESS_LOSS = 0.01  # of a file's stated size; some programs count the header wrongly
# Speech is in the centre of surround sound. The other channels get a quarter each.
SURROUND_WEIGHTS = {"FC": 1.0, "FL": 0.5, "FR": 0.5, "LFE": 0.0}


def duration_of(recording: Recording) -> float:
    """The seconds from the recording's start to its end."""
    if isinstance(recording.source, Waveform):
        total = recording.source.samples.shape[1] / recording.source.rate
    else:
        total = total_seconds(recording.source)
    if recording.start >= total:
        raise InputError(f"{recording} lasts {total:.1f} s, so it has nothing from {recording.start:g} s on.")
    if recording.end is not None and recording.end > 1.05 * total + 1:
        raise InputError(f"{recording} lasts {total:.1f} s, but the end is {recording.end:g}. Times are in seconds.")
    duration = min(total, recording.end or total) - recording.start
    if duration < SHORTEST_STRETCH:
        raise InputError(
            f"{recording} has only {1000 * duration:.2g} ms from {recording.start:g} s on, which is too little to "
            "score. Times are in seconds."
        )
    return duration


def cut_short(recording: Recording) -> str | None:
    """Says so if a part of the file that would have been read is missing."""
    if isinstance(recording.source, Waveform) or (missing := missing_share(recording.source)) <= HARMLESS_LOSS:
        return None
    total = total_seconds(recording.source)
    if recording.end is not None and recording.end <= total:
        return None
    return f"The file is cut short: {missing:.0%} of the length that it states is missing. The rest was used."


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
    for (start, rate, names), stretches in groupby(_stretches(recording), key=lambda stretch: stretch[:3]):
        resampler, position = av.AudioResampler("flt", "mono", SAMPLE_RATE), round(start * SAMPLE_RATE)
        for frame in chain(_mono_frames((samples for *_, samples in stretches), rate, names, recording), [None]):
            for block in resampler.resample(frame):
                yield position, block.to_ndarray()[0]
                position += block.samples


def _mono_frames(
    stretches: Iterator[np.ndarray], rate: int, names: tuple[str, ...], recording: Recording
) -> Iterator[av.AudioFrame]:
    for some in batched(stretches, FRAMES_AT_ONCE, strict=False):
        samples, channel = _as_floats(np.concatenate(some, axis=1)), recording.channel
        if channel is not None and not 0 <= channel < len(samples):
            raise InputError(f"{recording} has no channel {channel}: it has {len(samples)}, counted from 0.")
        mono = _mixed(samples, names) if channel is None else samples[channel]
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(mono[None], np.float32), "flt", "mono")
        frame.sample_rate = rate
        yield frame


def _as_floats(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        return samples
    return samples / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")


def _mixed(samples: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    if len(samples) > 2 and "FC" in names:
        return np.array([SURROUND_WEIGHTS.get(name, 0.25) for name in names], np.float32) @ samples
    # A microphone or a cable that is wired backwards gives two channels that cancel.
    if len(samples) == 2 and 4 * (samples[0] @ samples[1]) < -np.square(samples).sum():
        return (samples[0] - samples[1]) / 2
    return samples.mean(axis=0)


def channel_count(recording: Recording) -> int:
    if isinstance(recording.source, Waveform):
        return len(recording.source.samples)
    with opened(recording.source) as container:
        stream = default_stream(container.streams.audio)
        return 0 if stream is None else stream.cctx.layout.nb_channels


def channel_powers(recording: Recording, steps: int, step_seconds: float) -> np.ndarray:
    """(steps, 2): the energy of the first and the last channel in each step."""
    powers, position, run = np.zeros((steps, 2), np.float32), 0, None
    for some in batched(_stretches(recording), FRAMES_AT_ONCE, strict=False):
        for (start, rate), same_run in groupby(some, key=lambda stretch: stretch[:2]):
            samples = np.concatenate([samples[[0, -1]] for *_, samples in same_run], axis=1)
            position, run = position if run == start else 0, start
            times = start - recording.start + (position + np.arange(samples.shape[1])) / rate
            position += samples.shape[1]
            places = (times // step_seconds).astype(int)
            if places[0] >= steps:
                return powers
            is_wanted = (places >= 0) & (places < steps)
            first = max(0, places[0])
            for side, sound in enumerate(np.nan_to_num(_as_floats(samples)[:, is_wanted], posinf=0, neginf=0)):
                sums = np.bincount(places[is_wanted] - first, np.square(sound))
                powers[first : first + len(sums), side] += sums
    return powers


def _stretches(recording: Recording) -> Iterator[tuple[float, int, tuple[str, ...], np.ndarray]]:
    """(channels, length) samples, each with the time at which its unbroken run began, its rate and its layout."""
    source = recording.source
    if isinstance(source, Waveform):
        second = int(recording.start)
        for at in range(second * source.rate, source.samples.shape[1], 4096):
            yield second, source.rate, (), source.samples[:, at : at + 4096]
        return
    run_start, expected, form = 0.0, math.inf, None
    names: tuple[str, ...] = ()
    for time, frame in frames_of(recording, "audio"):
        rate, channels = frame.sample_rate, frame.layout.nb_channels
        # Timestamps are rounded, so samples are counted, and a timestamp is believed only after a real jump.
        if abs(time - expected) > 0.1 or form != (rate, channels, frame.format.name):
            run_start, expected, form = time, time, (rate, channels, frame.format.name)
            names = tuple(channel.name for channel in frame.layout.channels)
        expected += frame.samples / rate
        samples = frame.to_ndarray()
        yield run_start, rate, names, samples if frame.format.is_planar else samples.reshape(-1, channels).T
