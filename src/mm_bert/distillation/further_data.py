"""The clips beside the training split, on which a student has only its teacher to go by."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import Any, cast

from ..data.access import iter_chunks, iter_clips
from ..data.loading import open_source
from ..data.sources import DataSource, is_by_split
from ..data.splits import split_in_name
from ..errors import InputError
from ..hub.loading import options_for_model
from ..inference.feature_checks import check_features
from ..inference.unlike_features import FeatureWatch
from ..processing.processor import Clip
from ..processing.report import InputReport
from ..training.arguments import TrainingArguments
from .teacher import Teacher


def labelled_and_further(data: DataSource | Sequence[DataSource]) -> tuple[DataSource, list[DataSource]]:
    """Of several sources the first is labelled. So are the next ones, where each is a file for one split."""
    if not isinstance(data, list | tuple) or all(_is_clip(each) for each in data):  # one source
        return cast(DataSource, data), []
    splits: list[str | None] = []
    for split in takewhile(bool, map(_split_of_file, data)):
        if split in splits:
            break
        splits.append(split)
    return (data[: len(splits)], list(data[len(splits) :])) if len(splits) > 1 else (data[0], list(data[1:]))


def _is_clip(value: object) -> bool:
    return isinstance(value, Mapping) and not is_by_split(value)


def _split_of_file(source: DataSource) -> str | None:
    return split_in_name(Path(source)) if isinstance(source, str | PathLike) else None


def load_further(source: DataSource, teacher: Teacher, arguments: TrainingArguments) -> tuple[list[Clip], str]:
    """A source's clips and its title. The validation and test splits that it gives stay unseen."""
    processor = teacher.processor
    options: dict[str, Any] = options_for_model(processor) | {"task": None, "cpu": arguments.cpu}
    data, facts = open_source(source, **options)
    facts.warn()
    splits = [clips for split, clips in data.items() if split == "train" or split in facts.drawn]
    if not splits:
        raise InputError(f"Further data must have training clips, and {facts.title} has only {' and '.join(data)}.")
    lacking = [name for name in processor.feature_dims if name not in facts.feature_dims]
    if not processor.uses_text and len(lacking) == len(processor.feature_dims):
        raise InputError(f"The teacher reads no words, so further data needs {' or '.join(lacking)}.")
    watch = FeatureWatch(processor)
    for clips in splits:
        check_features(processor, clips, without=lacking)
        for chunk in iter_chunks(clips) if facts.feature_dims and not arguments.allow_unlike_features else ():
            watch.add(chunk, processor.encode(chunk, InputReport()))
    watch.finish()
    return [{**clip, "label": None} for clips in splits for clip in iter_clips(clips)], facts.title
