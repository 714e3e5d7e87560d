"""What `mm-bert predict` is given, as jobs: each recording by itself, and each table of features as one."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...data.access import Clips
from ...data.corpus import SourceClip, recording_of
from ...data.facts import DataFacts
from ...data.loading import LOGGER, clips_of, load_clips
from ...data.options import load_each, read_options, require_effect
from ...data.recognise import is_recordings_folder, read_source, tables_in
from ...data.recordings import RECORDING_OPTIONS
from ...data.sources import located
from ...data.splits import check_ids
from ...data.tables.feature_table import add_feature_tables
from ...data.tables.table_files import TABLE_READERS
from ...data.wholes import Wholes
from ...errors import InputError, InputWarning
from ...media.recording import FolderContents, Recording, contents_of, is_recording
from ...media.sidecars import left_out_of
from ...processing.processor import MMBertProcessor
from ..subtitles import names_subtitles

FILE_OPTIONS = ("channel", "skip_failed")  # the data options that a bare recording has a use for


class RecordingJob(NamedTuple):
    id: str
    recording: Recording
    text: str | None = None
    clip: SourceClip | None = None  # its row of a table, with any features

    def as_input(self) -> dict[str, Any]:
        given = {"id": self.id, "recording": self.recording, "text": self.text}
        if self.clip is None:
            return given
        arrays = {name: values for name in self.clip.arrays if (values := self.clip.read(name)) is not None}
        return given | arrays | ({"words": self.clip.words} if self.clip.words else {})

    @property
    def cells(self) -> dict[str, Any]:
        return self.clip.cells if self.clip else {}


class SubtitlesJob(RecordingJob):
    """Its `recording` is a file of subtitles, which is scored as a whole."""


class ClipsJob(NamedTuple):
    clips: Clips
    cells: list[dict[str, Any]]  # each one's row, where they come from one table


type Job = RecordingJob | ClipsJob


def jobs_for(
    inputs: Sequence[str],
    texts: Sequence[str],
    processor: MMBertProcessor,
    options: Mapping[str, Any],
    by_speaker: bool = False,
    has_context: bool = False,
) -> list[Job]:
    """The jobs for files, folders and sentences. Under the data option `channel="each"`, each channel is a job."""
    splits_channels = options.get("channel") == "each"
    if splits_channels:
        options = {name: value for name, value in options.items() if name != "channel"}
    # A row of text can fail too, so --skip-failed suits any input.
    load = partial(conversations_of if by_speaker else jobs_of, processor=processor, has_context=has_context)
    by_input = load_each(load, inputs, options, ["skip_failed"])
    jobs: list[Job] = [job for some in by_input for job in some]
    if splits_channels:
        jobs = [each for job in jobs for each in (each_channel(job) if type(job) is RecordingJob else [job])]
    if texts:
        jobs.append(ClipsJob([{"id": str(index), "text": text} for index, text in enumerate(texts)], []))
    return jobs


def jobs_of(
    source: str, processor: MMBertProcessor, has_context: bool = False, **options: Any
) -> list[RecordingJob] | list[ClipsJob]:
    path, reading = Path(source).expanduser(), read_options(options)
    if is_recordings_folder(path) if path.is_dir() else is_recording(path):
        require_effect(reading, DataFacts(options_taken=list(FILE_OPTIONS)), "a recording")
        files = _named(path, source, contents_of(path)) if path.is_dir() else {source: path}
        return [RecordingJob(name, Recording(file, channel=reading.channel)) for name, file in files.items()]
    tables = tables_in(path) if path.is_dir() else [path] * (path.suffix.lower() in TABLE_READERS)
    if len(tables) != 1 or not path.exists() or (path.is_dir() and any(path.glob("**/*.pkl"))):
        return [ClipsJob(load_clips(source, **options), [])]
    written_at = tables[0].stat().st_mtime_ns
    corpus = read_source(located(source), reading)
    supplied = {*corpus.array_columns, *reading.features}
    is_whole = set(processor.feature_dims) <= supplied and all(clip.text for clip in corpus.clips)
    are_turns = has_context and any(clip.conversation for clip in corpus.clips)  # which cannot be scored apart
    if not corpus.lists_recordings or corpus.recordings_implied or is_whole or are_turns:
        cells = {clip.id: clip.cells for clip in corpus.clips}
        is_current = tables[0].stat().st_mtime_ns == written_at  # the cache must not keep a half-written table
        clips = clips_of(source, options, corpus if is_current else None)
        return [ClipsJob(clips, [cells.get(name, {}) for name in Wholes(clips).ids])]
    add_feature_tables(corpus, reading)
    assert corpus.columns is not None
    corpus.columns.require_no_doubt("start", "end", "text")
    require_effect(reading, DataFacts(corpus.format, options_taken=[*corpus.options_taken, *RECORDING_OPTIONS]))
    check_ids((clip.id, None) for clip in corpus.clips)
    LOGGER.info("%s", corpus.columns)
    return [RecordingJob(clip.id, recording_of(clip), clip.text or None, clip) for clip in corpus.clips]


def conversations_of(source: str, processor: MMBertProcessor, **options: Any) -> Sequence[Job]:
    """Jobs that have speakers. To `jobs_of`, subtitles are a table with a clip for each cue."""
    if files := _subtitles_in(source):
        require_effect(read_options(options), DataFacts(options_taken=["skip_failed"]), "subtitles")
        return [SubtitlesJob(name, Recording(file)) for name, file in files.items()]
    jobs = jobs_of(source, processor, **options)
    if not all(isinstance(job, RecordingJob) for job in jobs):
        raise InputError(f"--by-speaker needs recordings or subtitles, and {source} holds separate clips.")
    return jobs


def _subtitles_in(source: str) -> dict[str, Path]:
    """In a folder with recordings, subtitles are their sidecars."""
    if not (path := Path(source).expanduser()).is_dir():
        return {source: path} if names_subtitles(path) else {}
    contents = contents_of(path)
    unread = [] if contents.recordings else contents.left_out.get("not a recording", [])
    if not (files := set(filter(names_subtitles, unread))):
        return {}
    others = {reason: [each for each in paths if each not in files] for reason, paths in contents.left_out.items()}
    return _named(path, source, FolderContents(sorted(files), others))


def _named(folder: Path, as_typed: str, contents: FolderContents) -> dict[str, Path]:
    """The files to score, by their ids. A warning names the others."""
    if note := left_out_of(folder, contents):
        warnings.warn(note, InputWarning, stacklevel=2)
    return {str(Path(as_typed, file.relative_to(folder))): file for file in contents.recordings}


def each_channel(job: RecordingJob) -> list[RecordingJob]:
    """A transcript covers every side, so each is transcribed by itself."""
    from ...media.extractor import channel_count  # it needs the media extra

    try:
        count = channel_count(job.recording)
    except InputError:
        return [job]  # its fault is reported when it is scored
    if count < 2 or job.recording.channel is not None:
        return [job]
    return [job._replace(recording=replace(job.recording, channel=number), text=None) for number in range(count)]
