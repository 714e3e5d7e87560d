"""Extracts a corpus's recordings, on all of the CPU's cores, and keeps each finished part."""

import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from tqdm.auto import tqdm

from ..errors import InputError, InputWarning, name_some
from ..files.outputs import naming_full_disk
from ..libraries.threads import map_on_threads
from ..media.clip_cache import CachedClip
from ..media.extractor import Extractor, checked_duration, duration_of, has_pictures
from ..media.settings import ExtractorSettings
from ..media.utterances import Stretch, stretches_of
from ..processing.features import DEGRADED_AUDIO, MODALITIES
from .cache_folder import features_folder
from .corpus import Corpus, ReadOptions, SourceClip, recording_of
from .seen.marks import recording_hash

PART_OF = {
    "word_times": "words",
    "audio": "audio",
    "audio_times": "audio",
    DEGRADED_AUDIO: DEGRADED_AUDIO,
    "vision": "vision",
    "vision_times": "vision",
}


class Extraction:
    def __init__(self, corpus: Corpus, modalities: list[str], options: ReadOptions) -> None:
        self.corpus = corpus
        self.failures: dict[str, str] = {}  # by the id of the table's row
        self.pieces: dict[str, list[tuple[SourceClip, CachedClip]]] = {}  # likewise; a long recording has several
        # Headers are read first, so that most faults show in seconds. The sound clips are still extracted and kept.
        self.readable = [clip for clip in corpus.clips if self._attempt(clip.id, partial(self._duration, clip))]
        is_seen = "vision" in modalities and any(has_pictures(recording_of(clip)) for clip in self.readable)
        self.modalities = [name for name in modalities if name != "vision" or is_seen]
        settings, device = ExtractorSettings.from_dict(options.extractors), "cpu" if options.cpu else None
        copies = [DEGRADED_AUDIO] if options.degraded_copies and "audio" in self.modalities else []
        self.extractor = Extractor(settings, ["words", *self.modalities, *copies], device, options.word_times)

    def run(self) -> None:
        extractor = self.extractor
        extractor.settle_language([recording_of(clip) for clip in self.readable])
        for clip in self.readable:
            self.pieces[clip.id] = self._attempt(clip.id, partial(self._pieces, clip)) or []
        everything = [(row, cached) for row, pieces in self.pieces.items() for _, cached in pieces]
        waiting = [(row, cached) for row, cached in everything if cached.parts_to_make]
        extractor.load({part for _, cached in waiting for part in cached.parts_to_make})
        done = map_on_threads(
            lambda each: self._attempt(each[0], each[1].extract), waiting, torch.device(extractor.device)
        )
        with closing(done):
            for _ in tqdm(
                done, "Extracting", len(everything), initial=len(everything) - len(waiting), unit="clip", disable=None
            ):
                pass

    def fill_in(self) -> None:
        """Give the corpus's clips their words and features, with its utterances in place of each long recording."""
        corpus, extractor = self.corpus, self.extractor
        made = [column for column, part in PART_OF.items() if part in extractor.parts]
        if "word_times" in corpus.array_columns or not extractor.times_words:
            made.remove("word_times")
        corpus.array_columns = tuple(dict.fromkeys([*corpus.array_columns, *made]))
        corpus.row_kinds |= dict.fromkeys(self.modalities, "frame")
        corpus.extractors = (corpus.extractors or {}) | extractor.settings_of(*extractor.parts)
        pieces = [piece for row in corpus.clips for piece in self.pieces[row.id]]
        corpus.clips, foreign, misfits = [clip for clip, _ in pieces], [], {}
        for clip, cached in pieces:
            if not clip.text:
                clip.text = str(cached.read("words", "text"))
                foreign += [clip.id] * (str(cached.read("words", "language")) != extractor.settings.language)
            elif misfit := extractor.misfit(recording_of(clip), clip.text):
                misfits[clip.id] = misfit
            clip.arrays |= {name: partial(cached.read, PART_OF[name], name) for name in made}
            clip.recording_hash = clip.recording_hash or recording_hash(recording_of(clip))
        if misfits:
            example = next(iter(misfits.values()))
            corpus.notes.append(
                f"Clips {name_some(list(misfits))} cannot have their transcripts. The first: {example}"
            )
        if foreign:
            language = extractor.settings.language
            corpus.notes.append(f"Clips {name_some(foreign)} seem to be in another language than {language!r}.")

    @staticmethod
    def _is_one_clip(clip: SourceClip) -> bool:
        """A transcript, or features from a table, describe the whole recording."""
        return bool(clip.text) or not clip.arrays.keys().isdisjoint(MODALITIES)

    def _duration(self, clip: SourceClip) -> float:
        return (checked_duration if self._is_one_clip(clip) else duration_of)(recording_of(clip))

    def _pieces(self, row: SourceClip) -> list[tuple[SourceClip, CachedClip]]:
        recording, clips = recording_of(row), [row]
        stretches = [Stretch(recording)] if self._is_one_clip(row) else stretches_of(recording, None, self.extractor)
        if not stretches:
            raise InputError(f"Nobody speaks in {recording}.")
        if stretches != [Stretch(recording)]:
            clips = [_utterance(row, stretch) for stretch in stretches]
            for number, clip in enumerate(clips, start=1):
                clip.id = f"{row.id}#{number}"
                if not row.conversation:
                    clip.conversation, clip.turn = row.id, number
        return [(clip, self._cached(clip)) for clip in clips]

    def _cached(self, clip: SourceClip) -> CachedClip:
        text, is_held_out = " ".join(clip.words or ()) or clip.text or None, clip.split in ("validation", "test")
        return CachedClip(features_folder(), self.extractor, recording_of(clip), text, is_held_out)

    def _attempt(self, row: str, action: Callable[[], Any]) -> Any:
        try:
            with naming_full_disk(features_folder(), "HF_DATASETS_CACHE"):
                return action()
        except InputError as error:
            self.failures[row] = str(error)
            warnings.warn(f"Clip {row!r} failed: {error}", InputWarning, stacklevel=2)


def _utterance(row: SourceClip, stretch: Stretch) -> SourceClip:
    whole = (row.id, stretch.recording.start, stretch.recording.end or 0.0)
    return replace(
        row,
        speaker=row.speaker or stretch.speaker,
        text=stretch.text or "",
        recording=stretch.recording,
        recording_hash=None,
        whole=whole,
        arrays={},
    )
