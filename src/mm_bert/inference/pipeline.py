"""`transformers.pipeline("multimodal-sentiment", model=...)`."""

import warnings
from collections.abc import Collection, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from transformers import Pipeline

from ..data.access import column_of
from ..media.recording import Recording, as_waveform, is_media_file
from ..models.errors import InputError, InputWarning
from ..models.label_scale import to_standard
from ..models.privacy import PrivateByDefault
from .prediction import predict_in_detail, require_extractors

TASK = "multimodal-sentiment"
NEUTRAL = 0.5  # on -3 to +3, a score that rounds to 0


class MultimodalSentimentPipeline(PrivateByDefault, Pipeline):
    """Scores one input, a list of them, or a dataset.

    An input is a clip (a dict in the clip schema, or just its text) or a recording (a path, or a dict with `path`,
    or with `raw` and `sampling_rate`). A result has `score` and `label`; the input's `id`, if it has one; `missing`,
    if it lacked a modality; and, for a recording, `utterances`.
    """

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

    @cached_property
    def recording_scorer(self) -> Any:
        require_extractors(self.processor)
        from .recordings import RecordingScorer  # it needs the media extra

        return RecordingScorer(self.model, self.processor)

    def _sanitize_parameters(self, batch_size: Any = None, num_workers: Any = None, **options: Any) -> tuple:
        return {}, options, {}

    def preprocess(self, inputs: Any) -> Any:
        if not hasattr(inputs, "column_names") or not hasattr(inputs, "__len__"):
            return [as_input(each) for each in inputs]
        names_recordings = "path" in inputs.column_names and not {"audio", "vision"} & set(inputs.column_names)
        return [as_input(each) for each in inputs] if names_recordings else inputs

    def _forward(self, inputs: Any, without: Collection[str] = (), progress: bool = False) -> list[dict[str, Any]]:
        if not isinstance(inputs, list):
            results = self._score_clips(inputs, without, progress)
        else:
            clips = [each for each in inputs if "recording" not in each]
            # A clip that lacks a modality is scored among others, so it is scored alone too.
            absent = [name for name in self.processor.feature_dims if not any(name in clip for clip in clips)]
            if clips and (unasked := [name for name in absent if name not in without]):
                warnings.warn(f"Scored without {' and '.join(unasked)}: none was given.", InputWarning, stacklevel=3)
            scored = iter(self._score_clips(clips, [*without, *absent], progress))
            results = [
                self.recording_scorer(each["recording"], each.get("text"), without, progress)
                if "recording" in each
                else next(scored)
                for each in inputs
            ]
        return [{"id": clip_id, **result} for clip_id, result in zip(column_of(inputs, "id"), results, strict=True)]

    def postprocess(self, results: list[dict[str, Any]]) -> list[dict[str, Any]]:
        finished = []
        for result in results:
            utterances = self.postprocess(result.pop("utterances", []))
            label, missing = sentiment_label(result["score"], self.model.config), result.pop("missing")
            result |= {"label": label, "missing": missing, "utterances": utterances}
            finished.append({key: value for key, value in result.items() if value not in (None, [])})
        return finished

    def _score_clips(self, clips: Any, without: Collection[str], progress: bool) -> list[dict[str, Any]]:
        prediction = predict_in_detail(self.model, self.processor, clips, without=without, progress=progress)
        return [{"score": float(score), "missing": lacking} for score, lacking in zip(*prediction, strict=True)]


def as_input(given: Any) -> Mapping[str, Any]:
    """A clip as it is, or a dict with a `recording`."""
    if isinstance(given, str | PathLike):
        given = {"path": given} if isinstance(given, PathLike) or is_media_file(given) else {"text": given}
    if not isinstance(given, Mapping) or not given.keys() & {"text", "path", "raw", "array"}:
        raise InputError("An input is a string, a path, or a dict with 'text', 'path' or 'raw'.")
    if given.keys() & {"audio", "vision"} or not given.keys() & {"path", "raw", "array"}:
        return given
    if "path" in given and not given.keys() & {"raw", "array"}:
        source: Any = Path(given["path"]).expanduser()
    else:
        source = as_waveform(given.get("raw", given.get("array")), given.get("sampling_rate"))
    recording = Recording(source, given.get("start") or 0.0, given.get("end"), given.get("channel"))
    return {"id": given.get("id"), "text": given.get("text") or None, "recording": recording}


def sentiment_label(score: float, config: Any) -> str:
    standard = to_standard(score, config.label_range)
    return "neutral" if abs(standard) <= NEUTRAL else "positive" if standard > 0 else "negative"
