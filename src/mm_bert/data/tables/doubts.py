"""Finds the unused columns that may well be the ones that a table seems to lack."""

from collections.abc import Callable, Collection, Mapping

from ...errors import InputError
from ...files.typed_values import as_seconds
from ...media.recording import is_media_file
from ..splits import split_of
from .headers import PEOPLE, words_in

GROUP_WORDS = {*PEOPLE, "subj", "who", "user", "author", "patient", "customer", "client", "caller", "agent"}
GROUP_WORDS |= {"interviewee", "student", "child", "video", "vid", "session", "call", "conversation", "conv"}
GROUP_WORDS |= {"dialogue", "dialog", "interview", "meeting", "recording", "episode", "id", "pid", "sid", "uid"}
START_WORDS = {"start", "starts", "begin", "begins", "beginning", "onset", "from", "in", "t0", "tmin", "xmin"}
END_WORDS = {"end", "ends", "ending", "stop", "finish", "to", "until", "out", "t1", "tmax", "xmax"}
MOMENT_WORDS = {"time", "times", "timestamp", "timecode", "tc", "offset"}
LENGTH_WORDS = {"duration", "dur", "length", "len"}
TEXT_WORDS = {"text", "txt", "transcript", "transcripts", "transcription", "sentence", "utterance", "caption"}
TEXT_WORDS |= {"captions", "subtitle", "subtitles", "said", "speech", "statement", "phrase", "asr"}
LONGEST_RECORDING = 1e9  # in any unit; a larger number is a date or a telephone's

Unused = Mapping[str, list[str]]  # each unused column's cells, without the empty ones


def find_doubts(table: str, unused: Unused, settled: Collection[str], paths: list[str]) -> dict[str, str]:
    """A message for each role that is not `settled`, and that an unused column may be for."""
    has_start, has_end = "start" in settled, "end" in settled or "duration" in settled
    shares_files = len(set(paths)) < len(paths)
    tests: dict[str, Callable[[set[str], list[str]], bool]] = {
        "group": lambda words, cells: bool(words & GROUP_WORDS) and 2 < len(set(cells)) < len(cells),
        "split": lambda words, cells: len(set(cells)) > 1 and all(len(cell) < 20 and split_of(cell) for cell in cells),
        "path": lambda words, cells: all(map(is_media_file, cells)),
        "text": lambda words, cells: _is_prose(cells) or (bool(words & TEXT_WORDS) and _is_wording(cells)),
    }
    if paths:
        tests["start"] = lambda words, cells: bool(words & (START_WORDS | MOMENT_WORDS)) and _are_times(cells)
    if paths and not has_end:
        ending = END_WORDS | (MOMENT_WORDS | LENGTH_WORDS if has_start else set())
        tests["end"] = lambda words, cells: bool(words & ending) and _are_times(cells)

    found = {}
    for role, test in tests.items():
        likely = [name for name, cells in unused.items() if cells and test(set(words_in(name)), cells)]
        if role == "start" and shares_files and not likely:  # rows of one file must differ in something
            likely = [name for name, cells in unused.items() if len(set(cells)) > 1 and _are_times(cells)]
        if likely and role not in settled:
            found[role] = (
                f"{table} has no column for the {role}, and its unused column {likely[0]!r} may be one. If so, use "
                f"--columns '{role}={likely[0]}'. If not, say that there is none: --columns {role}=."
            )
    return found


def _are_times(cells: list[str]) -> bool:
    def is_time(cell: str) -> bool:
        try:
            return (as_seconds(cell, "") or 0) < LONGEST_RECORDING
        except InputError:
            return cell.replace(":", "").replace(";", "").isdigit()  # a timecode

    return all(map(is_time, cells))


def _is_wording(cells: list[str]) -> bool:
    return any(cell.replace(" ", "").rstrip(".?!").isalpha() for cell in cells)


def _is_prose(cells: list[str]) -> bool:
    """Chinese and Japanese have no spaces."""
    sentences = [cell for cell in cells if cell.count(" ") >= 2 or (len(cell) > 5 and min(cell) > "\u2fff")]
    with_letters = [cell for cell in sentences if any(map(str.isalpha, cell)) and not cell.startswith("[")]
    return len(with_letters) > len(cells) / 2
