"""Tells the format of a file or folder, and calls its reader."""

from pathlib import Path
from typing import Any

from ..errors import InputError, name_some
from ..files.results import is_results_file
from ..media.recording import media_files_in
from ..media.subtitles import SEGMENT_SUFFIXES, SUBTITLE_SUFFIXES, holds_segments
from .corpora.clip_lists import is_clip_list, read_clip_lists
from .corpora.cm_bert_folder import find_text_folder, read_cm_bert_folder
from .corpora.csd import read_csd_folder
from .corpora.iemocap import evaluation_files, read_iemocap
from .corpora.mmsa import read_mmsa
from .corpora.mult import read_mult
from .corpora.other_labels import choose_labels
from .corpora.safe_pickle import load_pickle
from .corpora.transcripts import Transcripts
from .corpus import Corpus, ReadOptions
from .sources import is_by_split, located
from .splits import SPLIT_OF, SPLITS, split_in_name
from .tables.columns import header_test
from .tables.folders import metadata_by_split, read_recordings_folder
from .tables.headers import HEADERS, name_by_position, plain
from .tables.in_memory import read_in_memory
from .tables.split_files import files_by_split, join_corpora
from .tables.table import read_table
from .tables.table_files import TABLE_READERS, read_rows

PICKLE_SUFFIXES = (".pkl", ".pickle")


def read_source(source: Any, options: ReadOptions) -> Corpus:
    """`source` is a path, data in memory, or a dict from splits to either."""
    if isinstance(source, Path):
        return _read_path(source, options)
    if is_by_split(source):
        return join_corpora({split: read_source(each, options) for split, each in source.items()})
    return read_in_memory(source, options)


def _read_path(path: Path, options: ReadOptions) -> Corpus:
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
    if evaluation_files(folder):
        return read_iemocap(folder, options)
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
    files = files or tables_in(folder)
    if not files and (by_split := metadata_by_split(folder)):
        corpus = read_source(located(by_split), options)
        corpus.files += by_split.values()
        if bare := [each.name for each in folder.glob("*/") if each.name not in by_split and media_files_in(each)]:
            raise InputError(f"The folders {name_some(sorted(bare))} hold recordings, but no metadata file. Add one.")
        return corpus
    if is_recordings_folder(folder):
        return read_recordings_folder(folder, options)
    if len(files) > 1 and (tables := _tables_by_split(files, options)):
        return _read_split_tables(tables, files, options)
    if len(files) != 1:
        found = name_some([str(file.relative_to(folder)) for file in files], 8) or "no data that can be read"
        raise InputError(f"{folder} holds {found}. Name one file.")
    corpus = _read_file(files[0], options, transcripts)
    corpus.files += [files[0], folder / "Processed"]
    return corpus


def tables_in(folder: Path) -> list[Path]:
    """Beside recordings, notes and transcripts are no tables. Nor is a file of scores, which is an output."""
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in TABLE_READERS and file.name[0] != ".")
    files = [file for file in files if not is_results_file(file)]
    plain_tables = [file for file in files if not _may_be_sidecar(file)]
    return plain_tables if files != plain_tables and media_files_in(folder) else files


def _may_be_sidecar(file: Path) -> bool:
    suffix = file.suffix.lower()
    return suffix in (".txt", ".json", *SUBTITLE_SUFFIXES) or (suffix in SEGMENT_SUFFIXES and holds_segments(file))


def is_recordings_folder(folder: Path) -> bool:
    """Whether it holds recordings, and no table or other data that describes them."""
    described = [*tables_in(folder), *folder.glob("*.pkl"), *folder.glob("*.csd"), *folder.glob("Processed/*.pkl")]
    return not described and not metadata_by_split(folder) and bool(media_files_in(folder))


def _tables_by_split(files: list[Path], options: ReadOptions) -> dict[str, Path] | None:
    """None unless the names of the tables of clips tell their splits. The training split's may have none."""
    named = [file for file in files if split_in_name(file) and _lists_clips(file, options)]
    if not named:
        return None
    others = [file for file in files if not split_in_name(file) and _lists_clips(file, options)]
    by_split = files_by_split(named)
    if len(others) == 1 and "train" not in by_split and _header(others[0], options) == _header(named[0], options):
        by_split["train"] = others.pop()
    if others:
        raise InputError(
            f"{name_some([file.name for file in others])} in {others[0].parent} lists clips too, and its name tells "
            "no split. Name the files to use, as in train=FILE validation=FILE test=FILE."
        )
    return {split: by_split[split] for split in SPLITS if split in by_split} if len(by_split) > 1 else None


def _read_split_tables(by_split: dict[str, Path], files: list[Path], options: ReadOptions) -> Corpus:
    corpus = read_source(by_split, options)
    corpus.files += files
    if "train" in by_split and not split_in_name(by_split["train"]):
        corpus.notes.append(f"{by_split['train'].name} is taken for the training split.")
    unread = [file for file in files if file not in by_split.values()]
    if unread := [file for file in unread if not any(map(file.full_match, options.features.values()))]:
        corpus.notes.append(f"These files list no clips, and were not read: {name_some([f.name for f in unread])}.")
    return corpus


def _header(file: Path, options: ReadOptions) -> set[str]:
    return set(map(plain, read_rows(file, header_test(options.columns)).header))


def _lists_clips(file: Path, options: ReadOptions) -> bool:
    """Beside its tables of clips, a folder may hold tables of features, which have no label."""
    if file.suffix.lower() not in TABLE_READERS:
        return False
    wanted = {*HEADERS["text"], *HEADERS["label"], *options.columns.values(), *options.targets}
    try:  # a table with no header counts, so that the error says what it lacks
        return not _header(file, options).isdisjoint(map(plain, [*wanted, name_by_position(1)]))
    except InputError:
        if split_in_name(file) or file.suffix.lower() not in (".txt", ".json"):
            raise
        return False  # a note or a file of settings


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
    if corpus.clips and corpus.clips[0].extra_labels:
        choose_labels(corpus, options)
    return corpus


def _ids(split: Any) -> Any:
    return split["id"] if isinstance(split, dict) else split
