"""Joins sources that each hold one split."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ..corpus import Corpus, SourceClip
from ..splits import SPLITS, split_in_name

MUST_AGREE = {
    "array_columns": "features",
    "feature_columns": "columns of features",
    "lists_recordings": "recordings",
    "label_range": "label range",
    "extractors": "extractors",
}


def files_by_split(files: Sequence[Path]) -> dict[str, Path]:
    """By their names, such as train.csv or dev_sent_emo.csv."""
    by_split: dict[str, Path] = {}
    for file in files:
        if (split := split_in_name(file)) is None or split in by_split:
            raise InputError(
                f"The name {file.name!r} does not tell a split of its own. Say which each file holds: train=FILE "
                "test=FILE, or {'train': FILE, ...} in Python."
            )
        by_split[split] = file
    return {split: by_split[split] for split in SPLITS if split in by_split}


def join_corpora(by_split: Mapping[str, Corpus]) -> Corpus:
    (first_split, first), *others = by_split.items()
    for split, other in others:
        for what, noun in MUST_AGREE.items():
            if getattr(other, what) != getattr(first, what):
                raise InputError(
                    f"The {first_split} and {split} splits differ in their {noun}: "
                    f"{getattr(first, what)} and {getattr(other, what)}."
                )
    joined = replace(first, clips=[], files=[], notes=[], options_taken=set())
    for split, corpus in by_split.items():
        if wrong := [clip for clip in corpus.clips if clip.split not in (None, split)]:
            raise InputError(
                f"Clip {wrong[0].id!r} is given as {split}, and its column says {wrong[0].split}. Give the table "
                "alone, or set that column aside with --columns split=."
            )
        for index, clip in enumerate(corpus.clips):
            clip.split = split
            if clip.id == str(index) and not (corpus.columns and "id" in corpus.columns.used):  # the row's number
                _rename(clip, str(len(joined.clips) + index))
        joined.clips += corpus.clips
        joined.files += corpus.files
        joined.notes += corpus.notes
        if joined.columns and corpus.columns:
            joined.columns.doubts = corpus.columns.doubts | joined.columns.doubts
        joined.options_taken |= corpus.options_taken
    # Many corpora count their clips afresh in each file. True copies are found by their content.
    if len({clip.id for clip in joined.clips}) < len({(clip.id, clip.split) for clip in joined.clips}):
        for clip in joined.clips:
            clip.keys.append(clip.id)
            _rename(clip, f"{clip.split}/{clip.id}")
    return joined


def _rename(clip: SourceClip, new_id: str) -> None:
    if clip.group == clip.id and clip.recording is None:
        clip.group = new_id
    clip.id = new_id
