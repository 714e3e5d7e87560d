"""A folder of CMU SDK .csd files. Each holds whole videos, which are cut here at the labels' intervals."""

from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...errors import InputError, name_some
from ...files.typed_values import as_text
from ...libraries.failed_downloads import refuse_failed_download
from ...processing.alignment import overlapping
from ...processing.features import MODALITIES
from ..corpus import ColumnUse, Corpus, ReadOptions, SourceClip
from .folds import assign_folds
from .matching import Matches, plain_words
from .other_labels import MOSEI_EMOTIONS, choose_labels
from .sdk import PAUSE, SEGMENT_ID, mosi_clip_id, sentiment_of
from .transcripts import Transcripts

# What a file's name contains, for each role, best first.
ROLES = {
    "label": ("labelssentiment", "opinion_labels", "all_labels", "labels.csd"),
    "words": ("_timestampedwords", "words"),
    "audio": ("covarep", "coavarep", "opensmile"),
    "vision": ("facet", "openface"),
}


class CsdFile:
    """One .csd file: features and their intervals for each video."""

    def __init__(self, path: Path) -> None:
        refuse_failed_download(path)
        self.name = path.name
        try:
            self.videos = next(iter(h5py.File(path, locking=False).values()))["data"]
        except (OSError, KeyError, ValueError, StopIteration) as error:
            raise InputError(f"{path.name} is truncated, or is not a .csd file: {error}") from error
        if any(SEGMENT_ID.fullmatch(video) for video in self.videos):
            raise InputError(f"{path.name} was already cut into clips by the SDK. Use the files that it came from.")
        self.in_time_order = lru_cache(maxsize=1)(self._in_time_order)  # a video's clips follow one another

    def read(self, video: str) -> tuple[np.ndarray, np.ndarray]:
        if video not in self.videos:
            return np.zeros((0, 1)), np.zeros((0, 2))
        try:
            features, times = self.videos[video]["features"][()], self.videos[video]["intervals"][()]
        except (OSError, KeyError) as error:
            raise InputError(f"{self.name} is damaged at video {video!r}: {error}") from error
        if features.ndim != 2 or times.shape != (len(features), 2):
            raise InputError(f"{self.name} has features {features.shape} but intervals {times.shape} for {video!r}.")
        return features, times.astype(float)

    def span(self, clip: SourceClip) -> slice:
        assert clip.interval is not None
        first, past = overlapping(self.in_time_order(clip.group)[1], np.array([clip.interval]))
        return slice(first[0], past[0] if clip.interval[1] > clip.interval[0] else first[0])

    def features(self, clip: SourceClip) -> np.ndarray:
        return self.in_time_order(clip.group)[0][self.span(clip)].copy()  # a view would keep the whole video

    def times(self, clip: SourceClip) -> np.ndarray:
        assert clip.interval is not None
        return self.in_time_order(clip.group)[1][self.span(clip)] - clip.interval[0]

    def _in_time_order(self, video: str) -> tuple[np.ndarray, np.ndarray]:
        features, times = self.read(video)
        order = times[:, 0].argsort(kind="stable")
        return features[order], times[order]


def read_csd_folder(folder: Path, options: ReadOptions, transcripts: Transcripts) -> Corpus:
    corpus = Corpus("CMU SDK .csd", [], options_taken={"columns", "folds"})
    files = _choose_files(folder, options, corpus)
    sequences = {role: CsdFile(file) for role, file in files.items()}
    modalities = [name for name in MODALITIES if name in sequences]
    corpus.array_columns = ("word_times", *modalities, *(f"{name}_times" for name in modalities))
    corpus.row_kinds = dict.fromkeys(modalities, "frame")
    corpus.files += files.values()

    corpus.clips, is_mosi = _labelled_clips(sequences["label"])
    if not corpus.clips:
        return corpus
    late_words = []
    for clip in corpus.clips:
        all_words, span = sequences["words"].in_time_order(clip.group)[0][:, 0], sequences["words"].span(clip)
        words = np.array([as_text(word) for word in all_words[span]], dtype=str)
        clip.words = words[words != PAUSE].tolist()
        clip.text = " ".join(clip.words)
        clip.arrays["word_times"] = sequences["words"].times(clip)[words != PAUSE].view
        for name in modalities:
            clip.arrays[name] = partial(sequences[name].features, clip)
            clip.arrays[f"{name}_times"] = partial(sequences[name].times, clip)
        late_words.append([word for word in map(as_text, all_words[span.start + 1 : span.stop + 1]) if word != PAUSE])

    matches = transcripts.check_words(corpus)
    fits, late_fits = (_share_that_agrees(words, matches) for words in ([c.words for c in corpus.clips], late_words))
    if late_fits > max(fits, 0.5):
        corpus.notes.append(
            f"{files['words'].name} seems to be off by one row: given the next row's word for each interval, "
            f"{late_fits:.0%} of the clips agree. Word-aligned features will be a word late."
        )
    choose_labels(corpus, options)  # only now, since the transcripts are matched by the sentiment
    assign_folds(corpus, folder, options, transcripts, is_mosi)
    return corpus


def _share_that_agrees(word_lists: list[Any], matches: Matches) -> float:
    pairs = zip(word_lists, matches, strict=True)
    return sum(plain_words(" ".join(words)) == plain_words(match.text) for words, match in pairs if match) / len(
        matches
    )


def _labelled_clips(labels: CsdFile) -> tuple[list[SourceClip], bool]:
    clips, is_mosi = [], "mosei" not in labels.name.lower()
    for video in sorted(labels.videos):
        values, intervals = labels.read(video)
        is_mosi = is_mosi and values.shape[1] == 1
        for row, (value, (start, end)) in enumerate(zip(values, intervals, strict=True)):
            clip_id = mosi_clip_id(f"{video}[{row}]") if is_mosi else f"{video}[{row}]"
            clips.append(SourceClip(clip_id, "", sentiment_of(value, clip_id), video, None, interval=(start, end)))
            if len(value) == 1 + len(MOSEI_EMOTIONS):
                clips[-1].extra_labels = dict(zip(MOSEI_EMOTIONS, (float(str(v)) for v in value[1:]), strict=True))
    return clips, is_mosi


def _choose_files(folder: Path, options: ReadOptions, corpus: Corpus) -> dict[str, Path]:
    if unknown := [role for role in options.columns if role not in ROLES]:
        raise InputError(f"A folder of .csd files has no {unknown[0]!r} to name. Choose from {', '.join(ROLES)}.")
    files, chosen = sorted(folder.glob("*.csd")), {}
    for role, parts in ROLES.items():
        named = options.columns.get(role)
        if named == "":
            continue
        if role == "label" and (options.targets or len(options.trained_columns.get("label", ())) > 1):
            parts = parts[1:]  # the older file of sentiments has no emotions
        candidates = list(dict.fromkeys(_named_like(files, (named.lower(),) if named else parts)))
        if candidates:
            chosen[role] = candidates[0]
        elif named or role not in MODALITIES:
            raise InputError(
                f"{folder} has no .csd file for {role}, among {name_some([file.name for file in files], 8)}. Add it, "
                f"or give part of its name: --columns {role}=NAME."
            )
        if len(candidates) > 1:
            corpus.notes.append(
                f"{role} is read from {candidates[0].name}. Choose another with --columns {role}=NAME."
            )
    unused = [file.name for file in files if file not in chosen.values()]
    corpus.columns = ColumnUse(folder.name, {role: file.name for role, file in chosen.items()}, unused, {})
    return chosen


def _named_like(files: list[Path], parts: tuple[str, ...]) -> Iterator[Path]:
    return (file for part in parts for file in files if part in file.name.lower())
