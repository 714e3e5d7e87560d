"""Scores a recording of any length: utterance by utterance, and as a whole."""

import math
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ..media.extractor import Extractor, duration_of, sound_blocks
from ..media.recording import Recording
from ..media.settings import Extractors
from ..media.speech import LONGEST_UTTERANCE
from ..models.alignment import even_intervals
from ..models.processing import MMBertProcessor
from .prediction import predict_in_detail, require_extractors

UTTERANCES_AT_ONCE = 32  # the features of no more than these are ever in memory


class RecordingScorer:
    """Extracts features exactly as they were extracted for the model's training."""

    def __init__(self, model: Any, processor: MMBertProcessor) -> None:
        require_extractors(processor)
        self.model, self.processor = model, processor
        settings = Extractors.from_dict(processor.extractors)
        self.extractor = Extractor(settings, ["words", *processor.feature_dims], model.device)

    def __call__(
        self, recording: Recording, text: str | None = None, without: Collection[str] = (), progress: bool = False
    ) -> dict[str, Any]:
        return self.score(self.stretches(recording, text), text, without, progress)

    def score(
        self, stretches: list[Recording], text: str | None, without: Collection[str] = (), progress: bool = False
    ) -> dict[str, Any]:
        """The whole's score is the mean of the utterances', weighted by their durations."""
        bar = tqdm(stretches, "Scoring", unit="utterance", leave=False, disable=None if progress else True)
        clips = (self.clip(stretch, text, without) for stretch in bar)
        utterances: list[dict[str, Any]] = []
        while some := list(islice(clips, UTTERANCES_AT_ONCE)):
            prediction = predict_in_detail(self.model, self.processor, some, without=without, progress=False)
            for clip, score, lacking in zip(some, *prediction, strict=True):
                utterance = {key: clip[key] for key in ("start", "end", "text")} | {"score": float(score)}
                utterances.append(utterance | {"missing": lacking if clip["text"] else ["text", *lacking]})
        durations = [each["end"] - each["start"] for each in utterances]
        return {
            "score": float(np.average([each["score"] for each in utterances], weights=durations)),
            "missing": [name for name in utterances[0]["missing"] if all(name in u["missing"] for u in utterances)],
            "utterances": utterances,
        }

    def stretches(self, recording: Recording, text: str | None) -> list[Recording]:
        """A short recording, or one with its transcript, is one clip, as in training."""
        duration = duration_of(recording)
        if text is not None or duration <= LONGEST_UTTERANCE:
            return [recording]
        spans = self.extractor.find_speech(sound_blocks(recording))
        if not spans:  # the face may still be there
            spans = even_intervals(0, duration, math.ceil(duration / LONGEST_UTTERANCE)).tolist()
        return [replace(recording, start=recording.start + start, end=recording.start + end) for start, end in spans]

    def clip(self, stretch: Recording, text: str | None, without: Collection[str] = ()) -> dict[str, Any]:
        needs_words = text is None or self.processor.word_aligned
        parts = [part for part in self.extractor.parts if part not in without and (needs_words or part != "words")]
        clip = {"id": str(stretch), "text": text, **dict.fromkeys(self.processor.feature_dims)}
        for columns in self.extractor(stretch, text, parts).values():
            clip |= columns
        return clip | {"start": round(stretch.start, 3), "end": round(stretch.start + duration_of(stretch), 3)}
