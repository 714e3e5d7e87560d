"""Tells the format of a file or folder, and calls its reader."""

from pathlib import Path
from typing import Any

from ...models.errors import InputError, name_some
from ..corpus import Corpus, ReadOptions
from ..splits import SPLIT_OF
from .clip_lists import is_clip_list, read_clip_lists
from .cm_bert_folder import find_text_folder, read_cm_bert_folder
from .csd import read_csd_folder
from .mmsa import read_mmsa
from .mult import read_mult
from .safe_pickle import load_pickle
from .table import read_table
from .table_files import TABLE_READERS
from .transcripts import Transcripts

PICKLE_SUFFIXES = (".pkl", ".pickle")


def read_source(path: Path, options: ReadOptions) -> Corpus:
    transcripts = Transcripts(path, options)
    corpus = _read_folder(path, options, transcripts) if path.is_dir() else _read_file(path, options, transcripts)
    corpus.files += transcripts.files
    return corpus


def _read_file(path: Path, options: ReadOptions, transcripts: Transcripts) -> Corpus:
    suffix = path.suffix.lower()
    if suffix in TABLE_READERS:
        return read_table(path, options)
    if suffix == ".csd":
        raise InputError(f"A .csd file holds one modality. Give the folder that has them all: {path.parent}")
    if suffix not in PICKLE_SUFFIXES:
        raise InputError(f"{path.name} is of no known kind. Give a table ({', '.join(TABLE_READERS)}) or a .pkl file.")
    content = load_pickle(path)
    if not isinstance(content, dict):
        return _read_pickled(path, {SPLIT_OF.get(path.stem.lower()): content}, options, transcripts)
    return _read_pickled(
        path, {SPLIT_OF[key]: content[key] for key in SPLIT_OF if key in content}, options, transcripts
    )


def _read_folder(folder: Path, options: ReadOptions, transcripts: Transcripts) -> Corpus:
    caches = {split: file for name, split in SPLIT_OF.items() if (file := folder / f"{name}.pkl").exists()}
    # MISA makes its caches beside the .csd files that it downloads. Only those files have columns and folds.
    if any(folder.glob("*.csd")) and (not caches or options.columns or options.folds):
        return read_csd_folder(folder, options, transcripts)
    if text_folder := find_text_folder(folder):
        return read_cm_bert_folder(text_folder, options, transcripts)
    if caches:
        corpus = _read_pickled(
            folder, {split: load_pickle(file) for split, file in caches.items()}, options, transcripts
        )
        corpus.files += caches.values()
        return corpus
    # MMSA keeps its pickles in Processed, and a label.csv that only repeats their text beside it.
    files = sorted([*folder.glob("Processed/*.pkl"), *folder.glob("*.pkl")])
    files = files or sorted(file for file in folder.iterdir() if file.suffix.lower() in TABLE_READERS)
    if len(files) != 1:
        found = name_some([str(file.relative_to(folder)) for file in files], 8) or "no data that can be read"
        raise InputError(f"{folder} holds {found}. Name one file.")
    corpus = _read_file(files[0], options, transcripts)
    corpus.files += [files[0], folder / "Processed"]
    return corpus


def _read_pickled(path: Path, splits: dict[Any, Any], options: ReadOptions, transcripts: Transcripts) -> Corpus:
    try:
        splits = {name: split for name, split in splits.items() if len(split) and len(_ids(split))}
        first = next(iter(splits.values()), None)
        if is_clip_list(first):
            corpus = read_clip_lists(splits)
        elif isinstance(first, dict) and "raw_text" in first:
            corpus = read_mmsa(splits, options)
        elif isinstance(first, dict) and first.keys() >= {"text", "audio", "vision", "labels"}:
            return read_mult(splits, transcripts)
        else:
            raise InputError(
                f"{path.name} is a pickle, but not in the layout of MMSA, MAG-BERT, MISA, MMIM, MulT or MultiBench."
            )
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"A split of {path.name} lacks the key {error}.") from error
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"{path.name} departs from the layout that it begins with: {error}.") from error
    transcripts.check_words(corpus)
    return corpus


def _ids(split: Any) -> Any:
    return split["id"] if isinstance(split, dict) else split
