"""A folder of recordings: a folder for each class, or Hugging Face's audiofolder layout."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...media.recording import media_files_in
from ...targets.classes import Classes
from ..corpus import Corpus, ReadOptions
from ..splits import SPLIT_OF
from .table import read_clips
from .table_files import Table

ANY_RECORDING = "**"  # among a corpus's files, it stands for the recordings under a folder
METADATA_FILES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def metadata_by_split(folder: Path) -> dict[str, Path]:
    """As in train/metadata.csv and test/metadata.csv."""
    files = sorted(file for name in METADATA_FILES for file in folder.glob(f"*/{name}"))
    return {file.parent.name: file for file in files if file.parent.name.lower() in SPLIT_OF}


def read_recordings_folder(folder: Path, options: ReadOptions) -> Corpus:
    """A recording's first folder may name its split, and the next names its class."""
    files = [file.relative_to(folder) for file in media_files_in(folder)]
    columns: dict[str, list[Any]] = {"path": [file.as_posix() for file in files]}
    folders = [file.parts[:-1] for file in files]
    if all(parts and parts[0].lower() in SPLIT_OF for parts in folders):
        if any(SPLIT_OF[parts[0].lower()] != "train" for parts in folders):  # train alone means no splits
            columns["split"] = [parts[0] for parts in folders]
        folders = [parts[1:] for parts in folders]
    if any(folders):
        columns["label"] = [parts[0] if parts else None for parts in folders]
    rows: list[tuple[str, Sequence[Any]]] = [(row[0], row) for row in zip(*columns.values(), strict=True)]
    # Folders called 1 to 5 are classes too, unless a task says otherwise.
    table = Table("folder table", list(columns), rows)
    corpus = read_clips(table, folder / folder.name, replace(options, task=options.task or Classes.task))
    corpus.task = Classes.task if "label" in columns else None
    corpus.files += [folder / ANY_RECORDING, *(each / name for each in folder.glob("*/") for name in METADATA_FILES)]
    return corpus


def name_speakers(corpus: Corpus, pattern: str) -> None:
    try:
        finder = re.compile(pattern)
    except re.error as error:
        raise InputError(f"--speaker-pattern is not a regular expression: {error}.") from error
    for clip in corpus.clips:
        path = clip.keys[0].replace("\\", "/") if clip.keys else ""
        if not (found := finder.search(path.rpartition("/")[2]) or finder.search(path)):
            raise InputError(f"--speaker-pattern {pattern!r} finds no speaker in {path or clip.id!r}.")
        clip.group = found[1 if finder.groups else 0]
    corpus.options_taken.add("speaker_pattern")
    if corpus.columns:
        corpus.columns.used["group"] = pattern
        corpus.columns.doubts.pop("group", None)
