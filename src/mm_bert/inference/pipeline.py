"""`transformers.pipeline("multimodal-sentiment", model=...)`."""

import warnings
from collections.abc import Collection, Mapping
from os import PathLike
from threading import Lock
from typing import Any

from transformers import Pipeline

from ..data.access import column_of
from ..models.errors import InputWarning
from ..models.features import MODALITIES
from ..models.label_scale import to_standard
from ..models.privacy import PrivateByDefault
from .inputs import as_inputs
from .prediction import predict_in_detail, require_extractors

TASK = "multimodal-sentiment"
NEUTRAL = 0.5  # on -3 to +3, a score that rounds to 0
CREATING_SCORER = Lock()


class MultimodalSentimentPipeline(PrivateByDefault, Pipeline):
    """Scores one input, a list of them, or a dataset.

    An input is a clip (a dict in the clip schema, or just its text) or a recording (a path, or a dict with `path`,
    or with `raw` and `sampling_rate`). A result has `score` and `label`; the input's `id`, if it has one; `missing`,
    if it lacked a modality; and, for a recording, `utterances`.
    """

    _recording_scorer = None
    _load_processor = True
    _load_tokenizer = _load_feature_extractor = _load_image_processor = _load_video_processor = False

    def __call__(self, inputs: Any, **options: Any) -> Any:
        # The stock call pads features with no mask and batches in the given order, so `predict` does the batching.
        is_single = isinstance(inputs, str | PathLike | Mapping)
        options = self._forward_params | self._sanitize_parameters(**options)[1]
        results = self.postprocess(self._forward(self.preprocess([inputs] if is_single else inputs), **options))
        return results[0] if is_single else results

    def save_pretrained(self, save_directory: Any, **options: Any) -> None:
        """The stock method leaves out the processor, and marks the model as needing remote code."""
        self.model.save_pretrained(save_directory, **options)
        self.processor.save_pretrained(save_directory)

    def require_no_local_paths(self) -> None:
        self.processor.require_no_local_paths()

    @property
    def recording_scorer(self) -> Any:
        from .recordings import RecordingScorer  # it needs the media extra

        with CREATING_SCORER:
            if self._recording_scorer is None:
                self._recording_scorer = RecordingScorer(self.model, self.processor)
        return self._recording_scorer

    def _sanitize_parameters(self, batch_size: Any = None, num_workers: Any = None, **options: Any) -> tuple:
        return {}, options, {}

    def preprocess(self, inputs: Any) -> Any:
        return as_inputs(inputs)

    def _forward(self, inputs: Any, without: Collection[str] = (), **options: Any) -> list[dict[str, Any]]:
        if isinstance(inputs, list):
            results = self._score_list(inputs, without, options)
        else:
            results = self._score_clips(inputs, without, options)
        return [{"id": clip_id, **result} for clip_id, result in zip(column_of(inputs, "id"), results, strict=True)]

    def _score_list(
        self, inputs: list[Any], without: Collection[str], options: dict[str, Any]
    ) -> list[dict[str, Any]]:
        needed = set(self.processor.feature_dims) - set(without)
        inputs = [_without_idle_recording(each, needed) for each in inputs]
        clips = [each for each in inputs if "recording" not in each]
        # A clip that lacks a modality is scored among others, so it is scored alone too.
        absent = [name for name in MODALITIES if name in needed and not any(name in clip for clip in clips)]
        if clips and absent:
            warnings.warn(f"Scored without {' and '.join(absent)}: none was given.", InputWarning, stacklevel=4)
        scored = iter(self._score_clips(clips, [*without, *absent], options))
        results = []
        for each in inputs:
            if "recording" in each:
                require_extractors(self.processor, [*without, *each])
                results.append(self.recording_scorer(each, without=without, **options))
            else:
                results.append(next(scored))
        return results

    def postprocess(self, results: list[dict[str, Any]]) -> list[dict[str, Any]]:
        finished = []
        for result in results:
            utterances = self.postprocess(result.pop("utterances", []))
            label, missing = sentiment_label(result["score"], self.model.config), result.pop("missing")
            result |= {"label": label, "missing": missing, "utterances": utterances}
            finished.append({key: value for key, value in result.items() if value not in (None, [])})
        return finished

    def _score_clips(self, clips: Any, without: Collection[str], options: dict[str, Any]) -> list[dict[str, Any]]:
        prediction = predict_in_detail(self.model, self.processor, clips, without=without, **options)
        return [{"score": float(score), "missing": lacking} for score, lacking in zip(*prediction, strict=True)]


def _without_idle_recording(given: Mapping[str, Any], needed: set[str]) -> Mapping[str, Any]:
    """An input that brings its words and all its features needs nothing from its recording."""
    is_whole = given.get("text") and needed and needed <= given.keys()
    return {key: value for key, value in given.items() if key != "recording"} if is_whole else given


def sentiment_label(score: float, config: Any) -> str:
    standard = to_standard(score, config.label_range)
    return "neutral" if abs(standard) <= NEUTRAL else "positive" if standard > 0 else "negative"
