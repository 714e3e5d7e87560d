"""`load_dataset` and `load_clips`: from a path or a name to clips."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import datasets
import numpy as np

from ..models.errors import InputError
from ..models.label_scale import checked_range
from .access import column_of
from .cache import cached_dataset
from .corpus import ARRAY_COLUMNS, Corpus, ReadOptions
from .demo import demo_corpus
from .downloads import DOWNLOADS, download
from .facts import DataFacts, recorded_facts
from .labels import checked_labels, refuse_undeclared_scale
from .options import read_options, require_effect
from .readers.columns import no_such_column
from .readers.recognise import read_source
from .recordings import extract, plan_extraction
from .splits import check_ids, complete_splits, splits_to_draw
from .standard import LABEL_RANGES, recognise_corpus

LOGGER = logging.getLogger(__name__)

Check = Callable[[DataFacts, Any], object]  # of the facts, and of clips that have at least their ids and labels


def load_dataset(
    source: str | PathLike[str], *, label_range: Sequence[float] | None = None, **options: Any
) -> datasets.DatasetDict:
    """Load labelled clips as train, validation and test splits.

    Args:
        source: a data file or folder, or one of the names demo, mosi, mosi-aligned, mosei and mosei-aligned.
        label_range: the lowest and highest label, where the scale is not -3 to +3.
        options: the fields of `ReadOptions`, which docs/data.md describes.
    """

    def check(facts: DataFacts, clips: Any) -> None:
        require_label_column(facts)
        if facts.columns and facts.drawn:
            facts.columns.require_no_doubt("split", "group")
        if facts.columns and options.get("modalities") != "text" and not facts.feature_dims:
            facts.columns.require_no_doubt("path")
        facts.label_range = facts.label_range if label_range is None else list(checked_range(label_range))
        labels = checked_labels(clips, facts.scale)
        if facts.label_range is None:
            refuse_undeclared_scale(labels, facts.scale)

    data, facts = open_source(source, check, **options)
    facts.loaded_with = {"source": _located(source), "label_range": label_range, **asdict(read_options(options))}
    facts.loaded_with["extractors"] = facts.extractors or {}  # with the revisions that were used
    del facts.loaded_with["cpu"]
    for split in data.values():
        split.info.description = facts.to_json()
    facts.warn()
    return data


def load_clips(source: str | PathLike[str], **options: Any) -> datasets.Dataset:
    """Load every clip of a source, in the source's order. Labels may be missing."""
    data, facts = open_source(source, **options)
    facts.warn()
    return join_splits(data)


def require_label_column(facts: DataFacts) -> None:
    if (columns := facts.columns) and "label" not in columns.used:
        raise no_such_column(columns.table, [*columns.used.values(), *columns.unused], "label", "label")


def join_splits(data: datasets.DatasetDict) -> datasets.Dataset:
    clips = datasets.concatenate_datasets(list(data.values()))
    return _with_arrays(clips.select(np.argsort(column_of(clips, "position")), keep_in_memory=True))


def open_source(
    source: str | PathLike[str], check: Check = lambda facts, clips: None, **options: Any
) -> tuple[datasets.DatasetDict, DataFacts]:
    """`check` runs on what was loaded, and also before any recording is extracted."""
    located, checked_options = _located(source), read_options(options)
    is_shown = False

    def check_and_show(facts: DataFacts, clips: Any) -> None:
        nonlocal is_shown
        require_effect(checked_options, facts)
        check(facts, clips)
        if facts.columns and not is_shown:
            LOGGER.info("%s", facts.columns)
            is_shown = True

    data = cached_dataset(located, checked_options, lambda: _read(located, checked_options, check_and_show))
    facts = recorded_facts(next(iter(data.values())))
    assert facts is not None
    check_and_show(facts, datasets.concatenate_datasets(list(data.values())))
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


def _read(source: Path | str, options: ReadOptions, check: Check) -> tuple[Corpus, DataFacts]:
    if source == "demo":
        corpus = demo_corpus()
    else:
        corpus = read_source(source if isinstance(source, Path) else download(source), options)
        corpus.name = recognise_corpus(corpus)
    check_ids((clip.id, clip.split) for clip in corpus.clips)
    modalities = plan_extraction(corpus, options) if corpus.clips else None
    if modalities is not None and corpus.clips:
        check(_facts_of(corpus, options), [{"id": clip.id, "label": clip.label} for clip in corpus.clips])
        extract(corpus, modalities, options)
    if not corpus.clips:
        raise InputError(f"{source} holds no clips. {' '.join(corpus.notes)}")
    facts = _facts_of(corpus, options)
    complete_splits(corpus, options.split_seed)
    return corpus, facts


def _facts_of(corpus: Corpus, options: ReadOptions) -> DataFacts:
    drawn, taken = splits_to_draw(corpus), set(corpus.options_taken)
    if drawn:
        taken.add("split_seed")
    if options.row_kinds.keys() <= set(corpus.array_columns):
        taken.add("row_kinds")
    return DataFacts(
        format=corpus.format,
        corpus=corpus.name,
        synthetic=corpus.synthetic,
        row_kinds=dict(options.row_kinds),
        label_range=LABEL_RANGES.get(corpus.name or ""),
        drawn=drawn,
        columns=corpus.columns,
        options_taken=sorted(taken),
    )
