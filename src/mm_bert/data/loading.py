"""`load_dataset` and `load_clips`: from a path or a name to clips."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import datasets
import numpy as np

from ..errors import InputError
from ..targets.labels import is_missing
from ..targets.number import Number
from .access import Clips, column_of
from .cache import cached_dataset, dataset_in_memory
from .conversation_splits import settle_conversations
from .corpora.downloads import download
from .corpora.standard import LABEL_RANGES, recognise_corpus
from .corpus import NUMPY_COLUMNS, Corpus, ReadOptions
from .demo import demo_corpus
from .facts import DataFacts
from .labels import target_of
from .options import DataOptions, read_options, require_effect
from .recognise import read_source
from .recordings import extract, plan_extraction
from .sources import DataSource, is_on_disk, located
from .splits import check_ids, complete_splits, splits_to_draw
from .tables.columns import no_such_column
from .tables.feature_table import add_feature_tables
from .tables.folders import FOLDER_FORMAT, check_identical_files
from .tables.name_patterns import apply_patterns
from .unlabelled import clear_placeholders, count_unlabelled, hand_context_to_labelled_clips

UNKNOWN_SPEAKERS = (
    "The speakers are unknown, so one may be in several splits, which flatters the figures. Add a column speaker, or "
    "take them from the file names with a regular expression, such as --speaker-pattern '^([^_]+)_'."
)
LOGGER = logging.getLogger(__name__)

Check = Callable[[DataFacts, Clips], object]  # of the facts, and of clips that have at least their ids and labels


def load_dataset(source: DataSource, **options: Unpack[DataOptions]) -> datasets.DatasetDict:
    """Load labelled clips as train, validation and test splits. Unlabelled ones are left out, or are context only.

    Args:
        source: a data file or folder; one of the names demo, mosi, mosi-aligned, mosei and mosei-aligned; a DataFrame,
            a `Dataset` or a list of dicts; or a dict from splits to any of these.
        options: those that docs/data.md describes.
    """
    reading: dict[str, Any] = dict(options)
    label_range = reading.pop("label_range", None)

    def check(facts: DataFacts, clips: Clips) -> None:
        require_label_column(facts)
        if facts.columns and facts.drawn:
            facts.columns.require_no_doubt("split", "group")
        if facts.columns and options.get("modalities") != "text" and not facts.feature_dims:
            facts.columns.require_no_doubt("path")
        facts.override_label_range(label_range)
        target_of([clips], facts)

    place = located(source)
    data, facts = _open_located(place, check, reading)
    # A saved dataset is opened when it is located, and can be opened again.
    replayable = Path(source).expanduser().absolute() if isinstance(source, str | PathLike) else None
    facts.loaded_with = {"source": place if is_on_disk(place) else replayable, "label_range": label_range}
    facts.loaded_with |= asdict(read_options(reading))
    facts.loaded_with["extractors"] = facts.extractors or {}  # with the revisions that were used
    del facts.loaded_with["cpu"], facts.loaded_with["needs_labels"]
    facts.notes += notes_on_speakers(facts)
    _record(facts, data)
    facts.warn()
    return data


def load_clips(source: DataSource, **options: Unpack[DataOptions]) -> datasets.Dataset:
    """Load every clip of a source, in the source's order. Labels may be missing."""
    return clips_of(source, options)


def clips_of(source: DataSource, options: Mapping[str, Any], corpus: Corpus | None = None) -> datasets.Dataset:
    """As `load_clips`. A caller that has just read the source passes its `corpus`, so that it is not read again."""
    reading: dict[str, Any] = {"degraded_copies": False, **options}
    label_range = reading.pop("label_range", None)
    data, facts = _open_located(located(source), None, reading, corpus)
    facts.override_label_range(label_range)
    if facts.columns and "label" in facts.columns.used and "label" in facts.columns.doubts:
        facts.notes.append(facts.columns.doubts["label"])
    _record(facts, data)
    facts.warn()
    return join_splits(data)


def _record(facts: DataFacts, data: datasets.DatasetDict) -> None:
    for split in data.values():
        split.info.description = facts.to_json()


def notes_on_speakers(facts: DataFacts) -> list[str]:
    are_unknown = facts.columns is not None and facts.columns.used.keys() & {"path", "group"} == {"path"}
    return [UNKNOWN_SPEAKERS] if facts.drawn and are_unknown else []


def require_label_column(facts: DataFacts) -> None:
    if not (columns := facts.columns):
        return
    columns.require_no_doubt("label")
    if "label" not in columns.used:
        if facts.format == FOLDER_FORMAT:
            raise InputError(
                f"The recordings in {columns.table} have no labels. Put them in a folder for each class, or find the "
                "label in their names with --label-pattern REGEX."
            )
        raise no_such_column(columns.table, [*columns.used.values(), *columns.unused], "label", "label")


def join_splits(data: datasets.DatasetDict) -> datasets.Dataset:
    clips = datasets.concatenate_datasets(list(data.values()))
    return _with_arrays(clips.select(np.argsort(column_of(clips, "position")), keep_in_memory=True))


def open_source(
    source: DataSource, check_labels: Check | None = None, **options: Any
) -> tuple[datasets.DatasetDict, DataFacts]:
    """With `check_labels`, unlabelled clips are left out. It runs before any recording is extracted, and after."""
    return _open_located(located(source), check_labels, options)


def _open_located(
    place: DataSource, check_labels: Check | None, options: Mapping[str, Any], corpus: Corpus | None = None
) -> tuple[datasets.DatasetDict, DataFacts]:
    checked_options = replace(read_options(options), needs_labels=check_labels is not None)
    is_shown = False

    def check_and_show(facts: DataFacts, clips: Clips) -> None:
        nonlocal is_shown
        require_effect(checked_options, facts)
        if not checked_options.needs_text:
            facts.missing.pop("text", None)
        if (columns := facts.columns) and checked_options.lacks_text(columns.used):  # it was cached without its text
            raise no_such_column(columns.table, [*columns.used.values(), *columns.unused], "text", "text")
        if check_labels:
            check_labels(facts, clips)
        if facts.columns and not is_shown:
            LOGGER.info("%s", facts.columns)
            is_shown = True

    read = partial(_read, place, checked_options, check_and_show, corpus)
    data, facts = cached_dataset(place, checked_options, read) if is_on_disk(place) else dataset_in_memory(read)
    _record(facts, data)
    check_and_show(facts, datasets.concatenate_datasets(list(data.values())))
    return datasets.DatasetDict({name: _with_arrays(split) for name, split in data.items()}), facts


def _with_arrays(clips: datasets.Dataset) -> datasets.Dataset:
    """Features come as NumPy arrays. The other columns stay as they are, and so labels stay float64."""
    columns = [name for name in NUMPY_COLUMNS if name in clips.column_names]
    return clips.with_format("numpy", columns=columns, output_all_columns=True) if columns else clips


def _read(source: DataSource, options: ReadOptions, check: Check, corpus: Corpus | None) -> tuple[Corpus, DataFacts]:
    if isinstance(source, str) and source == "demo":
        corpus = demo_corpus()
    else:
        corpus = corpus or read_source(download(source) if isinstance(source, str) else source, options)
        corpus.name = recognise_corpus(corpus)
    apply_patterns(corpus, options)
    check_ids((clip.id, clip.split) for clip in corpus.clips)
    settle_conversations(corpus, options)
    clear_placeholders(corpus, options.no_label)
    count_unlabelled(corpus, leaves_out=options.needs_labels)
    add_feature_tables(corpus, options)
    modalities = plan_extraction(corpus, options) if corpus.clips else None
    if corpus.format == FOLDER_FORMAT:
        check_identical_files(corpus)
    if modalities is not None and corpus.clips:
        judged = [clip for clip in corpus.clips if not (clip.conversation and is_missing(clip.label))] or corpus.clips
        check(_facts_of(corpus, options), [{"id": clip.id, "label": clip.label} for clip in judged])
        extract(corpus, modalities, options)
    if options.needs_labels:
        hand_context_to_labelled_clips(corpus)
    if not corpus.clips:
        raise InputError(
            f"{source if isinstance(source, Path) else 'The data'} holds no clips. {' '.join(corpus.notes)}"
        )
    facts = _facts_of(corpus, options)
    complete_splits(corpus, options.split_seed)
    return corpus, facts


def _facts_of(corpus: Corpus, options: ReadOptions) -> DataFacts:
    drawn, taken = splits_to_draw(corpus), set(corpus.options_taken)
    if drawn:
        taken.add("split_seed")
    if options.row_kinds.keys() <= set(corpus.array_columns):
        taken.add("row_kinds")
    task = options.task or corpus.task
    has_one_number = task in (None, Number.task) and not any(
        isinstance(clip.label, str | list | dict) for clip in corpus.clips
    )
    return DataFacts(
        format=corpus.format,
        corpus=corpus.name,
        synthetic=corpus.synthetic,
        row_kinds=dict(options.row_kinds),
        label_range=corpus.label_range or (LABEL_RANGES.get(corpus.name or "") if has_one_number else None),
        task=task,
        label_names=corpus.label_names,
        label_columns=corpus.label_columns,
        feature_columns=corpus.feature_columns,
        drawn=drawn,
        unlabelled=corpus.unlabelled if options.needs_labels else {},
        columns=corpus.columns,
        options_taken=sorted(taken),
    )
