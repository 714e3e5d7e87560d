"""Scores a recording of any length: utterance by utterance, and as a whole."""

import math
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from typing import Any, Unpack

import numpy as np
from tqdm.auto import tqdm

from ..media.extractor import Extractor, duration_of, sound_blocks
from ..media.recording import Recording
from ..media.settings import ExtractorSettings, extracted_modalities
from ..media.speech import LONGEST_UTTERANCE
from ..models.modeling import MMBertPreTrainedModel
from ..processing.alignment import even_intervals
from ..processing.features import MODALITIES
from ..processing.processor import Clip, MMBertProcessor
from .prediction import Prediction
from .scoring import ScoringOptions, score_clips

UTTERANCES_AT_ONCE = 32  # the features of no more than these are ever in memory


class RecordingScorer:
    """Extracts features exactly as they were extracted for the model's training."""

    def __init__(self, model: MMBertPreTrainedModel, processor: MMBertProcessor) -> None:
        self.model, self.processor = model, processor
        settings = ExtractorSettings.from_dict(processor.extractors)
        modalities = [name for name in extracted_modalities(processor.extractors) if name in processor.feature_dims]
        self.extractor = Extractor(settings, ["words", *modalities], model.device)

    def __call__(self, given: Clip, **options: Unpack[ScoringOptions]) -> Prediction:
        """`given` has a `recording`, and may have its `text` and features."""
        return self.score(self.stretches(given), given, **options)

    def score(self, stretches: list[Recording], given: Clip, **options: Unpack[ScoringOptions]) -> Prediction:
        """The whole's scores are the mean of the utterances', weighted by their durations."""
        is_hidden = None if options.pop("progress", False) else True
        bar = tqdm(stretches, "Scoring", unit="utterance", leave=False, disable=is_hidden)
        clips = (self.clip(stretch, given, options.get("without", ())) for stretch in bar)
        utterances, durations = [], []
        while some := list(islice(clips, UTTERANCES_AT_ONCE)):
            for clip, scored in zip(some, score_clips(self.model, self.processor, some, **options), strict=True):
                missing = scored.missing if clip["text"] or not self.processor.uses_text else ["text", *scored.missing]
                timed = {key: clip[key] for key in ("start", "end", "text")}
                utterances.append(replace(scored, id=None, missing=missing, **timed))
                durations.append(clip["end"] - clip["start"])
        return Prediction(
            self.model.config.target,
            np.average([each.scores for each in utterances], axis=0, weights=durations),
            id=given.get("id"),
            missing=[name for name in utterances[0].missing if all(name in each.missing for each in utterances)],
            warnings=list(dict.fromkeys(message for each in utterances for message in each.warnings)),
            utterances=utterances,
        )

    def stretches(self, given: Clip) -> list[Recording]:
        """A short recording, or one with its transcript or features, is one clip, as in training."""
        recording = given["recording"]
        duration = duration_of(recording)
        if given["text"] is not None or given.keys() & set(MODALITIES) or duration <= LONGEST_UTTERANCE:
            return [recording]
        spans = self.extractor.find_speech(sound_blocks(recording))
        if not spans:  # the face may still be there
            spans = even_intervals(0, duration, math.ceil(duration / LONGEST_UTTERANCE)).tolist()
        return [replace(recording, start=recording.start + start, end=recording.start + end) for start, end in spans]

    def clip(self, stretch: Recording, given: Clip, without: Collection[str] = ()) -> dict[str, Any]:
        text, unwanted = given["text"], {*without, *(name for name in MODALITIES if name in given)}
        if text is not None and not self.processor.word_aligned:
            unwanted.add("words")
        parts = [part for part in self.extractor.parts if part not in unwanted]
        clip = {**dict.fromkeys(self.processor.feature_dims), **given, "id": str(stretch)}
        for columns in self.extractor(stretch, text, parts).values():
            clip |= columns
        return clip | {"start": round(stretch.start, 3), "end": round(stretch.start + duration_of(stretch), 3)}
