"""Finds the seams of a file that is several recordings end to end, as `cat`, camcorders and radios make them."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from mmap import mmap
from typing import Any, NamedTuple

# How each format that has a header begins. FFmpeg reads up to the second header, or starts its clock again there.
HEADERS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rb"OggS\x00\x02\x00{8}",
        rb"RIFF....(?:WAVE|AVI )[\w ]{4}",
        rb"FORM....AIF[FC]",
        rb"fLaC[\x00\x80]\x00\x00\x22",
        rb"\x1a\x45\xdf\xa3.{1,8}\x42[\x82\x86\xf7]",  # Matroska and WebM
        rb"ftyp(?<=\x00\x00\x00.ftyp)[\w ]{4}",  # MP4 and its kin
        rb"FLV\x01.\x00\x00\x00\x09",
        rb"\.snd\x00\x00",
        rb"NIST_1A\n",
        rb"caff\x00\x01\x00\x00",
        rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",  # Windows Media
    )
]
HEADER_SIZE = 32  # bytes, within which each of those ends
LONGEST_STEP_BACK, LONGEST_STEP_ON = 0.1, 10.0  # seconds; the second is ffmpeg's own limit
# A packet of an MPEG transport stream that starts a table or a frame. The next packet is 188 or 192 bytes on.
PAYLOAD_START = re.compile(rb"\x47[\x40-\x5f].[\x10-\x1f\x30-\x3f](?=.{184}(?:.{4})?\x47)", re.DOTALL)
TIMED_FRAME = re.compile(rb"\x00\x00\x01[\xbd\xc0-\xef\xfd]..[\x80-\xbf][\x80-\xff].{11}", re.DOTALL)
LOOK_AHEAD = 500  # frames, within which a track that goes on has another
TABLES_SIZE = 8 * 192  # bytes; the tables that name a stream's tracks come just before its first frame

Content = bytes | mmap


class Stamp(NamedTuple):
    place: int  # in bytes
    track: int
    seconds: float


def seams_of(container: Any, content: Content) -> list[int]:
    """The places, in bytes, at which another recording begins. MPEG has no header, so only its clock shows them."""
    if container.format.name == "mpegts":
        other_tracks = {stream.id for stream in container.streams if stream.type not in ("audio", "video")}
        return _clock_restarts(stamp for stamp in _transport_stamps(content) if stamp.track not in other_tracks)
    if container.format.name == "mpeg":
        return _clock_restarts(
            Stamp(packet.pos, packet.stream.index, float(packet.dts * packet.time_base))
            for packet in container.demux()
            if packet.pos is not None and packet.dts is not None and packet.stream.type in ("audio", "video")
        )
    return _later_headers(content)


def _later_headers(content: Content) -> list[int]:
    """Where the file's own kind of header comes again."""
    for header in HEADERS:
        if (first := header.search(content, 0, HEADER_SIZE)) and first.start() <= 4:
            places = [found.start() - first.start() for found in header.finditer(content)]
            return [place for before, place in pairwise(places) if not _is_next_ogg_track(content, before, place)]
    return []


def _is_next_ogg_track(content: Content, before: int, place: int) -> bool:
    """Each track of one Ogg recording has a first page, and these come with no other page between them."""
    return content[before : before + 4] == b"OggS" and content.find(b"OggS", before + 4) == place


def _transport_stamps(content: Content) -> Iterator[Stamp]:
    """Read from the bytes, because PyAV passes over a track that begins late or changes its codec."""
    tables = None
    for found in PAYLOAD_START.finditer(content):
        place, track = found.start(), int.from_bytes(found[0][1:3]) & 0x1FFF
        payload = place + 4 + (1 + content[place + 4] if found[0][3] & 0x20 else 0)
        if track == 0:
            tables = place
        elif frame := TIMED_FRAME.match(content, payload):
            # The time of decoding, where it differs from that of showing. Its 33 bits have marker bits among them.
            bits = int.from_bytes(frame[0][14:19] if frame[0][7] & 0x40 else frame[0][9:14])
            ticks = (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF
            yield Stamp(tables if tables and place - tables <= TABLES_SIZE else place, track, ticks / 90_000)
            tables = None


def _clock_restarts(stamps: Iterable[Stamp]) -> list[int]:
    """Where a track's clock jumps, or a new track begins and none of the old ones goes on."""
    packets = sorted(stamps)
    seams: list[int] = []
    clocks: dict[int, float] = {}
    for index, (place, track, time) in enumerate(packets):
        if track in clocks:
            is_seam = time < clocks[track] - LONGEST_STEP_BACK or time > max(clocks.values()) + LONGEST_STEP_ON
        else:
            following = packets[index : index + LOOK_AHEAD]
            is_seam = bool(clocks) and not any(
                each.track in clocks and -LONGEST_STEP_BACK <= each.seconds - clocks[each.track] <= LONGEST_STEP_ON
                for each in following
            )
        if is_seam:
            seams.append(place)
            clocks.clear()
        clocks[track] = time
    return seams
