"""Gives the rows of a table of recordings their words and features."""

from typing import TYPE_CHECKING

from ..errors import InputError, name_some
from ..media.recording import contents_of
from ..media.settings import FOREIGN_FEATURES
from ..media.sidecars import TURNS_SUFFIX, left_out_of, sidecars_of
from ..processing.features import MODALITIES, parse_modalities
from .corpus import Corpus, ReadOptions, SourceClip, recording_of
from .seen.marks import recording_hash
from .tables.folders import ANY_RECORDING

if TYPE_CHECKING:
    from ..media.extractor import Extractor

MOST_NOTES = 5  # on single clips
RECORDING_OPTIONS = {"modalities", "extractors", "channel", "skip_missing", "skip_failed"}


def plan_extraction(corpus: Corpus, options: ReadOptions) -> list[str] | None:
    """The modalities to extract, after every check that needs no decoding. None if no recording need be read."""
    if not corpus.lists_recordings:
        return None
    assert corpus.columns is not None
    clips = corpus.clips
    corpus.options_taken.add("modalities")
    for folder in (file.parent for file in corpus.files if file.name == ANY_RECORDING):
        corpus.notes += filter(None, [left_out_of(folder, contents_of(folder))])
    for file in dict.fromkeys(file for clip in clips if (file := recording_of(clip).file)):
        # The folder and the RTTM file stand for the sidecars that may be added later.
        corpus.files += [file, *sidecars_of(file), file.parent, file.with_suffix(TURNS_SUFFIX)]
    if not corpus.recordings_implied and not corpus.columns.doubts.keys() & {"start", "end"}:
        for clip in clips:
            clip.recording_hash = recording_hash(recording_of(clip))

    wanted = list(MODALITIES) if options.modalities is None else parse_modalities(options.modalities)
    modalities = [name for name in wanted if name not in corpus.array_columns]  # given features come first
    if "vision" in modalities and not any(recording_of(clip).may_have_pictures for clip in clips):
        modalities.remove("vision")
    if not modalities and all(clip.text for clip in clips):
        return None
    corpus.columns.require_no_doubt("start", "end", "text")
    if options.extractors is None:
        raise InputError(FOREIGN_FEATURES)
    corpus.options_taken |= RECORDING_OPTIONS
    missing = [clip for clip in clips if (file := recording_of(clip).file) and not file.is_file()]
    if missing and not options.skip_missing:
        names = name_some([str(clip.recording) for clip in missing])
        problem = f"{len(missing)} of {len(clips)} rows have no recording: {names}."
        # MMSA's label.csv names no file, and is also used for its text alone.
        if corpus.recordings_implied and options.modalities is None:
            corpus.notes.append(f"Only the text is loaded, because {problem} Use --skip-missing to load the others.")
            return None
        rest = ",".join(["text", *(name for name in MODALITIES if name in corpus.array_columns)])
        or_text = f" or --modalities {rest}" if all(clip.text for clip in missing) else ""
        raise InputError(
            f"{problem} Add the files, or name their folder with --recordings. To do without them, use "
            f"--skip-missing{or_text}."
        )
    _leave_out(corpus, missing, "their files are missing")
    return modalities


def extract(corpus: Corpus, modalities: list[str], options: ReadOptions) -> None:
    # These need the media extra.
    from .extraction import Extraction
    from .voices import group_by_voice

    extraction = Extraction(corpus, modalities, options)
    extraction.run()
    if (failures := extraction.failures) and not options.skip_failed:
        raise InputError(
            f"{len(failures)} of {len(corpus.clips)} recordings failed. The first: {next(iter(failures.values()))} "
            "Mend them and run again, which repeats no finished work, or use --skip-failed."
        )
    _leave_out(corpus, [clip for clip in corpus.clips if clip.id in failures], "their recordings failed")
    _add_notes(corpus, extraction.extractor)
    given_columns = set(corpus.array_columns)
    extraction.fill_in()
    group_by_voice(corpus, options, extraction.extractor)
    if options.word_times and "word_times" not in given_columns:
        for clip in corpus.clips:
            _match_words_to_times(clip, extraction.extractor, not given_columns.isdisjoint(MODALITIES))


def _add_notes(corpus: Corpus, extractor: Extractor) -> None:
    from ..media.utterances import notes_on  # it needs the media extra

    notes = {}
    for clip in corpus.clips:
        is_one_clip = bool(clip.text) or not clip.arrays.keys().isdisjoint(MODALITIES)
        if some := notes_on(recording_of(clip), extractor, is_one_clip):
            notes[clip.id] = " ".join(some)
    ids = list(notes)
    corpus.notes += [f"Clip {clip_id!r}: {notes[clip_id]}" for clip_id in ids[:MOST_NOTES]]
    if ids[MOST_NOTES:]:
        corpus.notes.append(f"There are such warnings for {name_some(ids[MOST_NOTES:], 20)} too.")


def _match_words_to_times(clip: SourceClip, extractor: Extractor, has_own_features: bool) -> None:
    """Chinese, Japanese and Thai are timed by word, and not from space to space."""
    text = " ".join(clip.words or ()) or clip.text
    if (words := extractor.words_to_time(text)) == text.split():
        return
    if clip.words or has_own_features:  # the table's features may have a row for each of its own words
        read_times = clip.arrays["word_times"]
        clip.arrays["word_times"] = lambda: extractor.times_between_spaces(text, read_times())
    else:
        clip.words = words


def _leave_out(corpus: Corpus, clips: list[SourceClip], reason: str) -> None:
    if ids := dict.fromkeys(clip.id for clip in clips):
        corpus.notes.append(f"{len(ids)} clips are left out, because {reason}: {name_some(list(ids))}.")
        corpus.clips = [clip for clip in corpus.clips if clip.id not in ids]
