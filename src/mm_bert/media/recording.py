"""Names a stretch of a recording."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import InputError

SAMPLE_RATE = 16_000
LONGEST_CLIP = 120.0  # seconds
RECORDING_KEYS = ("bytes", "path", "array", "raw")  # of a dict that holds a recording
SOUND_SUFFIXES = (".wav", ".mp3", ".flac", ".opus", ".oga", ".m4a", ".aac", ".aif", ".aiff", ".wma", ".amr")
MEDIA_SUFFIXES = (
    *SOUND_SUFFIXES,
    ".ogg",
    *(".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mpg", ".mpeg", ".3gp", ".wmv", ".flv", ".mts", ".m2ts"),
)


@dataclass(frozen=True, eq=False)
class Waveform:
    samples: np.ndarray  # (channels, length), float32
    rate: int


@dataclass(frozen=True, eq=False)
class FileInMemory:
    content: bytes
    name: str


@dataclass(frozen=True)
class Recording:
    source: Path | Waveform | FileInMemory
    start: float = 0.0  # seconds
    end: float | None = None
    channel: int | None = None  # from 0; None mixes them

    def __post_init__(self) -> None:
        if not self.start >= 0 or not (self.end is None or self.end > self.start):
            raise InputError(f"{self} needs a start of at least 0 and a later end, not {self.start} and {self.end}.")

    def __str__(self) -> str:
        if isinstance(self.source, Waveform):
            return "the waveform"
        return str(self.source) if isinstance(self.source, Path) else self.source.name

    @property
    def file(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def may_have_pictures(self) -> bool:
        return not isinstance(self.source, Waveform) and not str(self).lower().endswith(SOUND_SUFFIXES)

    def open(self) -> BinaryIO:
        """The bytes by which it is known."""
        if isinstance(self.source, Waveform):
            return io.BytesIO(str(self.source.rate).encode() + self.source.samples.tobytes())
        return self.source.open("rb") if isinstance(self.source, Path) else io.BytesIO(self.source.content)


def is_media_file(name: str | Path) -> bool:
    return str(name).lower().endswith(MEDIA_SUFFIXES)


def media_files_in(folder: Path) -> list[Path]:
    """At any depth. Hidden files are left out, such as the ._ files that a Mac leaves on other disks."""
    files = (file for file in folder.rglob("*") if is_media_file(file) and not file.is_dir())
    return sorted(file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts))


def held_source(value: Any) -> Waveform | FileInMemory | None:
    """The recording that a value of an `Audio` column holds, decoded or not. None if it only names a file."""
    if not isinstance(value, Mapping):
        return None
    if value.keys() & {"raw", "array"}:
        return as_waveform(value.get("raw", value.get("array")), value.get("sampling_rate"))
    return FileInMemory(value["bytes"], value.get("path") or "the recording") if value.get("bytes") else None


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
