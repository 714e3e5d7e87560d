"""The standard split of each video, for the formats that hold none."""

import ast
import re
from pathlib import Path

from ...errors import InputError, name_some
from ...files.text import read_text
from ..corpus import Corpus, ReadOptions
from ..splits import split_named
from .transcripts import Transcripts

MOSI_VIDEOS = {"train": 52, "validation": 10, "test": 31}  # in ASCII order of their ids
FOLD_LIST = re.compile(r"^standard_(\w+)_fold\s*=\s*(\[[^\]]*\])", re.MULTILINE)


def assign_folds(corpus: Corpus, folder: Path, options: ReadOptions, transcripts: Transcripts, is_mosi: bool) -> None:
    videos = sorted({clip.group for clip in corpus.clips})
    mosi_splits = [split for split, count in MOSI_VIDEOS.items() for _ in range(count)]
    nearby = next(folder.glob(f"*{'mosi' if is_mosi else 'mosei'}_std_folds.py"), None)
    if fold_file := options.folds or nearby:
        corpus.files.append(Path(fold_file))
        folds = _read_fold_file(Path(fold_file))
    elif is_mosi and len(videos) == len(mosi_splits):
        folds = dict(zip(videos, mosi_splits, strict=True))
    else:
        folds = transcripts.splits_of_videos()
    if not folds.keys() & set(videos):
        raise InputError(
            f"Nothing says which split each video of {folder} is in. Put MMSA's label.csv or the SDK's "
            "cmu_mosei_std_folds.py in the folder, or name one with --transcripts or --folds."
        )
    for clip in corpus.clips:
        clip.split = folds.get(clip.group)
    if outside := [video for video in videos if video not in folds]:
        count = sum(clip.split is None for clip in corpus.clips)
        corpus.notes.append(f"{count} clips are left out, because no fold has their videos: {name_some(outside)}.")
        corpus.clips = [clip for clip in corpus.clips if clip.split]


def _read_fold_file(file: Path) -> dict[str, str]:
    """The SDK's fold file is Python. Only its three list literals are read."""
    folds: dict[str, str] = {}
    for name, literal in FOLD_LIST.findall(read_text(file)):
        try:
            videos = ast.literal_eval(literal)
        except (SyntaxError, ValueError) as error:
            raise InputError(f"standard_{name}_fold in {file.name} is not a plain list of ids.") from error
        for video in videos:
            if folds.setdefault(video, split_named(name)) != split_named(name):
                raise InputError(f"{file.name} puts the video {video!r} in two folds.")
    if not folds:
        raise InputError(f"{file.name} has no list called standard_train_fold, so it is not the SDK's fold file.")
    return folds
