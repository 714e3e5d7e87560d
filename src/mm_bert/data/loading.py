"""`load_dataset` and `load_clips`: from a path or a name to clips."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import datasets
import numpy as np

from ..models.alignment import ROW_KINDS
from ..models.errors import InputError
from ..models.features import MODALITIES
from ..models.label_scale import STANDARD_RANGE, checked_range
from .access import column_of
from .cache import cached_dataset
from .corpus import ARRAY_COLUMNS, Corpus, ReadOptions
from .demo import demo_corpus
from .downloads import DOWNLOADS, download
from .facts import DataFacts, recorded_facts
from .labels import checked_labels, refuse_undeclared_scale
from .readers.recognise import read_source
from .recordings import add_recordings
from .splits import check_ids
from .standard import recognise_corpus


def load_dataset(
    source: str | PathLike[str], *, label_range: Sequence[float] | None = None, **options: Any
) -> datasets.DatasetDict:
    """Load labelled clips as train, validation and test splits.

    Args:
        source: a data file or folder, or one of the names demo, mosi, mosi-aligned, mosei and mosei-aligned.
        label_range: the lowest and highest label, where the scale is not -3 to +3.
        options: the fields of `ReadOptions`, which docs/data.md describes.
    """
    data, facts = open_source(source, **options)
    facts.label_range = list(checked_range(STANDARD_RANGE if label_range is None else label_range))
    labels = [checked_labels(split, facts.label_range) for split in data.values()]
    if label_range is None:
        refuse_undeclared_scale(np.concatenate(labels))
    facts.loaded_with = {"source": _located(source), "label_range": label_range, **asdict(_read_options(options))}
    facts.loaded_with["extractors"] = facts.extractors or {}  # with the revisions that were used
    for split in data.values():
        split.info.description = facts.to_json()
    facts.warn()
    return data


def load_clips(source: str | PathLike[str], **options: Any) -> datasets.Dataset:
    """Load every clip of a source, in the source's order. Labels may be missing."""
    data, facts = open_source(source, **options)
    facts.warn()
    return join_splits(data)


def join_splits(data: datasets.DatasetDict) -> datasets.Dataset:
    clips = datasets.concatenate_datasets(list(data.values()))
    return _with_arrays(clips.select(np.argsort(column_of(clips, "position")), keep_in_memory=True))


def open_source(source: str | PathLike[str], **options: Any) -> tuple[datasets.DatasetDict, DataFacts]:
    located, read_options = _located(source), _read_options(options)
    data = cached_dataset(located, read_options, lambda: _read(located, read_options))
    facts = recorded_facts(next(iter(data.values())))
    assert facts is not None
    return datasets.DatasetDict({name: _with_arrays(split) for name, split in data.items()}), facts


def _with_arrays(clips: datasets.Dataset) -> datasets.Dataset:
    """Features come as NumPy arrays. The other columns stay as they are, and so labels stay float64."""
    columns = [name for name in ARRAY_COLUMNS if name in clips.column_names]
    return clips.with_format("numpy", columns=columns, output_all_columns=True) if columns else clips


def _located(source: str | PathLike[str]) -> Path | str:
    """An absolute path, or a name. A local folder called mosi comes before the download."""
    path = Path(source).expanduser().absolute()
    if source == "demo" or (source in DOWNLOADS and not path.exists()):
        return str(source)
    if not path.exists():
        raise InputError(f"There is no file or folder {str(source)!r}. The names are demo, {', '.join(DOWNLOADS)}.")
    return path


def _read_options(options: dict[str, Any]) -> ReadOptions:
    paths: dict[str, Any] = {
        name: str(Path(path).expanduser().absolute())
        for name in ("transcripts", "folds")
        if (path := options.get(name))
    }
    read_options = ReadOptions(**options | paths)
    for name, kind in read_options.row_kinds.items():
        if name not in MODALITIES or kind not in ROW_KINDS:
            raise InputError(f"Row kinds must give audio or vision as word, frame or clip, not {name}={kind}.")
    return read_options


def _read(source: Path | str, options: ReadOptions) -> Corpus:
    if source == "demo":
        return demo_corpus()
    corpus = read_source(source if isinstance(source, Path) else download(source), options)
    check_ids((clip.id, clip.split) for clip in corpus.clips)
    corpus.name = recognise_corpus(corpus)
    add_recordings(corpus, options)
    return corpus
