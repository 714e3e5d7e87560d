"""Scores a recording of any length: utterance by utterance, and as a whole."""

import warnings
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from tqdm.auto import tqdm

from ..data.conversations import place_of
from ..errors import InputWarning
from ..libraries.threads import map_on_threads
from ..media.extractor import Extractor, duration_of, sound_blocks
from ..media.settings import ExtractorSettings, extracted_modalities
from ..media.utterances import Stretch, notes_on, stretches_of
from ..models.modeling import MMBertPreTrainedModel
from ..processing.features import MODALITIES
from ..processing.processor import Clip, MMBertProcessor
from .context import Conversations
from .prediction import NOBODY, Prediction, whole_of
from .scoring import ScoringOptions, score_clips
from .watcher import UNWATCHED, Watcher

UTTERANCES_AT_ONCE = 32  # the features of no more than these are ever in memory


class RecordingScorer:
    """Extracts features exactly as they were extracted for the model's training."""

    def __init__(self, model: MMBertPreTrainedModel, processor: MMBertProcessor, language: str | None = None) -> None:
        self.model, self.processor = model, processor
        settings = ExtractorSettings.from_dict(processor.extractors)
        self.language = language or settings.language or "en"
        modalities = [name for name in extracted_modalities(processor.extractors) if name in processor.feature_dims]
        times_words = processor.word_aligned and bool(processor.feature_dims)
        self.extractor = Extractor(
            replace(settings, language=self.language), ["words", *modalities], model.device, times_words
        )

    def stretches(self, given: Clip, watcher: Watcher = UNWATCHED) -> list[Stretch]:
        if given.keys() & set(MODALITIES):  # the features are those of the whole
            return [Stretch(given["recording"], given["text"])]
        recording, speakers = given["recording"], given.get("speakers")
        return stretches_of(recording, given["text"], self.extractor, watcher.on_listening, speakers)

    def score(
        self,
        stretches: list[Stretch],
        given: Clip,
        watcher: Watcher,
        conversations: Conversations,
        **options: Unpack[ScoringOptions],
    ) -> Prediction:
        return self._whole(self._utterances(stretches, given, watcher, conversations, options), stretches, given)

    def score_channels(self, given: Clip, count: int, **options: Unpack[ScoringOptions]) -> list[Prediction]:
        """A result for each side of a call. Each utterance is scored after all that either side began before it."""
        sides = [{**given, "recording": replace(given["recording"], channel=number)} for number in range(count)]
        pairs = [(self.stretches(side), side) for side in sides]
        if any(own == [Stretch(side["recording"])] for own, side in pairs):  # sides that are not cut have no order
            return [self.score(own, side, UNWATCHED, Conversations(), **options) for own, side in pairs]
        turns = [each._replace(speaker=str(each.recording.channel)) for own, _ in pairs for each in own]
        turns.sort(key=lambda each: each.recording.start)
        scored = self._utterances(turns, given, UNWATCHED, Conversations(), options)
        return [
            self._whole([replace(each, speaker=None) for each in scored if each.speaker == str(number)], *pair)
            for number, pair in enumerate(pairs)
        ]

    def _utterances(
        self,
        stretches: list[Stretch],
        given: Clip,
        watcher: Watcher,
        conversations: Conversations,
        options: ScoringOptions,
    ) -> list[Prediction]:
        is_hidden = None if options.pop("progress", False) and len(stretches) > 1 else True
        make_clip = partial(self.clip, given=given, without=options.get("without", ()))
        utterances: list[Prediction] = []
        with tqdm(total=len(stretches), desc="Scoring", unit="utterance", leave=False, disable=is_hidden) as bar:
            for first in range(0, len(stretches), UTTERANCES_AT_ONCE):
                clips, some = [], stretches[first : first + UTTERANCES_AT_ONCE]
                with closing(map_on_threads(make_clip, some, self.model.device)) as extracted:
                    for clip in extracted:
                        clips.append(clip)
                        bar.update()
                        watcher.on_extracted(first + len(clips), len(stretches))
                scored = score_clips(self.model, self.processor, clips, None, conversations, **options)
                utterances += [self._utterance(*pair, given) for pair in zip(clips, scored, strict=True)]
                watcher.on_scored(clips)
        return utterances

    def _whole(self, utterances: list[Prediction], stretches: list[Stretch], given: Clip) -> Prediction:
        if stretches == [Stretch(given["recording"])]:  # such as one side of a short call, which is half silence
            spans = self.extractor.find_speech(sound_blocks(given["recording"]))
            utterances[0].talk_time = sum(end - start for start, end in spans)
        whole = whole_of(utterances, self.model.config.target, id=given.get("id"), channel=given["recording"].channel)
        is_one_clip = given["text"] is not None or bool(given.keys() & set(MODALITIES))
        notes = notes_on(given["recording"], self.extractor, is_one_clip)
        for note in [*notes, *_notes_on_count(given.get("speakers"), len(whole.speakers))]:
            whole.warnings.append(note)
            warnings.warn(f"{given['recording']}: {note}", InputWarning, stacklevel=2)
        return whole

    def clip(self, stretch: Stretch, given: Clip, without: Collection[str] = ()) -> dict[str, Any]:
        recording, unwanted = stretch.recording, {*without, *(name for name in MODALITIES if name in given)}
        parts = [part for part in self.extractor.parts_for(stretch.text) if part not in unwanted]
        clip = {**dict.fromkeys(self.processor.feature_dims), **given, "id": str(recording), "text": stretch.text}
        clip["language"] = self.language
        if place_of(given):  # the recording is one turn of a longer conversation
            clip["speaker"] = given.get("speaker") or stretch.speaker
        else:
            clip |= {"conversation": "recording", "turn": None, "speaker": stretch.speaker}
        for columns in self.extractor(recording, stretch.text, parts).values():
            clip |= columns
        if "words" in parts and self.extractor.times_words:
            if given.keys() & set(MODALITIES):  # given features may have a row for each of the given words
                clip["word_times"] = self.extractor.times_between_spaces(clip["text"], clip["word_times"])
            else:
                clip["words"] = self.extractor.words_to_time(clip["text"])
        clip["misfit"] = stretch.text and self.extractor.misfit(recording, stretch.text)
        clip["transcript"] = clip["text"]
        if clip["language"] != self.language and self.processor.uses_text:  # the model would misread the words
            clip |= {"text": "", "words": None, "word_times": None}
        return clip | {"start": round(recording.start, 3), "end": round(recording.start + duration_of(recording), 3)}

    def _utterance(self, clip: dict[str, Any], scored: Prediction, given: Clip) -> Prediction:
        place = {key: clip[key] for key in ("start", "end", "speaker")}
        utterance = replace(scored, id=None, text=clip["transcript"], **place)
        heard = set(self.model.config.heeded_modalities) - set(scored.missing)
        if clip["misfit"]:
            utterance.warnings.append(clip["misfit"])
        if clip["language"] != self.language:
            other = f"The speech is in {clip['language']!r}, and the model's language is {self.language!r}"
            if not heard:
                return replace(utterance, scores=None, reason=f"{other}. If it reads both, use --language.")
            utterance.warnings.append(f"{other}, so the words were not used.")
        # A voice encoder makes features of hiss and music too, and the model would score them.
        elif not clip["transcript"] and not heard & {"vision", *given}:
            return replace(utterance, scores=None, reason=NOBODY)
        return utterance


def _notes_on_count(asked: int | None, found: int) -> list[str]:
    if asked is None or found in (0, asked):
        return []
    return [
        f"The number of speakers was given as {asked}, and the result has {found}. A transcript, a sidecar's names "
        "and a chosen channel come before that number, and a voice needs enough speech to be told apart."
    ]
