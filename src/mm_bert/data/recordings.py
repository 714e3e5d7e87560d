"""Gives the rows of a table of recordings their words and features."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import datasets
from tqdm.auto import tqdm

from ..errors import InputError, InputWarning, name_some
from ..media.recording import Recording
from ..media.settings import FOREIGN_FEATURES, ExtractorSettings
from ..processing.features import MODALITIES, parse_modalities
from .corpus import Corpus, ReadOptions, SourceClip
from .marks import recording_hash

PART_OF = {
    "word_times": "words",
    "audio": "audio",
    "audio_times": "audio",
    "vision": "vision",
    "vision_times": "vision",
}
RECORDING_OPTIONS = {"modalities", "extractors", "channel", "skip_missing", "skip_failed"}


def plan_extraction(corpus: Corpus, options: ReadOptions) -> list[str] | None:
    """The modalities to extract, after every check that needs no decoding. None if no recording need be read."""
    if not corpus.lists_recordings:
        return None
    assert corpus.columns is not None
    clips = corpus.clips
    corpus.options_taken.add("modalities")
    corpus.files += [file for clip in clips if (file := _recording(clip).file)]
    if not corpus.recordings_implied and not corpus.columns.doubts.keys() & {"start", "end"}:
        for clip in clips:
            clip.recording_hash = recording_hash(_recording(clip))

    wanted = list(MODALITIES) if options.modalities is None else parse_modalities(options.modalities)
    modalities = [name for name in wanted if name not in corpus.array_columns]  # given features come first
    if "vision" in modalities and not any(_recording(clip).may_have_pictures for clip in clips):
        modalities.remove("vision")
    if not modalities and all(clip.text for clip in clips):
        return None
    corpus.columns.require_no_doubt("start", "end", "text")
    if options.extractors is None:
        raise InputError(FOREIGN_FEATURES)
    corpus.options_taken |= RECORDING_OPTIONS
    missing = [clip for clip in clips if (file := _recording(clip).file) and not file.is_file()]
    if missing and not options.skip_missing:
        files = name_some([str(clip.recording) for clip in missing])
        problem = f"{len(missing)} of {len(clips)} rows have no recording: {files}."
        # MMSA's label.csv names no file, and is also used for its text alone.
        if corpus.recordings_implied and options.modalities is None:
            corpus.notes.append(f"Only the text is loaded, because {problem} Use --skip-missing to load the others.")
            return None
        rest = ",".join(["text", *(name for name in MODALITIES if name in corpus.array_columns)])
        raise InputError(f"{problem} Add the files, or use --skip-missing, or --modalities {rest} to do without them.")
    _leave_out(corpus, missing, "their files are missing")
    return modalities


def extract(corpus: Corpus, modalities: list[str], options: ReadOptions) -> None:
    from ..media.clip_cache import CachedClip  # these need the media extra
    from ..media.extractor import Extractor, checked_duration, has_pictures

    failures: dict[str, str] = {}

    def attempt(action: Callable[[], Any], clip: SourceClip) -> Any:
        try:
            return action()
        except InputError as error:
            failures[clip.id] = str(error)
            warnings.warn(f"Clip {clip.id!r} failed: {error}", InputWarning, stacklevel=2)

    # Headers are read first, so that most faults show in seconds. The sound clips are still extracted and kept.
    sound_clips = [clip for clip in corpus.clips if attempt(partial(checked_duration, _recording(clip)), clip)]
    if "vision" in modalities and not any(has_pictures(_recording(clip)) for clip in sound_clips):
        modalities.remove("vision")
    extractor = Extractor(
        ExtractorSettings.from_dict(options.extractors), ["words", *modalities], "cpu" if options.cpu else None
    )
    folder = Path(datasets.config.HF_DATASETS_CACHE, "mm_bert", "recordings")
    cached = {
        clip.id: CachedClip(folder, extractor, _recording(clip), " ".join(clip.words or ()) or clip.text or None)
        for clip in sound_clips
    }
    waiting = [clip for clip in sound_clips if cached[clip.id].parts_to_make]
    extractor.load({part for clip in waiting for part in cached[clip.id].parts_to_make})
    done = len(sound_clips) - len(waiting)
    for clip in tqdm(waiting, "Extracting", len(sound_clips), initial=done, unit="clip", disable=None):
        attempt(cached[clip.id].extract, clip)

    if failures and not options.skip_failed:
        raise InputError(
            f"{len(failures)} of {len(corpus.clips)} recordings failed. The first: {next(iter(failures.values()))} "
            "Mend them and run again, which repeats no finished work, or use --skip-failed."
        )
    _leave_out(corpus, [clip for clip in corpus.clips if clip.id in failures], "their recordings failed")
    made = [column for column, part in PART_OF.items() if part in extractor.parts]
    if "word_times" in corpus.array_columns:
        made.remove("word_times")
    corpus.array_columns = tuple(dict.fromkeys([*corpus.array_columns, *made]))
    corpus.row_kinds |= dict.fromkeys(modalities, "frame")
    corpus.extractors = (corpus.extractors or {}) | extractor.settings_of(*extractor.parts)
    for clip in corpus.clips:
        clip.text = clip.text or str(cached[clip.id].read("words", "text"))
        clip.arrays |= {name: partial(cached[clip.id].read, PART_OF[name], name) for name in made}
        clip.recording_hash = clip.recording_hash or recording_hash(_recording(clip))


def _leave_out(corpus: Corpus, clips: list[SourceClip], reason: str) -> None:
    if ids := dict.fromkeys(clip.id for clip in clips):
        corpus.notes.append(f"{len(ids)} clips are left out, because {reason}: {name_some(list(ids))}.")
        corpus.clips = [clip for clip in corpus.clips if clip.id not in ids]


def _recording(clip: SourceClip) -> Recording:
    assert clip.recording is not None
    return clip.recording
