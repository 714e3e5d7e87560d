"""`transformers.pipeline("multimodal-sentiment", model=...)`."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

from transformers import Pipeline

from ..data.access import column_of
from ..models.errors import InputError, InputWarning
from ..models.label_scale import to_standard
from ..models.privacy import PrivateByDefault
from .prediction import Prediction, predict_in_detail

TASK = "multimodal-sentiment"
NEUTRAL = 0.5  # on -3 to +3, a score that rounds to 0


class MultimodalSentimentPipeline(PrivateByDefault, Pipeline):
    """Scores a clip, a list of clips or a dataset. A clip is a dict in the clip schema, or just its text.

    A result has `score` and `label`, the clip's `id` if it has one, and `missing` if it lacked a modality.
    """

    _load_processor = True
    _load_tokenizer = _load_feature_extractor = _load_image_processor = _load_video_processor = False

    def __call__(self, inputs: Any, **options: Any) -> Any:
        # The stock call pads features with no mask and batches in the given order, so `predict` does the batching.
        is_single = isinstance(inputs, str | Mapping)
        options = self._forward_params | self._sanitize_parameters(**options)[1]
        results = self.postprocess(self._forward(self.preprocess([inputs] if is_single else inputs), **options))
        return results[0] if is_single else results

    def save_pretrained(self, save_directory: Any, **options: Any) -> None:  # type: ignore[override]
        """The stock method leaves out the processor, and marks the model as needing remote code."""
        self.model.save_pretrained(save_directory, **options)
        self.processor.save_pretrained(save_directory)

    def _sanitize_parameters(self, batch_size: Any = None, num_workers: Any = None, **options: Any) -> tuple:
        return {}, options, {}

    def preprocess(self, inputs: Any) -> Any:
        if hasattr(inputs, "column_names") and hasattr(inputs, "__len__"):
            return inputs
        clips = [{"text": clip} if isinstance(clip, str) else clip for clip in inputs]
        if wrong := [clip for clip in clips if not isinstance(clip, Mapping) or "text" not in clip]:
            raise InputError(f"A clip is a string or a dict with 'text', not {type(wrong[0]).__name__} without it.")
        return clips

    def _forward(self, clips: Any, without: Collection[str] = (), progress: bool = False) -> tuple[Any, Prediction]:
        if isinstance(clips, list):
            # A clip that lacks a modality is scored among others, so it is scored alone too.
            absent = [name for name in self.processor.feature_dims if not any(name in clip for clip in clips)]
            if clips and (unasked := [name for name in absent if name not in without]):
                warnings.warn(f"Scored without {' and '.join(unasked)}: none was given.", InputWarning, stacklevel=3)
            without = [*without, *absent]
        return clips, predict_in_detail(self.model, self.processor, clips, without=without, progress=progress)

    def postprocess(self, outputs: tuple[Any, Prediction]) -> list[dict[str, Any]]:
        clips, prediction = outputs
        results = []
        for clip_id, score, missing in zip(column_of(clips, "id"), *prediction, strict=True):
            result = {"id": clip_id, "score": float(score), "label": sentiment_label(score, self.model.config)}
            result["missing"] = missing or None
            results.append({key: value for key, value in result.items() if value is not None})
        return results


def sentiment_label(score: float, config: Any) -> str:
    standard = to_standard(score, config.label_range)
    return "neutral" if abs(standard) <= NEUTRAL else "positive" if standard > 0 else "negative"
