"""Opens a local file with PyAV, and reads its clock and its frames as ffmpeg would."""

import io
import math
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice, pairwise
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import av

from ..errors import InputError
from ..files.caching import cached_until_changed
from ..files.typed_values import as_seconds
from ..libraries.failed_downloads import refuse_failed_download
from .joined_files import Content, seams_of
from .recording import HEADERLESS_FORMATS, FileInMemory, Recording

# FFmpeg also has formats that are lists of other files and URLs. These hold only their own data.
CONTAINERS = (
    "wav,w64,mp3,flac,ogg,mov,matroska,avi,aac,aiff,asf,amr,mpeg,mpegts,flv,caf,au,nistsphere,ac3,eac3,dts,loas,"
    "truehd,wv,ape,tta,tak,shn,mpc,mpc8,dsf,voc,ircam,sox,dss,qcp,oma,xwma,rm,mxf,nut,dv,wtv,ivf"
)
ESTIMATED_DURATIONS = ("mp3", "aac", "mpeg", "mpegts", "amr", "ac3", "eac3", "dts", "loas", "truehd")
TELEPHONE_RATE = "8000"  # Hz
RUN_UPS = (0.5, 4.0, 32.0, math.inf)  # seconds; a decoder must settle, and some seeks land after the keyframe
LATE_CLOCK = 1.0  # seconds; past this, formats differ in whether their duration counts from 0
MOST_BAD_PACKETS = 0.1
MOST_PIECES = 2000  # each must be opened
SCRAP = 4096  # bytes; a stream that was stopped as its next piece began ends in a header with no sound
UNSTATED_SIZES = range(2**31 - 2**20, 2**31 + 2**20), range(2**32 - 2**20, 2**32 + 9)  # as a live recorder writes

Source = Path | FileInMemory
ByteRange = tuple[int, int]


class Piece(NamedTuple):
    """One of the recordings that were joined into a file. Most files are one piece."""

    place: ByteRange | None  # None for the whole file
    seconds: float


_pieces_in_memory: WeakKeyDictionary[FileInMemory, list[Piece]] = WeakKeyDictionary()


@contextmanager
def opened(source: Source, place: ByteRange | None = None) -> Iterator[Any]:
    file: Any
    if isinstance(source, Path):
        if not source.is_file():
            raise InputError(f"There is no file {source}. Only local files are opened.")
        refuse_failed_download(source)
        file = f"file:{source}" if place is None else f"subfile,,start,{place[0]},end,{place[1]},,:file:{source}"
    else:
        file = io.BytesIO(source.content if place is None else source.content[place[0] : place[1]])
    headerless = _headerless_format(source)
    options = {"protocol_whitelist": "file,subfile", "format_whitelist": headerless or CONTAINERS}
    if headerless in ("mulaw", "alaw"):
        options["sample_rate"] = TELEPHONE_RATE
    try:
        with av.open(file, "r", format=headerless, container_options=options) as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{Recording(source)} is damaged, or is not a recording ({error.strerror}).") from error


def _headerless_format(source: Source) -> str | None:
    """Telephone systems save bare samples, which only the file's ending describes. Some add a header all the same."""
    if (named := HEADERLESS_FORMATS.get(PurePath(source.name).suffix.lower())) is None:
        return None
    with Recording(source).open() as file:
        return None if file.read(4) in (b"RIFF", b".snd", b"NIST") else named


def can_decode(file: Path) -> bool:
    """Whether it has sound or moving pictures. A photograph may be in a video's container, as in HEIC."""
    with suppress(InputError, OSError), opened(file) as container:
        if (sound := default_stream(container.streams.audio)) is not None:
            return any(True for _ in _decoded(container, sound, Recording(file), 0))
        if (video := default_stream(container.streams.video)) is not None:
            return len(list(islice(_decoded(container, video, Recording(file), 0), 2))) == 2
    return False


def missing_share(source: Source) -> float:
    """How much of the size that a WAV, AIFF or AU header states is not there. FFmpeg does not say."""
    with Recording(source).open() as file:
        header, size = file.read(28), file.seek(0, io.SEEK_END)
    stated = {
        b"RIFF": 8 + int.from_bytes(header[4:8], "little"),
        b"RF64": 8 + int.from_bytes(header[20:28], "little"),
        b"FORM": 8 + int.from_bytes(header[4:8], "big"),
        b".snd": int.from_bytes(header[8:12], "big"),
    }.get(header[:4], 0)
    return 0.0 if stated <= size or any(stated in sizes for sizes in UNSTATED_SIZES) else 1 - size / stated


def default_stream(streams: Any) -> Any:
    """The track that a player would choose, or None. A cover picture is no track."""
    flags = av.stream.Disposition
    tracks = [stream for stream in streams if not stream.disposition & flags.attached_pic]
    return next((stream for stream in tracks if stream.disposition & flags.default), tracks[0] if tracks else None)


def total_seconds(source: Source) -> float:
    return sum(piece.seconds for piece in pieces_of(source))


def pieces_of(source: Source) -> list[Piece]:
    if isinstance(source, FileInMemory):
        if source not in _pieces_in_memory:
            _pieces_in_memory[source] = _pieces(source)
        return _pieces_in_memory[source]
    if not source.is_file():
        return _pieces(source)  # which says so
    return _pieces_of_file(source)


@cached_until_changed
def _pieces_of_file(file: Path) -> list[Piece]:
    return _pieces(file)


def _pieces(source: Source) -> list[Piece]:
    with opened(source) as container, _content(source) as content:
        seams, size = seams_of(container, content), len(content)
        if not seams and container.format.name != "mpeg":  # whose packets the search has used up
            return [Piece(None, _seconds(container))]
    if len(seams) >= MOST_PIECES:
        raise InputError(f"{Recording(source)} is damaged, or is joined from over {MOST_PIECES} recordings.")
    pieces: list[Piece] = []
    for place in pairwise([0, *seams, size]):
        try:
            with opened(source, place) as container:
                pieces.append(Piece(place, _seconds(container)))
        except InputError:
            if place[1] - place[0] < SCRAP:
                continue
            if pieces:
                raise
            with opened(source) as container:  # the second header was that of an attachment, such as a preview
                return [Piece(None, _seconds(container))]
    return pieces or [Piece(None, 0.0)]


@contextmanager
def _content(source: Source) -> Iterator[Content]:
    if isinstance(source, FileInMemory):
        yield source.content
        return
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def _seconds(container: Any) -> float:
    if _has_true_header(container):
        return container.duration / av.time_base
    packets = (packet for packet in container.demux() if packet.pts is not None)
    ends = (float((packet.pts + (packet.duration or 0)) * packet.time_base) for packet in packets)
    return max(0.0, max(ends, default=0.0) - _origin(container))


def _has_true_header(container: Any) -> bool:
    """A browser's WebM states no duration at all."""
    is_stated = bool(container.duration) and container.format.name not in ESTIMATED_DURATIONS
    return is_stated and _origin(container) < LATE_CLOCK


def _origin(container: Any) -> float:
    return (container.start_time or 0) / av.time_base


def frames_of(
    recording: Recording, kind: str, prepare: Callable[[Any], object] = lambda stream: None
) -> Iterator[tuple[float, Any]]:
    """The "audio" or "video" frames from a little before the start, with their times from the beginning of the file.

    `prepare` is given each track before it is decoded.
    """
    assert isinstance(recording.source, Path | FileInMemory)
    pieces, offset = pieces_of(recording.source), 0.0
    for piece in pieces:
        if recording.start < offset + piece.seconds or piece is pieces[-1]:
            with opened(recording.source, piece.place) as container:
                if (stream := default_stream(getattr(container.streams, kind))) is not None:
                    prepare(stream)
                    for time, frame in _frames_of_piece(container, stream, recording, recording.start - offset):
                        yield offset + time, frame
        offset += piece.seconds


def _frames_of_piece(container: Any, stream: Any, recording: Recording, start: float) -> Iterator[tuple[float, Any]]:
    origin, time = _origin(container), 0.0
    for frame in _from_before(container, stream, recording, start):
        time = time if frame.time is None else frame.time - origin
        yield time, frame
        time += float((frame.duration or 0) * stream.time_base)
    # Only of sound, since a still picture may be shown for long.
    if stream.type == "audio" and _has_true_header(container):
        stated = min(_stated_seconds(stream, origin), container.duration / av.time_base)
        if time < 0.95 * stated - 1 and start < stated:
            raise InputError(f"{recording} is truncated: its sound stops at {time:.1f} of {stated:.1f} s.")


def _stated_seconds(stream: Any, origin: float) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    with suppress(InputError):  # WebM states it in a tag, in which other programs write anything
        return (as_seconds(stream.metadata.get("DURATION"), "") or 0) - origin
    return 0.0


def _from_before(container: Any, stream: Any, recording: Recording, start: float) -> Iterator[Any]:
    if start <= RUN_UPS[0]:
        return _decoded(container, stream, recording, start)
    origin = _origin(container)
    for run_up in RUN_UPS:
        container.seek(int((origin + max(start - run_up, -1)) / stream.time_base), stream=stream)
        frames = _decoded(container, stream, recording, start)
        first = list(islice(frames, 1))
        if run_up > start or (first and (first[0].time or 0) - origin <= start):
            break
    return chain(first, frames)


def _decoded(container: Any, stream: Any, recording: Recording, start: float) -> Iterator[Any]:
    """A stray bad packet is skipped, as where two files were joined. So are all between a seek and a keyframe."""
    bad, is_counting = 0, start <= RUN_UPS[0]
    for count, packet in enumerate(container.demux(stream), start=1):
        try:
            for frame in packet.decode():
                is_counting = True
                yield frame
        except av.InvalidDataError as error:
            bad += is_counting
            if bad > 5 + MOST_BAD_PACKETS * count:
                raise InputError(f"{recording} is damaged: {bad} of {count} packets cannot be decoded.") from error
