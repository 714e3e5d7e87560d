"""What words, voice and face each contributed to a score: the score that the clip gets without it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..inference.prediction import Prediction
from ..inference.scoring import score_encoded
from ..models.modeling import MMBertPreTrainedModel
from ..processing.padding import Encoded
from ..processing.processor import Clip, MMBertProcessor
from ..processing.report import InputReport


def scores_without(
    model: MMBertPreTrainedModel, processor: MMBertProcessor, clips: Sequence[Clip]
) -> list[dict[str, np.ndarray]]:
    """For each clip that has more than words, its scores with each modality that the model heeds left out."""
    variants, report = [], InputReport()
    encoded = processor.encode(clips, report, drop_unreadable_text=True)
    for inputs, clip in zip(encoded, report.clips, strict=True):
        present = [name for name in model.config.heeded_modalities if inputs[f"{name}_mask"].any()]
        has_words = processor.uses_text and "text" not in clip.missing
        wordless = {"text": _wordless(inputs, processor)} if present and has_words else {}
        variants.append(wordless | {name: _lacking(inputs, name) for name in present})
    every_variant = [inputs for each in variants for inputs in each.values()]
    scores = iter(score_encoded(model, processor, [every_variant]))
    return [{name: next(scores) for name in each} for each in variants]


def _wordless(inputs: Encoded, processor: MMBertProcessor) -> Encoded:
    """The words are masked and not deleted, since a word-aligned model would lose their features with them."""
    ids, tokenizer = inputs["input_ids"].copy(), processor.tokenizer
    ids[1:-1] = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    return inputs | {"input_ids": ids}


def _lacking(inputs: Encoded, name: str) -> Encoded:
    return inputs | {key: np.zeros_like(inputs[key]) for key in (name, f"{name}_mask")}


def contributions_to(prediction: Prediction, without: Mapping[str, np.ndarray]) -> dict[str, float]:
    """How far each modality moved the output that stands out: the score, or the predicted class's probability."""
    if prediction.scores is None:
        return {}
    focus = prediction.target.strongest(prediction.scores)
    # As results, so that both sides of the difference are on the model's scale.
    shown: dict[str, Any] = {name: replace(prediction, scores=scores).scores for name, scores in without.items()}
    return {name: float((prediction.scores - scores).flat[focus]) for name, scores in shown.items()}
