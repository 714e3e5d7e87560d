"""A folder of recordings: a folder for each class, or Hugging Face's audiofolder layout."""

import filecmp
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import name_some
from ...media.recording import media_files_in
from ...targets.class_names import class_key
from ...targets.classes import Classes
from ..corpus import Corpus, ReadOptions, SourceClip, recording_of
from ..seen.marks import recording_hash
from ..splits import split_of
from .folder_classes import doubt_about_classes, emotion_in
from .table import read_clips
from .table_files import Table

ANY_RECORDING = "**"  # among a corpus's files, it stands for the recordings under a folder
FOLDER_FORMAT = "folder table"
METADATA_FILES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
SPLIT_FOLDER = re.compile(r"[a-z]+[\W_]*(\d*|set|data)", re.IGNORECASE)  # test2, but not the class test_anxiety


def metadata_by_split(folder: Path) -> dict[str, Path]:
    """As in train/metadata.csv and test/metadata.csv."""
    files = sorted(file for name in METADATA_FILES for file in folder.glob(f"*/{name}"))
    return {file.parent.name: file for file in files if split_of(file.parent.name)}


def read_recordings_folder(folder: Path, options: ReadOptions) -> Corpus:
    """A recording's first folder may name its split, and the next names its class."""
    files = [file.relative_to(folder) for file in media_files_in(folder)]
    columns: dict[str, list[Any]] = {"path": [file.as_posix() for file in files]}
    depth = _wrapping_folders(files, 0)
    firsts = [file.parts[depth] if len(file.parts) > depth + 1 else "" for file in files]
    if all(split_of(name) and SPLIT_FOLDER.fullmatch(name) for name in firsts):
        if any(split_of(name) != "train" for name in firsts):  # train alone means no splits
            columns["split"] = firsts
        depth = _wrapping_folders(files, depth + 1)
    classes = [file.parts[depth] if len(file.parts) > depth + 1 else None for file in files]
    if any(classes) and not options.label_pattern:
        columns["label"] = classes
    rows: list[tuple[str, Sequence[Any]]] = [(row[0], row) for row in zip(*columns.values(), strict=True)]
    # Folders called 1 to 5 are classes too, unless a task says otherwise.
    table = Table(FOLDER_FORMAT, list(columns), rows)
    corpus = read_clips(table, folder / folder.name, replace(options, task=options.task or Classes.task))
    corpus.task = Classes.task if "label" in columns else None
    corpus.files += [folder / ANY_RECORDING, *(each / name for each in folder.glob("*/") for name in METADATA_FILES)]
    assert corpus.columns is not None
    if "label" in columns and (doubt := doubt_about_classes(files, depth)):
        corpus.columns.doubts["label"] = doubt
    return corpus


def _wrapping_folders(files: list[Path], depth: int) -> int:
    """The depth after the folders that hold everything, as the top folder of a download does."""
    while all(len(file.parts) > depth + 2 for file in files) and len({file.parts[depth] for file in files}) == 1:
        if emotion_in(files[0].parts[depth]) or split_of(files[0].parts[depth]):
            break
        depth += 1
    return depth


def check_identical_files(corpus: Corpus) -> None:
    """A download may hold its own tree once more, whose top folder would then be a class."""
    alike: dict[str, list[SourceClip]] = defaultdict(list)
    for clip in corpus.clips:
        alike[clip.recording_hash or recording_hash(recording_of(clip))].append(clip)
    # The hash reads only a file's two ends.
    copies = [
        (first, other)
        for first, *others in alike.values()
        for other in others
        if filecmp.cmp(str(recording_of(first)), str(recording_of(other)), shallow=False)
    ]
    assert corpus.columns is not None
    if clashes := [pair for pair in copies if class_key(pair[0].label) != class_key(pair[1].label)]:
        first, other = clashes[0]
        corpus.columns.doubts["label"] = (
            f"{len(clashes)} recordings are identical to one with another label, such as {first.id!r} "
            f"({first.label}) and {other.id!r} ({other.label}). Remove the copies, or give the folder that holds "
            "each recording once."
        )
    elif copies:
        names = name_some([other.id for _, other in copies])
        corpus.notes.append(f"{len(copies)} recordings are copies of others, and so count twice: {names}.")
