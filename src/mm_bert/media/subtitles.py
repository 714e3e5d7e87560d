"""Reads who says what, and when, from subtitles (.srt, .vtt), Whisper's JSON and tables, and RTTM.

The parser is our own because subtitle libraries skip the cues that break the format's rules, as many real ones do.
"""

import csv
import io
import json
import math
import re
import statistics
import warnings
from pathlib import Path
from typing import Any, Final, NamedTuple

from ..errors import InputError, InputWarning
from ..files.text import read_text
from ..files.typed_values import as_seconds, as_text
from ..libraries.failed_downloads import refuse_failed_download
from .captions import Caption, without_repeats
from .cue_text import spoken_turns, without_sounds

SUBTITLE_SUFFIXES = (".vtt", ".srt")
SEGMENT_SUFFIXES = (".json", ".tsv", ".csv")
SEGMENT_HEADER = re.compile(rb"start([\t,])end\1(?:speaker\1)?text(?:\1speaker)?[\r\n]")
LONGEST_SEGMENT = 100  # seconds; a usual segment that seems longer is timed in milliseconds
UNTIMED_CUE = 1.0  # seconds, for a cue that does not end after it starts

TIME = r"(?:\d+:)?\d+:\d+(?:[.,]\d+)?"
ARROW = r"(?:[-\N{EN DASH}\N{EM DASH}]+ ?>|\N{RIGHTWARDS ARROW})"  # a word processor changes the dashes
TIMING = re.compile(rf"(?:\d+\s+)?({TIME})\s*{ARROW}\s*({TIME})(?:\s+(.*))?")
BROKEN_TIMING = re.compile(rf"(?:\S*\d[:.,]\S*\d\S*\s*{ARROW}|{ARROW}\s*\d+:\d|\d+:\d+:\d+[.,]\d+\W*(?:\d+:\d|$)).*")
CUE_SETTINGS = re.compile(r"(?:[A-Za-z]\w*:\S+\s*)*")  # such as "align:start position:0%"
NO_CUE = re.compile(r"(?:WEBVTT|NOTE)(?:\s.*)?|STYLE|REGION")  # the first line of such a block


class Cue(NamedTuple):
    start: float
    end: float
    text: str  # empty in RTTM, which holds no words
    speaker: str | None


class _Block(NamedTuple):
    start: str
    end: str
    lines: list[str]


def read_cues(file: Path) -> list[Cue]:
    """The utterances of subtitles or of Whisper's segments, in the order of their starts."""
    cues = _segments(file) if file.suffix.lower() in SEGMENT_SUFFIXES else _subtitles(file)
    cues = [cue if cue.end > cue.start else cue._replace(end=cue.start + UNTIMED_CUE) for cue in cues]
    return sorted(cues, key=lambda cue: cue.start)


def _subtitles(file: Path) -> list[Cue]:
    blocks = _blocks(file)
    counts_milliseconds = _counts_milliseconds([time for block in blocks for time in (block.start, block.end)])
    timed = [
        Caption.from_markup(_seconds(start, counts_milliseconds), _seconds(end, counts_milliseconds), lines)
        for start, end, lines in blocks
    ]
    captions = without_repeats(sorted(timed, key=lambda caption: caption.start))
    turns = spoken_turns([caption.lines for caption in captions])
    return [
        Cue(caption.start, caption.end, text, speaker)
        for caption, in_caption in zip(captions, turns, strict=True)
        for speaker, text in in_caption
    ]


def _blocks(file: Path) -> list[_Block]:
    """A cue runs from its line of times to the next, so a blank line too many or too few loses nothing."""
    text = read_text(file).replace("\N{ZERO WIDTH NO-BREAK SPACE}", "").rstrip("\x1a")
    lines = [line.strip() for line in re.split(r"\r*\n|\r", text)]
    filled = [(index, line) for index, line in enumerate(lines) if line]
    if not filled:
        return []
    refuse_failed_download(file)
    is_vtt, is_numbered, is_comment = filled[0][1].startswith("WEBVTT"), False, False
    blocks: list[_Block] = []
    untimed: list[int] = []
    for (index, line), (next_index, next_line) in zip(filled, [*filled[1:], (-1, "")], strict=True):
        follows_blank, precedes_times = index == 0 or not lines[index - 1], bool(TIMING.fullmatch(next_line))
        is_comment = is_vtt and bool(NO_CUE.fullmatch(line)) if follows_blank else is_comment
        if timing := TIMING.fullmatch(line):
            rest, is_comment = timing[3] or "", False
            blocks.append(_Block(timing[1], timing[2], [] if CUE_SETTINGS.fullmatch(rest) else [rest]))
        elif is_comment:
            continue
        elif BROKEN_TIMING.fullmatch(line):
            raise InputError(
                f"{file}, line {index + 1}: {line[:60]!r} is not a start and an end. Write them as "
                "00:01:02.500 --> 00:01:04.000."
            )
        elif precedes_times and line.isdecimal() and (is_numbered or not blocks):
            is_numbered = True
        elif precedes_times and follows_blank and next_index == index + 1 and (is_vtt or line.isdecimal()):
            continue  # the cue's name
        elif not blocks:
            untimed.append(index + 1)
        elif is_numbered and follows_blank and line.isdecimal() and blocks[-1].lines:
            if not BROKEN_TIMING.fullmatch(next_line):  # which the next round names
                raise InputError(f"{file}, line {index + 1}: cue {line} has no times. Add them, or remove the cue.")
        else:
            blocks[-1].lines.append(line)
    if untimed and not blocks:
        raise InputError(
            f"{file} is damaged, or holds no subtitles: no line from {untimed[0]} on gives a cue's times."
        )
    if untimed:
        message = f"{file}: lines {untimed[0]} to {untimed[-1]} come before the first times, and are not used."
        warnings.warn(message, InputWarning, stacklevel=2)
    return blocks


def _counts_milliseconds(times: list[str]) -> bool:
    """Teams pads no number with zeros, so its 0:0:4.80 is 4 s and 80 ms. Elsewhere, 0:00:04.80 is 4.8 s."""
    fractions = [fraction for time in times for fraction in re.findall(r"[.,](\d+)", time)]
    # A writer that drops the zeros at the end of a fraction would never write 80 beside 125.
    is_ragged = any(len(each) == 3 for each in fractions) and any(re.fullmatch("[1-9]0", each) for each in fractions)
    return is_ragged or any(re.search(r":\d\b", time) for time in times)


def _seconds(time: str, counts_milliseconds: bool) -> float:
    clock, _, fraction = time.replace(",", ".").partition(".")
    whole = sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
    return float(f"{whole}.{fraction.zfill(3) if counts_milliseconds else fraction}")


def holds_segments(file: Path) -> bool:
    """Whether it is a transcript as Whisper and its kin write it, and not a user's own table or other facts."""
    if file.suffix.lower() != ".json":
        with file.open("rb") as content:  # a table of features may be huge
            start = content.read(100)
        # Without its byte order mark and zeros, UTF-16 reads as ASCII.
        return SEGMENT_HEADER.match(start.translate(None, b'\0"\xef\xbb\xbf\xfe\xff')) is not None
    try:
        text = read_text(file)
    except InputError:
        return False
    try:
        segments = _segments_in(json.loads(text))
    except ValueError, RecursionError:
        return '"segments"' in text  # a transcript that was cut short, which reading it will report
    return any(isinstance(each, dict) and each.keys() >= {"start", "end", "text"} for each in segments)


def _segments_in(content: Any) -> list[Any]:
    segments = content.get("segments") if isinstance(content, dict) else content
    return segments if isinstance(segments, list) else []


def _segment_records(file: Path) -> list[Any]:
    text = read_text(file)
    if file.suffix.lower() != ".json":
        is_tsv = "\t" in text.partition("text")[0]
        lines = io.StringIO(text, newline="")
        # Whisper quotes nothing in a TSV file, so a quotation mark there is one that was spoken.
        quoting: Final = csv.QUOTE_NONE if is_tsv and not text.startswith('"') else csv.QUOTE_MINIMAL
        rows = list(csv.DictReader(lines, delimiter="\t" if is_tsv else ",", quoting=quoting))
        if cut := [number for number, row in enumerate(rows, start=1) if None in row]:
            raise InputError(f"{file}, segment {cut[0]} has more cells than columns. Put its text in quotation marks.")
        return rows
    try:
        return _segments_in(json.loads(text))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{file} is truncated or invalid JSON ({error}).") from error


def _segments(file: Path) -> list[Cue]:
    cues = []
    for number, segment in enumerate(_segment_records(file), start=1):
        place, fields = f"{file}, segment {number}", segment if isinstance(segment, dict) else {}
        start, end = (_time(fields.get(name), f"{place}: the {name}") for name in ("start", "end"))
        if text := without_sounds(as_text(fields.get("text"))):
            cues.append(Cue(start, end, text, as_text(fields.get("speaker")) or None))
    is_table = file.suffix.lower() != ".json"
    if is_table and cues and statistics.median(cue.end - cue.start for cue in cues) > LONGEST_SEGMENT:
        return [cue._replace(start=cue.start / 1000, end=cue.end / 1000) for cue in cues]
    return cues


def read_turns(file: Path) -> dict[str, list[Cue]]:
    """An RTTM file's turns, for each recording that it names."""
    turns: dict[str, list[Cue]] = {}
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        fields, place = line.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").split(), f"{file}, line {number}"
        if not fields or (fields[0] != "SPEAKER" and (len(fields) >= 8 or fields[0][0] in ";#")):
            continue  # a comment, or another kind of record
        if len(fields) < 8:
            raise InputError(f"{place} is not RTTM, such as: SPEAKER call 1 4.0 2.5 <NA> <NA> anna <NA> <NA>")
        start, duration = _time(fields[3], f"{place}: the start"), _time(fields[4], f"{place}: the duration")
        speaker = " ".join(field for field in fields[7 : max(8, len(fields) - 2)] if field != "<NA>")
        if duration:
            turns.setdefault(fields[1], []).append(Cue(start, round(start + duration, 6), "", speaker or None))
    return {name: sorted(some, key=lambda turn: turn.start) for name, some in turns.items()}


def _time(value: Any, what: str) -> float:
    seconds = as_seconds(value, what)
    if seconds is None or not 0 <= seconds < math.inf:
        raise InputError(f"{what} must be a number of seconds from 0 up, not {value!r}.")
    return seconds
