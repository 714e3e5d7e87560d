"""`load_dataset` and `load_clips`: from a path or a name to clips."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import datasets
import numpy as np

from ..models.alignment import ROW_KINDS
from ..models.errors import InputError
from ..models.features import MODALITIES
from ..models.label_scale import STANDARD_RANGE, checked_range
from .access import with_arrays
from .cache import cached_dataset
from .corpus import Corpus, ReadOptions
from .demo import demo_corpus
from .facts import DataFacts, recorded_facts
from .labels import checked_labels, refuse_undeclared_scale
from .readers.table import read_table

NAMES = ("demo",)


def load_dataset(
    source: str | PathLike[str], *, label_range: Sequence[float] | None = None, **options: Any
) -> datasets.DatasetDict:
    """Load labelled clips as train, validation and test splits.

    Args:
        source: a data file or folder, or a name such as "demo".
        label_range: the lowest and highest label, where the scale is not -3 to +3.
        options: the fields of `ReadOptions`, which docs/data.md describes.
    """
    data, facts = open_source(source, **options)
    facts.label_range = list(checked_range(STANDARD_RANGE if label_range is None else label_range))
    labels = [checked_labels(split, facts.label_range) for split in data.values()]
    if label_range is None:
        refuse_undeclared_scale(np.concatenate(labels))
    path = Path(source).expanduser()
    full_source = source if source in NAMES else str(path.absolute())
    facts.loaded_with = {"source": full_source, "label_range": label_range, **options}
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
    return with_arrays(datasets.concatenate_datasets(list(data.values())).sort("position", keep_in_memory=True))


def open_source(source: str | PathLike[str], **options: Any) -> tuple[datasets.DatasetDict, DataFacts]:
    read_options = ReadOptions(**options)
    for name, kind in read_options.row_kinds.items():
        if name not in MODALITIES or kind not in ROW_KINDS:
            raise InputError(f"Row kinds must give audio or vision as word, frame or clip, not {name}={kind}.")
    if source == "demo":
        data = cached_dataset("demo", read_options, demo_corpus)
    else:
        path = Path(source).expanduser().absolute()
        if not path.exists():
            raise InputError(f"There is no file or folder {str(source)!r}. The built-in dataset is called demo.")
        data = cached_dataset(path, read_options, partial(_read, path, read_options))
    facts = recorded_facts(next(iter(data.values())))
    assert facts is not None
    return datasets.DatasetDict({name: with_arrays(split) for name, split in data.items()}), facts


def _read(path: Path, options: ReadOptions) -> Corpus:
    corpus = read_table(path, options)
    corpus.row_kinds |= options.row_kinds
    return corpus
