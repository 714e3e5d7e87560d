"""Names a stretch of a recording, and finds the recordings in a folder."""

import io
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..errors import InputError
from ..files.caching import cached_until_changed

SAMPLE_RATE = 16_000
LONGEST_CLIP = 120.0  # seconds
RECORDING_KEYS = ("bytes", "path", "array", "raw")  # of a dict that holds a recording
HEADERLESS_FORMATS = {  # FFmpeg's name for each
    **dict.fromkeys((".ulaw", ".mulaw", ".ul", ".pcmu"), "mulaw"),
    **dict.fromkeys((".alaw", ".pcma"), "alaw"),
    **{f".{name}": name for name in ("gsm", "g722")},
}
SOUND_SUFFIXES = (
    *(".wav", ".mp3", ".flac", ".opus", ".oga", ".m4a", ".m4b", ".aac", ".aif", ".aiff", ".aifc", ".wma", ".amr"),
    *(".sph", ".caf", ".w64", ".mka", ".weba", ".ac3", ".mp2", ".ulaw", ".mulaw", ".alaw", ".pcmu", ".pcma", ".gsm"),
    ".g722",
)
MEDIA_SUFFIXES = (
    *SOUND_SUFFIXES,
    ".ogg",
    *(".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mpg", ".mpeg", ".3gp", ".wmv", ".flv", ".mts", ".m2ts"),
    *(".ogv", ".vob", ".mxf", ".asf"),
)
# These endings are also those of web addresses and programs, so a sentence may have them.
SHORT_MEDIA_NAME = re.compile(r"(?:.*[/\\])?[^\s./\\]+\.(?:au|ts|ul)", re.IGNORECASE)
# A folder may hold thousands of these, and the decoder need not try each.
DATA_SUFFIXES = (".txt", ".csv", ".json", ".vtt", ".srt", ".rttm", ".npy", ".npz", ".pkl", ".jpg", ".png")
SYSTEM_FILE = re.compile(r"\._.*|\.DS_Store|Thumbs\.db|desktop\.ini|__MACOSX|\..*\.(?:unfinished|lock)", re.IGNORECASE)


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


class FolderContents(NamedTuple):
    recordings: list[Path]
    left_out: dict[str, list[Path]]  # for each reason


def is_media_file(name: str | Path) -> bool:
    """By its name alone."""
    return str(name).lower().endswith(MEDIA_SUFFIXES) or SHORT_MEDIA_NAME.fullmatch(str(name)[-255:]) is not None


def is_recording(file: Path) -> bool:
    """The decoder decides, but a damaged file with a recording's name counts, so that its fault is reported."""
    if file.name.lower().endswith(MEDIA_SUFFIXES):
        return True
    if file.name.lower().endswith(DATA_SUFFIXES) or not file.is_file():
        return False
    return _can_decode(file)


@cached_until_changed
def _can_decode(file: Path) -> bool:
    try:
        from .containers import can_decode
    except ImportError:  # folders of features are read without the media extra
        return is_media_file(file)
    return can_decode(file)


def media_files_in(folder: Path) -> list[Path]:
    """The recordings at any depth, each once."""
    return contents_of(folder).recordings


def contents_of(folder: Path) -> FolderContents:
    """Links are followed last, so that a file that is there twice goes by its real name."""
    recordings, left_out, seen = [], defaultdict(list), set()
    root = folder.resolve()
    waiting = [(0, folder, root)]  # each with the count of links that lead to it, and its real path
    while waiting:
        links, path, real = heappop(waiting)
        if path != folder and path.name.startswith("."):
            left_out["hidden"].append(path)
        elif real in seen or real in root.parents:
            left_out["a link to what is already read"].append(path)
        elif path.is_dir():
            seen.add(real)
            try:
                for entry in (entry for entry in path.iterdir() if not SYSTEM_FILE.fullmatch(entry.name)):
                    is_link = entry.is_symlink() or entry.is_junction()
                    heappush(waiting, (links + is_link, entry, entry.resolve() if is_link else real / entry.name))
            except PermissionError:
                left_out["not readable"].append(path)
        elif is_recording(path):
            seen.add(real)
            recordings.append(path)
        else:
            left_out["not a recording" if path.exists() else "a broken link"].append(path)
    return FolderContents(sorted(recordings), dict(left_out))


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
