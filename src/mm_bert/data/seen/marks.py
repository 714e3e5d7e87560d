"""Hashes by which a clip is known again after its table is sorted, extended, edited or saved in another format."""

import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash
from scipy.cluster.hierarchy import DisjointSet

from ...files.typed_values import as_float
from ...media.recording import Recording
from ...processing.features import MODALITIES, as_rows, repair
from ...processing.processor import Clip
from ...targets.class_names import class_key
from ..access import Clips, column_of

LONG_SENTENCE = 50  # letters; nobody says so much twice by chance
SENTENCE_END = 20  # letters
SAMPLED_VALUES = 16
SAMPLED_BYTES = 2**18  # from each end of a recording


class Marks(NamedTuple):
    group: str | None  # None where the data names no video or speaker
    words: str
    is_bare: bool  # it has words, and neither features nor a recording
    sure: list[str]  # a clip that shares one of these is a copy
    likely: list[str]  # what an edit may leave of the clip


def marks_of(clips: Iterable[Clip]) -> list[Marks]:
    marks, sentences = [], []
    for clip in clips:
        letters = _letters(clip.get("text") or "")
        marks.append(_marks(clip, letters))
        sentences.append(len(letters) >= LONG_SENTENCE)
    # In an acted corpus everyone reads the same script, so a sentence names no clip.
    is_scripted = len({each.words for each in marks}) < len(marks) / 2
    for each, is_long in zip(marks, sentences, strict=True):
        if is_long and not is_scripted:
            each.sure.append(each.words)
    return marks


def units_of(all_marks: Sequence[Marks], groups: Sequence[str | None], conversations: Sequence[Any]) -> list[str]:
    """For each clip, the name of all that must share its split: its group, conversation and copies, and theirs."""
    names, holders, said = [], defaultdict(list), defaultdict(list)
    for marks, conversation in zip(all_marks, conversations, strict=True):
        said[conversation].append(marks.words)
    scripts = {name: digest(sorted(words)) for name, words in said.items() if name}
    for marks, group, conversation in zip(all_marks, groups, conversations, strict=True):
        names.append(f"{marks.words} {marks.sure}" if group is None else group)
        words = [marks.words] if marks.is_bare and marks.group is None else []
        ties = [marks.group, *marks.sure, *words]
        if conversation:  # a stock greeting would tie all calls together, so only a copy of the whole counts
            script = [scripts[conversation]] if marks.is_bare or marks.words in marks.sure else []
            ties = [digest("conversation", conversation), *script, *(mark for mark in ties if mark != marks.words)]
        for mark in filter(None, ties):
            holders[mark].append(names[-1])
    joined = DisjointSet(names)
    for first, *others in holders.values():
        for other in others:
            joined.merge(first, other)
    unit_of: dict[str, str] = {}
    for members in joined.subsets():
        unit_of |= dict.fromkeys(members, min(members))
    return [unit_of[name] for name in names]


def has_own_id(clip: Clip) -> bool:
    """A table with no ids gets its rows' numbers."""
    return clip.get("id") is not None and clip["id"] != str(clip.get("position"))


def recording_hash(recording: Recording) -> str:
    """By the file's content, so that it may be renamed or copied."""
    if recording.file and not recording.file.is_file():
        content = xxhash.xxh3_64("/".join(recording.file.parts[-2:]).encode(errors="replace"))
    else:
        with recording.open() as file:
            start, size = file.read(SAMPLED_BYTES), file.seek(0, os.SEEK_END)
            file.seek(max(0, size - SAMPLED_BYTES))
            content = xxhash.xxh3_64(start + file.read(), seed=size)
    return digest(
        content.hexdigest(), round(recording.start, 2), recording.end and round(recording.end, 2), recording.channel
    )


def fingerprint_of(clips: Clips) -> str:
    """Of a whole split. It is published with the model, since it confirms no guess at a single clip."""
    return digest(sorted(map(str, zip(*(column_of(clips, name) for name in ("id", "text", "label")), strict=True))))


def digest(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(parts).encode())


def _marks(clip: Clip, letters: str) -> Marks:
    clip_id, name = clip.get("id"), clip.get("group")
    group = None if name in (None, clip_id) else digest(str(name).strip().casefold())
    features = [sample for modality in MODALITIES if (sample := _sample(clip.get(modality), modality))]
    sure = [digest(letters, sample) for sample in features]
    sure += [clip["recording_hash"]] if clip.get("recording_hash") else []
    is_bare = bool(letters) and not sure
    likely = [digest(letters), *map(digest, features)]
    if has_own_id(clip):
        sure.append(digest(str(clip_id), letters, group, _plain_label(clip.get("label"))))
        likely.append(digest("id", str(clip_id)))
    if len(letters) > SENTENCE_END:
        likely += [digest("opening", letters[:SENTENCE_END]), digest("close", letters[-SENTENCE_END:])]
    return Marks(group, digest(letters), is_bare, sure, likely)


def _letters(text: str) -> str:
    """Without letter case, spaces and punctuation."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return "".join(letter for letter in plain if unicodedata.category(letter)[0] in "LMNS")


def _plain_label(label: Any) -> str:
    if isinstance(label, Mapping | list | tuple | np.ndarray):
        return str([_plain_label(each) for each in (label.values() if isinstance(label, Mapping) else label)])
    number = math.nan if label is None else as_float(label)
    return class_key(label) if number is None else str(np.round(number, 2) + 0.0)


def _sample(values: Any, modality: str) -> str:
    """A few values, to two digits, which mostly survive a file that was saved with fewer decimals."""
    rows = as_rows(values, f"A clip's {modality}")
    if not rows.any():
        return ""
    places = np.linspace(0, rows.size - 1, min(rows.size, SAMPLED_VALUES)).astype(int)
    chosen, _ = repair(rows.ravel()[places])
    return f"{rows.shape} " + " ".join(f"{value + 0.0:.2g}" for value in chosen.tolist())
