"""Finds the files beside a recording that say who speaks when: subtitles, Whisper's segments and RTTM."""

import os
import re
import time
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, name_some
from .recording import FolderContents, is_media_file
from .subtitles import SEGMENT_SUFFIXES, SUBTITLE_SUFFIXES, Cue, holds_segments, read_cues, read_turns

TURNS_SUFFIX = ".rttm"
SIDECAR_SUFFIXES = (*SUBTITLE_SUFFIXES, *SEGMENT_SUFFIXES, TURNS_SUFFIX)  # the first is preferred
ZOOM_VIEW = re.compile(r"(?<=_recording)(?:_[a-z]+)?_\d+x\d+$")  # Zoom adds this to the video's name alone
TAGS = re.compile(r"(?:\.[a-z][\w-]*)*|[_ -](?:transcript|captions|subtitles|[a-z]{2}(?:[_-][a-z]{2})?)")
LANGUAGE_TAG = re.compile(r"[._ -](?!cc\b)([a-z]{2})(?:[_-]\w+)*(?:\.|$)")
NO_TRANSCRIPT = re.compile(r"\.(?:chapters?|thumbnails?|forced|info|live_chat)\b")
MOST_NAMED = 20
CLOCK_TICK = 2 * 10**9  # nanoseconds, on the coarsest file systems


class Sidecars(NamedTuple):
    cues: list[Cue]
    file: Path | None  # that the cues come from
    notes: list[str]


class _Listing(NamedTuple):
    sidecars: list[tuple[str, str]]  # each one's name in lower case, and as it is; sorted
    stems: set[str]  # of the recordings, in lower case
    shared_turns: list[str]  # RTTM files that are named after no recording


def sidecars_of(recording: Path) -> list[Path]:
    """Those whose names start with the recording's, as talk.vtt, talk.en-US.srt and talk.transcript.vtt do."""
    listing, stem = _listing(recording.parent), _stem(recording.name)
    following = (listing.sidecars[at] for at in range(bisect_left(listing.sidecars, (stem,)), len(listing.sidecars)))
    named = [name for _, name in takewhile(lambda each: each[0].startswith(stem), following)]
    files = [recording.with_name(name) for name in named if _owner(name, listing.stems, stem) == stem]
    files = [file for file in files if file.suffix.lower() not in SEGMENT_SUFFIXES or holds_segments(file)]
    for file in map(recording.with_name, listing.shared_turns):
        with suppress(InputError):  # a damaged file that names no recording fails none
            if file not in files and _turns_by_name(file, recording):
                files.append(file)
    return files


def read_sidecars(recording: Path, language: str) -> Sidecars:
    """The words come from one file. Where that names no speaker, an RTTM file may."""
    files = sidecars_of(recording)
    turn_files = [file for file in files if file.suffix.lower() == TURNS_SUFFIX]
    transcripts = [file for file in files if file not in turn_files]
    words_file, turns_file = _chosen(transcripts, recording, language), next(iter(turn_files), None)
    cues = read_cues(words_file) if words_file else []
    turns = _turns(turns_file, recording) if turns_file else []

    # One transcript is often saved in several formats.
    used = {file.stem.lower() for file in (words_file, turns_file) if file}
    notes = []
    if unused := [file.name for file in files if file.stem.lower() not in used]:
        notes.append(
            f"Not used: {name_some(unused, 8)}. To use one, give it the recording's name, with its own ending."
        )
    if words_file and not cues:
        notes.append(f"{words_file.name} holds no spoken words, so the recording was transcribed.")
    elif words_file and (named := _language_of(words_file, recording)) not in (None, language):
        notes.append(f"By its name, {words_file.name} is in {named!r}. Its words were read as {language!r}.")
    if cues:
        return Sidecars(
            [cue._replace(speaker=cue.speaker or _speaker_of(cue, turns)) for cue in cues], words_file, notes
        )
    return Sidecars(turns, turns_file, notes)


def left_out_of(folder: Path, contents: FolderContents) -> str | None:
    """Counts and names what is in a folder, and is neither one of its recordings nor beside one as its sidecar."""
    used = set()
    if any(path.suffix.lower() in SIDECAR_SUFFIXES for paths in contents.left_out.values() for path in paths):
        used = {file for recording in contents.recordings for file in sidecars_of(recording)}
    names = {
        reason: some
        for reason, paths in contents.left_out.items()
        if (some := [path.relative_to(folder).as_posix() for path in paths if path not in used])
    }
    if not (count := sum(map(len, names.values()))):
        return None
    listed = "; ".join(f"{name_some(some, MOST_NAMED)} ({reason})" for reason, some in names.items())
    return (
        f"{count} {'item' if count == 1 else 'items'} in {folder} {'is' if count == 1 else 'are'} left out: {listed}."
    )


def _chosen(files: list[Path], recording: Path, language: str) -> Path | None:
    """The one under the recording's own name, else one in the wanted language, else in the only language."""

    def rank(file: Path) -> tuple[int, bool, int]:
        tags, named = _tags(file, recording), _language_of(file, recording)
        closeness = 0 if not tags else 1 if named == language else 2 if named is None else 3
        return closeness, "transcript" not in tags, SIDECAR_SUFFIXES.index(file.suffix.lower())

    files = [
        file for file in files if TAGS.fullmatch(tags := _tags(file, recording)) and not NO_TRANSCRIPT.search(tags)
    ]
    languages = {_language_of(file, recording) for file in files}
    if len(languages) > 1 and languages.isdisjoint([None, language]):
        raise InputError(
            f"{recording} has subtitles in several languages, and none in {language!r}: "
            f"{name_some([file.name for file in files], 8)}. Choose one with --language."
        )
    return min(files, key=rank, default=None)


def _tags(file: Path, recording: Path) -> str:
    """What a sidecar's name adds to the recording's: ".en" for talk.en.vtt, and for talk.mp4.en.vtt."""
    names = "|".join(map(re.escape, [recording.name.lower(), recording.stem.lower(), _stem(recording.name)]))
    return re.sub(f"^(?:{names})", "", file.stem.lower())


def _language_of(file: Path, recording: Path) -> str | None:
    found = LANGUAGE_TAG.search(_tags(file, recording))
    return found[1] if found else None


def _turns(file: Path, recording: Path) -> list[Cue]:
    by_recording = _all_turns(file)
    if len(by_recording) < 2:
        return next(iter(by_recording.values()), [])
    if not (turns := _turns_by_name(file, recording)):
        raise InputError(f"{file} has the turns of {name_some(list(by_recording))}, and none of {recording.stem!r}.")
    return turns


def _turns_by_name(file: Path, recording: Path) -> list[Cue]:
    by_recording = _all_turns(file)
    return by_recording.get(recording.stem) or by_recording.get(recording.name, [])


def _all_turns(file: Path) -> dict[str, list[Cue]]:
    return _read_turns_once(file, _version(file))


@lru_cache(maxsize=64)
def _read_turns_once(file: Path, version: int) -> dict[str, list[Cue]]:
    return read_turns(file)


def _speaker_of(cue: Cue, turns: list[Cue]) -> str | None:
    """Whoever speaks for the most of it."""
    seconds: dict[str | None, float] = defaultdict(float)
    for turn in turns:
        if (shared := min(cue.end, turn.end) - max(cue.start, turn.start)) > 0:
            seconds[turn.speaker] += shared
    return max(seconds, key=seconds.__getitem__, default=None)


def _stem(name: str) -> str:
    return ZOOM_VIEW.sub("", Path(name).stem.lower())


def _owner(name: str, stems: set[str], own_stem: str | None = None) -> str | None:
    """The longest stem that a sidecar's name starts with, so that talk.2.vtt goes with talk.2.mp4 and not talk.mp4."""
    name = _stem(name)
    ends = [len(name), *(found.start() for found in re.finditer(r"[\W_]", name))]
    return next(
        (name[:end] for end in sorted(ends, reverse=True) if name[:end] in stems or name[:end] == own_stem), None
    )


def _listing(folder: Path) -> _Listing:
    """Each of a folder's thousands of recordings asks, so the folder is listed once."""
    try:
        return _list_once(folder.absolute(), _version(folder))
    except OSError:  # the recording's own error says more
        return _Listing([], set(), [])


@lru_cache(maxsize=64)
def _list_once(folder: Path, version: int) -> _Listing:
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_file() and not entry.name.startswith("._")]
    sidecars = sorted((name.lower(), name) for name in names if name.lower().endswith(SIDECAR_SUFFIXES))
    stems = {_stem(name) for name in names if is_media_file(name)}
    shared = [name for lower, name in sidecars if lower.endswith(TURNS_SUFFIX) and _owner(name, stems) is None]
    return _Listing(sidecars, stems, shared)


def _version(path: Path) -> int:
    """Changes when the path does. What changed just now may change again under the same time stamp."""
    changed, now = path.stat().st_mtime_ns, time.time_ns()
    return now if abs(now - changed) < CLOCK_TICK else changed
