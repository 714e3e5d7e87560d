"""What `mm-bert predict` is given, as jobs: each recording by itself, and each table of features as one."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...data.access import Clips, column_of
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
    channels: int | None = None  # how many, where each has a result and all form one conversation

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
    rows: Mapping[str, SourceClip]  # by id, where they come from one table


type Job = RecordingJob | ClipsJob


def jobs_for(
    inputs: Sequence[str],
    texts: Sequence[str],
    processor: MMBertProcessor,
    options: Mapping[str, Any],
    by_speaker: bool = False,
    has_context: bool = False,
) -> list[Job]:
    """The jobs for files, folders and sentences. The data option `channel="each"` scores each channel."""
    splits_channels = options.get("channel") == "each"
    if splits_channels:
        options = {name: value for name, value in options.items() if name != "channel"}
    # A row of text can fail too, so --skip-failed suits any input.
    load = partial(
        conversations_of if by_speaker else jobs_of, processor=processor, joins_turns=by_speaker or has_context
    )
    by_input = load_each(load, inputs, options, ["skip_failed"])
    jobs: list[Job] = [job for some in by_input for job in some]
    if splits_channels:
        parts = (each_channel(job, has_context) if type(job) is RecordingJob else [job] for job in jobs)
        jobs = [job for some in parts for job in some]
    if texts:
        jobs.append(ClipsJob([{"id": str(index), "text": text} for index, text in enumerate(texts)], {}))
    return jobs


def jobs_of(
    source: str, processor: MMBertProcessor, joins_turns: bool = False, **options: Any
) -> list[RecordingJob] | list[ClipsJob]:
    path, reading = Path(source).expanduser(), read_options(options)
    if is_recordings_folder(path) if path.is_dir() else is_recording(path):
        require_effect(reading, DataFacts(options_taken=list(FILE_OPTIONS)), "a recording")
        files = _named(path, source, contents_of(path)) if path.is_dir() else {source: path}
        return [RecordingJob(name, Recording(file, channel=reading.channel)) for name, file in files.items()]
    tables = tables_in(path) if path.is_dir() else [path] * (path.suffix.lower() in TABLE_READERS)
    if len(tables) != 1 or not path.exists() or (path.is_dir() and any(path.glob("**/*.pkl"))):
        return [ClipsJob(load_clips(source, **options), {})]
    written_at = tables[0].stat().st_mtime_ns
    corpus = read_source(located(source), reading)
    supplied = {*corpus.array_columns, *reading.features}
    is_whole = set(processor.feature_dims) <= supplied and all(clip.text for clip in corpus.clips)
    are_turns = joins_turns and any(clip.conversation for clip in corpus.clips)  # which cannot be scored apart
    if not corpus.lists_recordings or corpus.recordings_implied or is_whole or are_turns:
        rows = {clip.id: replace(clip, arrays={}) for clip in corpus.clips}
        is_current = tables[0].stat().st_mtime_ns == written_at  # the cache must not keep a half-written table
        return [ClipsJob(clips_of(source, options, corpus if is_current else None), rows)]
    add_feature_tables(corpus, reading)
    assert corpus.columns is not None
    corpus.columns.require_no_doubt("start", "end", "text")
    require_effect(reading, DataFacts(corpus.format, options_taken=[*corpus.options_taken, *RECORDING_OPTIONS]))
    check_ids((clip.id, None) for clip in corpus.clips)
    LOGGER.info("%s", corpus.columns)
    return [RecordingJob(clip.id, recording_of(clip), clip.text or None, clip) for clip in corpus.clips]


def conversations_of(source: str, processor: MMBertProcessor, joins_turns: bool, **options: Any) -> Sequence[Job]:
    """Jobs that have speakers. To `jobs_of`, subtitles are a table with a clip for each cue."""
    if files := _subtitles_in(source):
        require_effect(read_options(options), DataFacts(options_taken=["skip_failed"]), "subtitles")
        return [SubtitlesJob(name, Recording(file)) for name, file in files.items()]
    jobs = jobs_of(source, processor, joins_turns, **options)
    if any(isinstance(job, ClipsJob) and not any(column_of(job.clips, "conversation")) for job in jobs):
        raise InputError(
            f"--by-speaker needs recordings, subtitles or conversations, and {source} holds separate clips. If they "
            "are turns, name their columns: --columns conversation=NAME,speaker=NAME."
        )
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


def each_channel(job: RecordingJob, has_context: bool) -> list[RecordingJob]:
    """A transcript covers every side, so each is transcribed by itself."""
    from ...media.extractor import channel_count  # it needs the media extra

    try:
        count = channel_count(job.recording)
    except InputError:
        return [job]  # its fault is reported when it is scored
    if count < 2 or job.recording.channel is not None:
        return [job]
    if has_context:
        return [job._replace(text=None, channels=count)]
    return [job._replace(recording=replace(job.recording, channel=number), text=None) for number in range(count)]
