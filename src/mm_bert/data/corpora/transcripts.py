"""A second source of each clip's words: MMSA's label.csv, another table, or CMU's transcript files."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ...errors import InputError, name_some
from ...files.text import read_text
from ...files.typed_values import as_float
from ..corpus import Corpus, ReadOptions, SourceClip
from ..tables.table import read_table
from .matching import match_clips, plain_words

NEARBY_NAMES = ("label.csv", "MOSI-label.csv", "MOSEI-label.csv")


class Transcripts:
    """The transcripts that the user named, or else a label.csv beside the source or one folder up."""

    def __init__(self, source: Path, options: ReadOptions) -> None:
        folder = source if source.is_dir() else source.parent
        self.is_named = options.transcripts is not None
        nearby = [each / name for each in (folder, folder.parent) for name in NEARBY_NAMES]
        self.candidates = [Path(options.transcripts)] if options.transcripts else nearby
        self.files = list(self.candidates)

    @cached_property
    def sources(self) -> dict[Path, list[SourceClip]]:
        if self.is_named and not self.candidates[0].exists():
            raise InputError(f"There is no transcript file or folder {str(self.candidates[0])!r}.")
        return {path: self._read(path) for path in self.candidates if path.exists()}

    def supply_words(self, corpus: Corpus) -> None:
        """For a format that holds no words."""
        path, matches = self._match(corpus)
        if path is None:
            raise InputError(
                f"A {corpus.format} file holds no words, and no transcripts that match its clips and labels were "
                "found. Put MMSA's label.csv beside it, or use --transcripts. MOSEI's clips are matched by their "
                "times, so they need CMU's transcript folder or a table with start and end."
            )
        if missing := [clip.id for clip, match in zip(corpus.clips, matches, strict=True) if match is None]:
            raise InputError(f"{path.name} has no words for clips {name_some(missing)}.")
        for clip, match in zip(corpus.clips, matches, strict=True):
            assert match is not None
            clip.id, clip.text = match.id, match.text

    def check_words(self, corpus: Corpus) -> list[SourceClip | None]:
        """For a format with words of its own: take the transcripts' ids, and report words that differ."""
        path, matches = self._match(corpus)
        if path is None:
            if self.is_named:
                raise InputError(f"{self.candidates[0].name} does not match the ids and labels of these clips.")
            return matches
        pairs = [(clip, match) for clip, match in zip(corpus.clips, matches, strict=True) if match]
        for clip, match in pairs:
            clip.id, clip.group = match.id, match.group
        differing = [(clip, match) for clip, match in pairs if plain_words(clip.text) != plain_words(match.text)]
        if differing:
            names = name_some([clip.id for clip, _ in differing])
            note = f"The words of {len(differing)} of {len(pairs)} clips differ from {path.name}'s: {names}."
            # Where most differ, the clips' own words are broken. They stay in `words`, since the rows follow them.
            if len(differing) > len(pairs) / 2:
                note += f" Column 'text' is therefore taken from {path.name}."
                for clip, match in pairs:
                    clip.words, clip.text = clip.words or clip.text.split(), match.text
            corpus.notes.append(note)
        return matches

    def splits_of_videos(self) -> dict[str, str]:
        return {clip.group: clip.split for clips in self.sources.values() for clip in clips if clip.split}

    def _match(self, corpus: Corpus) -> tuple[Path | None, list[SourceClip | None]]:
        corpus.options_taken.add("transcripts")
        for path, references in self.sources.items():
            if matches := match_clips(corpus.clips, references):
                return path, matches
            if not self.is_named and {clip.group for clip in corpus.clips} & {clip.group for clip in references}:
                corpus.notes.append(f"{path.name} has these videos, but other clips or labels, so it was not used.")
        return None, [None] * len(corpus.clips)

    def _read(self, path: Path) -> list[SourceClip]:
        if path.is_dir():
            files = sorted(
                file for file in path.rglob("*", recurse_symlinks=True) if file.suffix in (".txt", ".annotprocessed")
            )
            self.files += files
            return [clip for file in files for clip in _read_cmu_transcript(file)]
        try:
            clips = read_table(path, ReadOptions(), keeps_times=True).clips
            return [replace(clip, label=as_float(clip.label)) for clip in clips]
        except InputError:
            if self.is_named:
                raise
            return []  # some other label.csv


def _read_cmu_transcript(file: Path) -> list[SourceClip]:
    clips = []
    for line in filter(str.strip, read_text(file).splitlines()):
        if mosi := re.fullmatch(r"\s*(\d+)\s*_DELIM_(.*)", line):
            video, number, interval, text = file.name.partition(".")[0], mosi[1], None, mosi[2]
        elif mosei := re.fullmatch(r"(.+?)___(\d+)___(-?[\d.]+)___(-?[\d.]+)___(.*)", line):
            video, number, interval, text = mosei[1], mosei[2], (float(mosei[3]), float(mosei[4])), mosei[5]
        else:
            raise InputError(f"{file.name} is not one of CMU's transcripts: it has the line {line[:60]!r}.")
        clips.append(SourceClip(f"{video}_{number}", " ".join(text.split()), None, video, None, interval=interval))
    return clips
