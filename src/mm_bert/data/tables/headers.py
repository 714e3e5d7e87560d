"""The headers that people give each column of the schema."""

import re
from collections.abc import Sequence
from typing import Any

from ...files.typed_values import NUMBER, as_text
from ...media.recording import is_media_file
from ..corpus import ARRAY_COLUMNS

PEOPLE = ("speaker", "spk", "spkr", "participant", "subject", "actor", "talker", "person")
LABELS = ("label", "labels", "sentiment", "score", "emotion", "emotions", "class", "category", "target")
# What a spreadsheet, pandas and `datasets` leave in place of a header.
NO_HEADER = re.compile(r"\s*|Unnamed: \d+|__index_level_\d+__")


def _named_or_numbered(*nouns: str) -> tuple[str, ...]:
    return tuple(f"{noun}{ending}" for noun in nouns for ending in ("", "_id", "_name"))


def _counted(*nouns: str) -> tuple[str, ...]:
    return tuple(f"{noun}{ending}" for noun in nouns for ending in ("", "_id", "_index", "_idx", "_number", "_no"))


def _as_times(*words: str) -> tuple[str, ...]:
    forms = ("{}", "{}_time", "time_{}", "t_{}", "clip_{}", "segment_{}", "utterance_{}")
    return tuple(form.format(word) for word in words for form in forms)


# Best first. A column called "group" comes last, since it often holds a study's condition.
HEADERS = {
    "id": ("id",),
    "text": ("text", "transcript", "transcription", "raw_text", "sentence", "utterance"),
    "label": (*LABELS, "emo_class", "sarcasm"),  # MSP-Podcast's and MUStARD's
    "split": ("split", "mode", "set", "subset", "partition", "split_set", "data_split"),
    "group": (*_named_or_numbered(*PEOPLE), "video_id", "video", "video_name", "group"),
    "conversation": (
        *_named_or_numbered("conversation", "conv", "dialogue", "dialog"),
        *(f"{noun}_id" for noun in ("call", "chat", "meeting", "interview", "thread")),
    ),
    "turn": (*_counted("turn"), *_counted("utterance", "utt")[1:], "timestamp", "created_at", "sent_at"),
    "speaker": (*_named_or_numbered(*PEOPLE), "role"),
    "video_id": ("video_id",),
    "clip_id": ("clip_id",),
    "path": ("path", "file", "file_name", "file_path", "audio_path", "audio_file", "video_path", "video_file"),
    "channel": ("channel",),
    "start": _as_times("start", "begin", "onset"),
    "end": _as_times("end", "stop", "finish"),
    "duration": ("duration", "dur", "clip_duration", "segment_duration"),
    "words": ("words",),
    **{name: (name,) for name in ARRAY_COLUMNS},
    "audio": ("audio", "acoustic", "audio_features"),
    "vision": ("vision", "visual", "vision_features", "visual_features"),
}
CH_SIMS_LABELS = ("label_T", "label_A", "label_V")  # of the words, the voice and the face alone
MMSA_HEADER = ["video_id", "clip_id", "text", "label", *CH_SIMS_LABELS, "annotation", "mode"]
TIMES = ("start", "end", "duration")
SECONDS_IN = dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
SECONDS_IN |= dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001)
SECONDS_IN |= dict.fromkeys(("min", "mins", "minutes"), 60.0)


def words_in(header: Any) -> list[str]:
    """ "StartTime (s)" has the words start, time and s."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header)).casefold())


def plain(header: Any) -> str:
    """What is left of a header without its letter case, spaces and punctuation."""
    return "".join(words_in(header)) or str(header).strip()


def without_unit(header: Any) -> str:
    words = words_in(header)
    return "".join(words[:-1] if words and words[-1] in SECONDS_IN else words)


def unit_of(header: Any) -> float:
    """In seconds."""
    return SECONDS_IN.get("".join(words_in(header)[-1:]), 1.0)


def is_mmsas_row(cells: Sequence[Any]) -> bool:
    """MMSA's label.csv for CH-SIMS has no header, and starts with a clip."""
    if len(cells) != len(MMSA_HEADER) or as_text(cells[-1]) not in ("train", "valid", "test"):
        return False
    return all(NUMBER.fullmatch(as_text(cell)) for cell in cells[3:7])


def name_by_position(index: int) -> str:
    """What a column with no header is called."""
    return f"column {index + 1}"


def is_data_row(first: Sequence[Any], others: Sequence[Sequence[Any]]) -> bool:
    """Whether a table's first row is a clip: it names no known column, and is like the rows under it."""
    known = {plain(spelling) for spellings in HEADERS.values() for spelling in spellings}
    if not known.isdisjoint(map(plain, first)):
        return False
    texts = list(map(as_text, first))
    pairs = (zip(texts, map(as_text, row), strict=False) for row in others if row != first)
    recurs = any(text and text == cell for row in pairs for text, cell in row)
    return recurs or any(NUMBER.fullmatch(text) or is_media_file(text) for text in texts)
