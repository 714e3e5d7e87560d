"""Names a stretch of a recording."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..models.errors import InputError

SAMPLE_RATE = 16_000
LONGEST_CLIP = 120.0  # seconds
SOUND_SUFFIXES = (".wav", ".mp3", ".flac", ".opus", ".oga", ".m4a", ".aac", ".aif", ".aiff", ".wma", ".amr")
MEDIA_SUFFIXES = (
    *SOUND_SUFFIXES,
    ".ogg",
    *(".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mpg", ".mpeg", ".3gp", ".wmv", ".flv", ".mts"),
)


@dataclass(frozen=True, eq=False)
class Waveform:
    samples: np.ndarray  # (channels, length), float32
    rate: int


@dataclass(frozen=True)
class Recording:
    source: Path | Waveform
    start: float = 0.0  # seconds
    end: float | None = None
    channel: int | None = None  # from 0; None mixes them

    def __post_init__(self) -> None:
        if not self.start >= 0 or not (self.end is None or self.end > self.start):
            raise InputError(f"{self} needs a start of at least 0 and a later end, not {self.start} and {self.end}.")

    def __str__(self) -> str:
        return str(self.source) if isinstance(self.source, Path) else "the waveform"


def is_media_file(name: str | Path) -> bool:
    return str(name).lower().endswith(MEDIA_SUFFIXES)


def as_waveform(samples: object, rate: object) -> Waveform:
    """Mono, or channels along the shorter axis; floats from -1 to 1, or signed integers."""
    array = np.asarray(samples)
    if not isinstance(rate, int | np.integer) or not 1000 <= rate <= 768_000:
        raise InputError(f"A waveform needs its 'sampling_rate' as a whole number of Hz, not {rate!r}.")
    if array.ndim not in (1, 2) or array.dtype.kind not in "fi" or not np.isfinite(array).all():
        raise InputError("A waveform must be an array of finite numbers, with an axis for channels if it has several.")
    if array.dtype.kind == "i":
        array = array / (2.0**31 if array.dtype == np.int32 else 2.0**15)
    if np.abs(array).max(initial=0) > 4:
        raise InputError("A waveform's samples must be floats from -1 to 1, or int16 or int32. Scale them.")
    array = np.atleast_2d(array.T if array.ndim == 2 and array.shape[0] > array.shape[1] else array)
    return Waveform(array.astype(np.float32, copy=False), int(rate))
